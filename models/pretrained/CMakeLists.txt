flowsieve_folder()

# The assembler includes the model. Its hash is there for compiler caches, which do not see that.
set(shipped ${CMAKE_CURRENT_SOURCE_DIR}/shipped.json)
file(SHA256 ${shipped} shipped_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped})
target_compile_definitions(models_pretrained PRIVATE
  FLOWSIEVE_SHIPPED_MODEL="${shipped}" FLOWSIEVE_SHIPPED_HASH=${shipped_hash})

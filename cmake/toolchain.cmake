set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_SANITIZE "-Og -g1")

# Parsing the libraries' headers is most of a build. Names in anonymous namespaces must therefore
# differ within a target.
option(CMAKE_UNITY_BUILD "Compile several sources as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "How many; 0 for a whole target")

set(FLOWSIEVE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
if(FLOWSIEVE_SANITIZE)
  add_compile_options(-fsanitize=${FLOWSIEVE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${FLOWSIEVE_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)  # it objects to the fences in Asio and DPDK
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_compile_definitions(FLOWSIEVE_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

# flowsieve_folder([PUBLIC library...] [PRIVATE library...])
# Makes a library of the folder's sources, named for its path: io/capture gives io_capture.
function(flowsieve_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "PUBLIC;PRIVATE")
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ name ${name})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

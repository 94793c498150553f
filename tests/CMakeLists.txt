find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Optimising the tests' own code would take longer than running it.
add_compile_options(-O0)

add_subdirectory(support)

add_custom_target(threaded_tests)

# flowsieve_test([LIBRARIES library...] [LABELS label...])
# Makes a program of the folder's tests, named for its path: tests/core gives core_test. The label
# `threaded` selects it for ThreadSanitizer.
function(flowsieve_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "LIBRARIES;LABELS")
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ name ${name}_test)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} tests_support GTest::gmock_main)
  if(threaded IN_LIST arg_LABELS)
    add_dependencies(threaded_tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1" LABELS "${arg_LABELS}")
endfunction()

include(GoogleTest)

add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(models)
add_subdirectory(daemon)
add_subdirectory(cli)
add_subdirectory(system/cli)
add_subdirectory(system/daemon)

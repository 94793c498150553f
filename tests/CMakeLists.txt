find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_subdirectory(support)

add_custom_target(threaded_tests)

# flowsieve_test(NAME SOURCES file... [LIBRARIES library...] [LABELS label...])
# The label `threaded` selects a program for ThreadSanitizer.
function(flowsieve_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} flowsieve_test_support GTest::gmock_main)
  if(threaded IN_LIST arg_LABELS)
    add_dependencies(threaded_tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1" LABELS "${arg_LABELS}")
endfunction()

include(GoogleTest)
# Optimising the tests' own code would take longer than running it.
add_compile_options(-O0)

add_subdirectory(assurance)
add_subdirectory(core)
add_subdirectory(models)
add_subdirectory(daemon)
add_subdirectory(system)

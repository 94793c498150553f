cmake_minimum_required(VERSION 3.25)
project(flowsieve VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Inline traffic classifier with error limits that the operator sets")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(core)
add_subdirectory(models)
add_subdirectory(models/baselines)
add_subdirectory(daemon)
add_subdirectory(deploy)

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

option(FLOWSIEVE_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
if(FLOWSIEVE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

option(FLOWSIEVE_BENCH "Build the benchmarks and their peers" OFF)
if(FLOWSIEVE_BENCH)
  add_subdirectory(bench)
endif()

cmake_minimum_required(VERSION 3.25)
project(flowsieve VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Inline traffic classifier with error limits that the operator sets")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

# A folder may include only those that come before it, and neither program includes the other.
# tests/layout.sh reads this list and checks that.
add_subdirectory(core)

add_subdirectory(io/system)
add_subdirectory(io/json)
add_subdirectory(io/capture)
add_subdirectory(io/events)

add_subdirectory(models/pretrained)
add_subdirectory(models/chain)
add_subdirectory(models/statistics)
add_subdirectory(models/dataset)
add_subdirectory(models/tabular)
add_subdirectory(models/evaluation)
add_subdirectory(models/training)
add_subdirectory(models/baselines)
add_subdirectory(models/baselines/opencv)

add_subdirectory(daemon/journal)
add_subdirectory(daemon/dataplane/ports)
add_subdirectory(daemon/dataplane/ports/dpdk)
add_subdirectory(daemon/dataplane/ports/replay)
add_subdirectory(daemon/dataplane/ports/tap)
add_subdirectory(daemon/dataplane/ports/xdp)
add_subdirectory(daemon/dataplane)
add_subdirectory(daemon/config)
add_subdirectory(daemon/export)
add_subdirectory(daemon/deployment)
add_subdirectory(daemon/assurance)
add_subdirectory(daemon/control)
add_subdirectory(daemon)

add_subdirectory(cli/reports)
add_subdirectory(cli/labels)
add_subdirectory(cli/logs)
add_subdirectory(cli/ctl)
add_subdirectory(cli/audit)
add_subdirectory(cli/commands)
add_subdirectory(cli)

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

flowsieve_library(flowsieve_test_support
  SOURCES bytes.cpp captures.cpp conversation.cpp files.cpp process.cpp tracker.cpp
  PUBLIC flowsieve_core GTest::gmock rapidcheck)
target_compile_definitions(flowsieve_test_support PRIVATE
  FLOWSIEVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FLOWSIEVE_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

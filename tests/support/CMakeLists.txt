flowsieve_folder(PUBLIC io_capture models_chain GTest::gmock nlohmann_json::nlohmann_json rapidcheck)
target_compile_definitions(tests_support PRIVATE
  FLOWSIEVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FLOWSIEVE_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

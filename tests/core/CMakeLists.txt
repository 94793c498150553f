
flowsieve_test(core_test
  SOURCES features_test.cpp parser_test.cpp pipeline_test.cpp policy_test.cpp table_test.cpp window_test.cpp wrappings.cpp
  LIBRARIES flowsieve_core)

flowsieve_test(core_test
  SOURCES eviction_test.cpp features_test.cpp merged_test.cpp parser_test.cpp pipeline_test.cpp
          policy_test.cpp table_test.cpp verdict_memory_test.cpp window_test.cpp wrappings.cpp
  LIBRARIES flowsieve_core)

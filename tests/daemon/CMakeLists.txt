flowsieve_test(offline_test
  SOURCES capture_test.cpp eve_test.cpp
  LIBRARIES flowsieve_files flowsieve_events)

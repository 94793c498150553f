flowsieve_test(offline_test
  SOURCES capture_test.cpp eve_test.cpp
  LIBRARIES flowsieve_files flowsieve_events)
flowsieve_test(configuration_test SOURCES configuration_test.cpp LIBRARIES flowsieve_control)
flowsieve_test(dataplane_test
  SOURCES dataplane_test.cpp
  LIBRARIES flowsieve_dataplane flowsieve_dpdk
  LABELS threaded)

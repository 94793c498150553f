flowsieve_test(evidence_test
  SOURCES drift_test.cpp rotating_table_test.cpp scorecard_test.cpp
  LIBRARIES flowsieve_control flowsieve_offline)

flowsieve_test(in_service_test
  SOURCES audit_test.cpp ipfix_test.cpp ../system/namespaces.cpp ../system/running_daemon.cpp
  LIBRARIES flowsieve_chain flowsieve_files nlohmann_json::nlohmann_json
  LABELS threaded)
add_dependencies(in_service_test flowsieve flowsieved)

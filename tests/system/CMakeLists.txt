flowsieve_test(offline_commands_test
  SOURCES file_safety_test.cpp offline_commands_test.cpp tshark_test.cpp)
add_dependencies(offline_commands_test flowsieve flowsieved)

flowsieve_test(daemon_test
  SOURCES bridge_failure_test.cpp bridge_interfaces_test.cpp bridge_test.cpp daemon_control_test.cpp
          daemon_policy_test.cpp daemon_read_test.cpp daemon_stalls_test.cpp deploy_test.cpp
          lasting_policy_test.cpp namespaces.cpp running_daemon.cpp tap_test.cpp
  LIBRARIES flowsieve_chain flowsieve_files nlohmann_json::nlohmann_json
  LABELS threaded)
add_dependencies(daemon_test flowsieve flowsieved)

flowsieve_test(tables_test SOURCES compare_test.cpp json_logs_test.cpp other_tables_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(tables_test flowsieve flowsieved)

flowsieve_test(model_commands_test SOURCES model_commands_test.cpp)
add_dependencies(model_commands_test flowsieve)

flowsieve_test(shipped_model_test SOURCES shipped_model_test.cpp
  LIBRARIES flowsieve_chain nlohmann_json::nlohmann_json)
add_dependencies(shipped_model_test flowsieve)

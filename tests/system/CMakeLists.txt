flowsieve_test(offline_commands_test SOURCES offline_commands_test.cpp tshark_test.cpp)
add_dependencies(offline_commands_test flowsieve)

flowsieve_test(daemon_test
  SOURCES bridge_failure_test.cpp bridge_test.cpp daemon_control_test.cpp daemon_policy_test.cpp
          daemon_read_test.cpp namespaces.cpp running_daemon.cpp
  LIBRARIES flowsieve_chain flowsieve_files nlohmann_json::nlohmann_json
  LABELS threaded)
# One translation unit, since the headers take far longer to compile than the tests.
set_target_properties(daemon_test PROPERTIES UNITY_BUILD ON)
add_dependencies(daemon_test flowsieve flowsieved)

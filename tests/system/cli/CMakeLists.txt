flowsieve_test()
add_dependencies(system_cli_test flowsieve flowsieved)

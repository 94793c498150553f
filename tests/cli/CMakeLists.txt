flowsieve_test(LIBRARIES cli_audit)

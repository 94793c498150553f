flowsieve_test(LIBRARIES cli_audit cli_ctl)

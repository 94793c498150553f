flowsieve_test(LIBRARIES io_events)

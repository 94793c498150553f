flowsieve_test()

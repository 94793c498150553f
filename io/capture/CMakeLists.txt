flowsieve_folder(PUBLIC io_system)

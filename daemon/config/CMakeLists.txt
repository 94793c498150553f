flowsieve_folder(PUBLIC io_json PRIVATE io_events)

flowsieve_folder(PUBLIC io_capture models_dataset PRIVATE io_json)

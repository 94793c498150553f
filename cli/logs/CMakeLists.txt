flowsieve_folder(PUBLIC io_capture models_dataset PRIVATE nlohmann_json::nlohmann_json)

flowsieve_folder(PUBLIC io_system nlohmann_json::nlohmann_json)

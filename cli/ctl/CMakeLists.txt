flowsieve_folder(PUBLIC cli_reports nlohmann_json::nlohmann_json)

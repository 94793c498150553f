pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)

flowsieve_folder(PUBLIC io_system PRIVATE PkgConfig::nettle nlohmann_json::nlohmann_json)

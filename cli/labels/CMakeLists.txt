pkg_check_modules(ndpi REQUIRED IMPORTED_TARGET GLOBAL libndpi)

flowsieve_folder(PUBLIC io_capture models_dataset PRIVATE PkgConfig::ndpi)

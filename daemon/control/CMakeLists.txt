pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

flowsieve_folder(PUBLIC daemon_assurance PRIVATE PkgConfig::prometheus)

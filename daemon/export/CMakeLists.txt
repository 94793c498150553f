pkg_check_modules(fixbuf REQUIRED IMPORTED_TARGET libfixbuf)

flowsieve_folder(PUBLIC daemon_dataplane io_events PRIVATE PkgConfig::fixbuf)

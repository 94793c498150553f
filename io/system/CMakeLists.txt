find_package(ZLIB REQUIRED)
pkg_check_modules(cap REQUIRED IMPORTED_TARGET GLOBAL libcap)

flowsieve_folder(PUBLIC core fmt::fmt PRIVATE ZLIB::ZLIB PkgConfig::cap)

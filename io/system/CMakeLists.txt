find_package(ZLIB REQUIRED)

flowsieve_folder(PUBLIC core fmt::fmt PRIVATE ZLIB::ZLIB)

pkg_check_modules(hwy REQUIRED IMPORTED_TARGET GLOBAL libhwy)

flowsieve_folder(PUBLIC io_system PRIVATE io_events io_json models_pretrained PkgConfig::hwy)
# Highway includes this file once for each instruction set.
set_source_files_properties(simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

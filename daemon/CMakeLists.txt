pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

add_executable(flowsieved main.cpp service.cpp)
target_link_libraries(flowsieved PRIVATE daemon_control io_capture CLI11::CLI11 PkgConfig::systemd)

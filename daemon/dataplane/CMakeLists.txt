pkg_check_modules(dpdk REQUIRED libdpdk)
pkg_check_modules(kernel_ports REQUIRED IMPORTED_TARGET GLOBAL libbpf libnl-route-3.0)
pkg_check_modules(xdp_headers REQUIRED libxdp)

# DPDK's rings on C11 atomics cost nothing on x86, and ThreadSanitizer can follow them.
add_library(flowsieve_dpdk INTERFACE)
target_include_directories(flowsieve_dpdk SYSTEM INTERFACE ${dpdk_INCLUDE_DIRS})
list(FILTER dpdk_CFLAGS_OTHER INCLUDE REGEX "^-m")
target_compile_options(flowsieve_dpdk INTERFACE ${dpdk_CFLAGS_OTHER}
                       "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/dpdk_prelude.h")
target_compile_definitions(flowsieve_dpdk INTERFACE RTE_USE_C11_MEM_MODEL)
target_link_libraries(flowsieve_dpdk INTERFACE ${dpdk_LINK_LIBRARIES})

flowsieve_folder(PUBLIC daemon_journal PRIVATE flowsieve_dpdk io_capture PkgConfig::kernel_ports)

pkg_check_modules(dpdk REQUIRED libdpdk)
pkg_check_modules(netlink REQUIRED IMPORTED_TARGET GLOBAL libnl-route-3.0)

# DPDK's rings on C11 atomics cost nothing on x86, and ThreadSanitizer can follow them.
add_library(flowsieve_dpdk INTERFACE)
target_include_directories(flowsieve_dpdk SYSTEM INTERFACE ${dpdk_INCLUDE_DIRS})
target_compile_options(flowsieve_dpdk INTERFACE ${dpdk_CFLAGS_OTHER})
target_compile_definitions(flowsieve_dpdk INTERFACE RTE_USE_C11_MEM_MODEL)
target_link_libraries(flowsieve_dpdk INTERFACE ${dpdk_LINK_LIBRARIES})

flowsieve_folder(PUBLIC daemon_journal PRIVATE flowsieve_dpdk PkgConfig::netlink)

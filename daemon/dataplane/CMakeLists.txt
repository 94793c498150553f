pkg_check_modules(dpdk REQUIRED libdpdk)
pkg_check_modules(kernel_ports REQUIRED IMPORTED_TARGET GLOBAL libbpf libnl-route-3.0)
pkg_check_modules(xdp_headers REQUIRED libxdp)

# DPDK's rings on C11 atomics cost nothing on x86, and ThreadSanitizer can follow them.
add_library(flowsieve_dpdk INTERFACE)
target_include_directories(flowsieve_dpdk SYSTEM INTERFACE ${dpdk_INCLUDE_DIRS})
list(FILTER dpdk_CFLAGS_OTHER INCLUDE REGEX "^-m")
target_compile_options(flowsieve_dpdk INTERFACE ${dpdk_CFLAGS_OTHER}
                       "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/dpdk_prelude.h"
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
target_compile_definitions(flowsieve_dpdk INTERFACE RTE_USE_C11_MEM_MODEL)
target_link_libraries(flowsieve_dpdk INTERFACE ${dpdk_LINK_LIBRARIES})

flowsieve_library(flowsieve_dataplane
  SOURCES bridge_setup.cpp bridge_sockets.cpp buffers.cpp checksums.cpp dataplane.cpp doorbell.cpp
          dpdk_port.cpp eal.cpp far_end.cpp feeder.cpp interface.cpp kernel_bridge.cpp kernel_path.cpp
          kernel_tap.cpp limiter.cpp offloads.cpp privileged_process.cpp privileges.cpp recorder.cpp
          reports.cpp sampler.cpp steering.cpp worker.cpp xdp_socket.cpp
  PUBLIC flowsieve_core
  PRIVATE flowsieve_dpdk flowsieve_files PkgConfig::kernel_ports Threads::Threads)

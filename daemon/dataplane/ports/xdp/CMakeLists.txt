pkg_check_modules(bpf REQUIRED IMPORTED_TARGET GLOBAL libbpf)
pkg_check_modules(xdp_headers REQUIRED libxdp)
find_program(BPF_CLANG clang-19 REQUIRED)

# libbpf reads the maps' definitions from the debugging information. The kernel's headers need
# asm/types.h, which Debian keeps in a folder for the host's architecture.
set(object ${CMAKE_CURRENT_BINARY_DIR}/kernel_path.bpf.o)
add_custom_command(
  OUTPUT ${object}
  COMMAND ${BPF_CLANG} -target bpf -std=gnu23 -O2 -g -Wall -Wextra -Werror
          -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -fdebug-compilation-dir=.
          -I${PROJECT_SOURCE_DIR} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -c ${CMAKE_CURRENT_SOURCE_DIR}/kernel_path.bpf.c -o ${object}
  DEPENDS kernel_path.bpf.c lease.h
  VERBATIM)

# The assembler includes the object. The hash is there for compiler caches, which do not see that.
file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/kernel_path.bpf.c source_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernel_path.bpf.c)
set_source_files_properties(kernel_path.cpp PROPERTIES OBJECT_DEPENDS ${object}
  COMPILE_DEFINITIONS "FLOWSIEVE_BPF_OBJECT=\"${object}\";FLOWSIEVE_BPF_HASH=${source_hash}")

flowsieve_folder(PUBLIC daemon_dataplane_ports
                 PRIVATE flowsieve_dpdk PkgConfig::bpf PkgConfig::cap PkgConfig::netlink)

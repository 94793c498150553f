function(flowsieve_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN} -fsanitize=fuzzer)
endfunction()

flowsieve_fuzzer(packet flowsieve_core)
flowsieve_fuzzer(capture flowsieve_files flowsieve_events)
flowsieve_fuzzer(model flowsieve_chain)
flowsieve_fuzzer(table flowsieve_dataset)
flowsieve_fuzzer(request flowsieve_config fmt::fmt)
# Without the rest of the daemon, which would take minutes to build.
target_sources(request_fuzzer PRIVATE ../../daemon/control/rpc.cpp)

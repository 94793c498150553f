function(flowsieve_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN} -fsanitize=fuzzer)
endfunction()

flowsieve_fuzzer(packet flowsieve_core)
flowsieve_fuzzer(capture flowsieve_files flowsieve_events)
flowsieve_fuzzer(model flowsieve_chain)
flowsieve_fuzzer(table flowsieve_dataset)

pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)

add_custom_target(benchmarks)

# flowsieve_bench(NAME SOURCES file... LIBRARIES library...)
function(flowsieve_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  add_dependencies(benchmarks ${name})
endfunction()

flowsieve_bench(busy_link SOURCES busy_link.cpp LIBRARIES cli_reports tests_support PkgConfig::pcap)
flowsieve_bench(suspension_bench SOURCES suspension_bench.cpp LIBRARIES daemon_assurance)
flowsieve_bench(made_link SOURCES made_link.cpp LIBRARIES tests_support fmt::fmt)
flowsieve_bench(table_bench SOURCES table_bench.cpp
                LIBRARIES models_chain flowsieve_dpdk tests_support fmt::fmt)
flowsieve_bench(verdict_bench SOURCES verdict_bench.cpp
                LIBRARIES io_capture models_training ${OPENCV_ML_LIBRARY} ${OPENCV_CORE_LIBRARY})
target_include_directories(verdict_bench SYSTEM PRIVATE ${OPENCV_INCLUDE})
flowsieve_bench(ndpi_peer SOURCES ndpi_peer.cpp
                LIBRARIES core fmt::fmt PkgConfig::ndpi PkgConfig::pcap)
flowsieve_bench(sampling_cost SOURCES sampling_cost.cpp
                LIBRARIES models_chain daemon_dataplane flowsieve_dpdk io_capture)
flowsieve_bench(published_experiment SOURCES experiment/multi_class_svm.cpp experiment/published.cpp
                LIBRARIES io_capture models_training)
flowsieve_bench(untidy_experiment SOURCES experiment/untidy.cpp LIBRARIES models_training)

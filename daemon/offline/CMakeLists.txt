pkg_check_modules(ndpi REQUIRED IMPORTED_TARGET GLOBAL libndpi)

# Not for the daemon, which never links libndpi.
flowsieve_library(flowsieve_offline
  SOURCES dpi_labeller.cpp extract.cpp file_labeller.cpp flow_rows.cpp labeller.cpp summary.cpp
          json_log.cpp log_table.cpp
          ../audit/inspector.cpp ../audit/rotating_table.cpp
  PUBLIC flowsieve_dataset flowsieve_events flowsieve_files
  PRIVATE PkgConfig::ndpi nlohmann_json::nlohmann_json)

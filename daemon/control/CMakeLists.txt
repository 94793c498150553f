pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET GLOBAL libsystemd)

# All of flowsieved that lies between its command line and its dataplane.
flowsieve_library(flowsieve_control
  SOURCES control_server.cpp deployment.cpp governor.cpp methods.cpp rpc.cpp service.cpp
          ../telemetry/catalog.cpp ../telemetry/event_log.cpp ../telemetry/metrics.cpp
          ../telemetry/metrics_server.cpp ../telemetry/publisher.cpp ../telemetry/status.cpp
  PUBLIC flowsieve_chain flowsieve_config flowsieve_dataplane fmt::fmt
  PRIVATE flowsieve_events PkgConfig::prometheus PkgConfig::systemd)
target_compile_options(flowsieve_control PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

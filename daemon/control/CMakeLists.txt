pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
pkg_check_modules(fixbuf REQUIRED IMPORTED_TARGET GLOBAL libfixbuf)

# All of flowsieved that lies between its command line and its dataplane.
flowsieve_library(flowsieve_control
  SOURCES control_server.cpp deployment.cpp governor.cpp methods.cpp rpc.cpp service.cpp
          ../assurance/ledger.cpp ../assurance/overseer.cpp ../assurance/report.cpp
          ../assurance/sample_text.cpp ../assurance/scorecard.cpp ../assurance/suspensions.cpp
          ../assurance/warden.cpp ../telemetry/ipfix_encoder.cpp ../telemetry/ipfix_exporter.cpp
          ../telemetry/catalog.cpp ../telemetry/event_log.cpp ../telemetry/metrics.cpp
          ../telemetry/metrics_server.cpp ../telemetry/publisher.cpp ../telemetry/status.cpp
  PUBLIC flowsieve_assurance flowsieve_config flowsieve_dataplane fmt::fmt
  PRIVATE flowsieve_events PkgConfig::fixbuf PkgConfig::prometheus PkgConfig::systemd)
target_compile_options(flowsieve_control PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
pkg_check_modules(fixbuf REQUIRED IMPORTED_TARGET GLOBAL libfixbuf)

# All of flowsieved that lies between its command line and its dataplane.
flowsieve_library(flowsieve_control
  SOURCES control_server.cpp deployment.cpp governor.cpp loader.cpp methods.cpp mode_requests.cpp
          mode_setting.cpp rpc.cpp service.cpp verdict_file.cpp ../assurance/state_file.cpp
          ../telemetry/line_writer.cpp ../telemetry/standard_error.cpp
          ../assurance/ledger.cpp ../assurance/overseer.cpp ../assurance/report.cpp
          ../assurance/sample_text.cpp ../assurance/scorecard.cpp ../assurance/suspensions.cpp
          ../assurance/warden.cpp ../telemetry/ipfix_encoder.cpp ../telemetry/ipfix_exporter.cpp
          ../telemetry/catalog.cpp ../telemetry/event_log.cpp ../telemetry/metrics.cpp
          ../telemetry/metrics_server.cpp ../telemetry/publisher.cpp ../telemetry/status.cpp
  PUBLIC flowsieve_assurance flowsieve_config flowsieve_dataplane fmt::fmt
  PRIVATE flowsieve_events PkgConfig::fixbuf PkgConfig::prometheus PkgConfig::systemd)
target_compile_options(flowsieve_control PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

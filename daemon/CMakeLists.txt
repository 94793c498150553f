find_package(ZLIB REQUIRED)
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)

# Shared by both programs.
flowsieve_library(flowsieve_files
  SOURCES offline/capture_format.cpp offline/capture_reader.cpp offline/folder_walk.cpp
          offline/input_file.cpp offline/inputs.cpp offline/output_file.cpp offline/replay.cpp
          cli/overwrite_check.cpp cli/progress.cpp
  PUBLIC flowsieve_core fmt::fmt
  PRIVATE ZLIB::ZLIB)
flowsieve_library(flowsieve_events
  SOURCES telemetry/community_id.cpp telemetry/eve.cpp telemetry/flow_text.cpp
  PUBLIC flowsieve_core
  PRIVATE PkgConfig::nettle nlohmann_json::nlohmann_json)

add_subdirectory(offline)
add_subdirectory(config)
add_subdirectory(dataplane)
add_subdirectory(control)
add_subdirectory(cli)

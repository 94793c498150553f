flowsieve_library(flowsieve_config
  SOURCES field.cpp notation.cpp policy_reader.cpp settings.cpp
  PUBLIC flowsieve_core nlohmann_json::nlohmann_json
  PRIVATE flowsieve_files)

add_executable(flowsieve main.cpp classify.cpp extract.cpp
  classify_tables.cpp evaluate.cpp labelled_inputs.cpp model_commands.cpp show.cpp train.cpp)
target_link_libraries(flowsieve PRIVATE flowsieve_offline flowsieve_training CLI11::CLI11)

target_sources(flowsieve PRIVATE ctl.cpp ctl_client.cpp ctl_commands.cpp ctl_top.cpp ctl_views.cpp)
target_sources(flowsieve PRIVATE audit.cpp ctl_assurance_view.cpp)
target_link_libraries(flowsieve PRIVATE nlohmann_json::nlohmann_json)

target_sources(flowsieve PRIVATE clue_collector.cpp compare.cpp)
target_link_libraries(flowsieve PRIVATE flowsieve_baselines)

add_executable(flowsieved flowsieved.cpp)
target_link_libraries(flowsieved PRIVATE flowsieve_control CLI11::CLI11)

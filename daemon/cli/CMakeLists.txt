add_executable(flowsieve main.cpp classify.cpp extract.cpp
  classify_tables.cpp labelled_inputs.cpp model_commands.cpp show.cpp train.cpp)
target_link_libraries(flowsieve PRIVATE flowsieve_offline flowsieve_training CLI11::CLI11)

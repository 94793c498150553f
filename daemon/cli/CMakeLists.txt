add_executable(flowsieve main.cpp)
target_link_libraries(flowsieve PRIVATE flowsieve_files flowsieve_events CLI11::CLI11)

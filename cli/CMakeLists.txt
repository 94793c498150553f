add_executable(flowsieve main.cpp)
target_link_libraries(flowsieve PRIVATE cli_commands)

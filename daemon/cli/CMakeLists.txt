add_executable(flowsieve main.cpp classify.cpp extract.cpp)
target_link_libraries(flowsieve PRIVATE flowsieve_offline CLI11::CLI11)

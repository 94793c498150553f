# libopencv-ml-dev has neither a CMake package nor a pkg-config file.
find_path(OPENCV_INCLUDE opencv2/ml.hpp PATH_SUFFIXES opencv4 REQUIRED)
find_library(OPENCV_CORE_LIBRARY opencv_core REQUIRED)
find_library(OPENCV_ML_LIBRARY opencv_ml REQUIRED)

# It lies at the same place beside bin/ when built and when installed.
set(module_folder lib/flowsieve)
add_library(flowsieve_opencv MODULE fitters.cpp)
target_include_directories(flowsieve_opencv SYSTEM PRIVATE ${OPENCV_INCLUDE})
target_link_libraries(flowsieve_opencv PRIVATE ${OPENCV_ML_LIBRARY} ${OPENCV_CORE_LIBRARY})
set_target_properties(flowsieve_opencv PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_folder})
install(TARGETS flowsieve_opencv LIBRARY DESTINATION ${module_folder})

# libopencv-ml-dev has neither a CMake package nor a pkg-config file.
find_path(OPENCV_INCLUDE opencv2/ml.hpp PATH_SUFFIXES opencv4 REQUIRED)
find_library(OPENCV_CORE_LIBRARY opencv_core REQUIRED)
find_library(OPENCV_ML_LIBRARY opencv_ml REQUIRED)

# It lies at the same place beside bin/ when built and when installed.
set(module_folder lib/flowsieve)
add_library(flowsieve_opencv MODULE opencv_fitters.cpp)
target_include_directories(flowsieve_opencv SYSTEM PRIVATE ${OPENCV_INCLUDE})
target_link_libraries(flowsieve_opencv PRIVATE ${OPENCV_ML_LIBRARY} ${OPENCV_CORE_LIBRARY})
set_target_properties(flowsieve_opencv PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_folder})
install(TARGETS flowsieve_opencv LIBRARY DESTINATION ${module_folder})

flowsieve_library(flowsieve_baselines
  SOURCES chain_method.cpp comparison.cpp comparison_json.cpp comparison_text.cpp
          decision_table.cpp entropy_cuts.cpp fuzzy_c_means.cpp methods.cpp naive_bayes.cpp
          opencv_loader.cpp point_encoder.cpp svm_fitters.cpp
  PUBLIC flowsieve_training
  PRIVATE ${LIBLINEAR_LIBRARY} ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json)
target_compile_definitions(flowsieve_baselines
  PRIVATE FLOWSIEVE_OPENCV_MODULE="${module_folder}/flowsieve_opencv.so")
add_dependencies(flowsieve_baselines flowsieve_opencv)

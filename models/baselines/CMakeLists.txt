find_library(LIBLINEAR_LIBRARY linear REQUIRED)

flowsieve_folder(PUBLIC models_training
                 PRIVATE ${LIBLINEAR_LIBRARY} ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json)
target_compile_definitions(models_baselines
  PRIVATE FLOWSIEVE_OPENCV_MODULE="lib/flowsieve/flowsieve_opencv.so")
add_dependencies(models_baselines flowsieve_opencv)

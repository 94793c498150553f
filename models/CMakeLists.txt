pkg_check_modules(hwy REQUIRED IMPORTED_TARGET GLOBAL libhwy)

# Inference alone: all that the daemon links.
flowsieve_library(flowsieve_chain
  SOURCES chain/chain.cpp chain/class_names.cpp chain/encoding.cpp chain/gaussian_sum.cpp
          chain/model.cpp chain/model_check.cpp chain/model_reader.cpp chain/model_writer.cpp
          chain/questions.cpp chain/simd.cpp chain/token_table.cpp dataset/csv_cell.cpp
          pretrained/pretrained.cpp
  PUBLIC flowsieve_core
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::hwy)
set_source_files_properties(chain/simd.cpp pretrained/pretrained.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The assembler includes the model. Its hash is there for compiler caches, which do not see that.
set(shipped ${CMAKE_CURRENT_SOURCE_DIR}/pretrained/shipped.json)
file(SHA256 ${shipped} shipped_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped})
set_source_files_properties(pretrained/pretrained.cpp PROPERTIES COMPILE_DEFINITIONS
  "FLOWSIEVE_SHIPPED_MODEL=\"${shipped}\";FLOWSIEVE_SHIPPED_HASH=${shipped_hash}")

flowsieve_library(flowsieve_assurance
  SOURCES assurance/drift.cpp assurance/live_rate.cpp
  PUBLIC flowsieve_chain)

find_library(CSV_LIBRARY csv REQUIRED)
find_library(LIBLINEAR_LIBRARY linear REQUIRED)
find_library(LIBSVM_LIBRARY svm REQUIRED)

flowsieve_library(flowsieve_dataset
  SOURCES dataset/cell_values.cpp dataset/csv_reader.cpp dataset/dataset.cpp dataset/flow_table.cpp
          dataset/table.cpp dataset/table_reader.cpp
  PUBLIC flowsieve_chain fmt::fmt
  PRIVATE ${CSV_LIBRARY})

flowsieve_library(flowsieve_evaluation
  SOURCES evaluation/binomial.cpp evaluation/confusion.cpp evaluation/curve.cpp
          evaluation/description.cpp evaluation/evaluation.cpp evaluation/html.cpp
          evaluation/report.cpp evaluation/summary.cpp evaluation/summary_json.cpp
          evaluation/text_table.cpp evaluation/wording.cpp
  PUBLIC flowsieve_dataset
  PRIVATE nlohmann_json::nlohmann_json)

flowsieve_library(flowsieve_training
  SOURCES training/axis_selection.cpp training/certification.cpp training/dispersion.cpp
          training/gaussian_learner.cpp
          training/goals.cpp training/join_stages.cpp training/learn_stage.cpp
          training/libsvm_points.cpp training/match_learner.cpp training/neighbours.cpp
          training/order.cpp training/parallel.cpp training/pool.cpp training/profiles.cpp
          training/risk.cpp training/shortage.cpp training/split.cpp training/stage_axes.cpp
          training/trainer.cpp
          training/two_nu.cpp training/record_baseline.cpp
          training/question_search.cpp training/table_trainer.cpp
  PUBLIC flowsieve_evaluation ${LIBSVM_LIBRARY}
  PRIVATE ${LIBLINEAR_LIBRARY} Threads::Threads)

flowsieve_test(models_test
  SOURCES certification_test.cpp chain_test.cpp evaluation_test.cpp flow_table_test.cpp
          model_file_test.cpp training_test.cpp two_nu_test.cpp
  LIBRARIES flowsieve_training PkgConfig::hwy)

flowsieve_test(baselines_test SOURCES baselines_test.cpp LIBRARIES flowsieve_baselines)

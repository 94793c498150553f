flowsieve_test(LIBRARIES models_baselines PkgConfig::hwy)

find_library(LIBSVM_LIBRARY svm REQUIRED)

flowsieve_folder(PUBLIC models_evaluation ${LIBSVM_LIBRARY} PRIVATE Threads::Threads)

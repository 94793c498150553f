find_library(LIBLINEAR_LIBRARY linear REQUIRED)
find_library(LIBSVM_LIBRARY svm REQUIRED)

flowsieve_folder(PUBLIC models_evaluation ${LIBSVM_LIBRARY} PRIVATE ${LIBLINEAR_LIBRARY} Threads::Threads)

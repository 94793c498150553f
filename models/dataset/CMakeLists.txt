find_library(CSV_LIBRARY csv REQUIRED)

flowsieve_folder(PUBLIC io_events models_chain PRIVATE ${CSV_LIBRARY})

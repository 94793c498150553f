flowsieve_folder(PUBLIC cli_labels)

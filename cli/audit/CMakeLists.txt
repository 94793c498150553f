flowsieve_folder(PUBLIC cli_ctl cli_labels)

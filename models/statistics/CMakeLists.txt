flowsieve_folder(PUBLIC models_chain)

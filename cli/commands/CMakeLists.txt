flowsieve_folder(PUBLIC cli_audit cli_ctl cli_logs models_baselines CLI11::CLI11)

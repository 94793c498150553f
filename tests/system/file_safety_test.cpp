// Files and names that must do no harm.

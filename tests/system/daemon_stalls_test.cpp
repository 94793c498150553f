// What must go on while something else is stuck.

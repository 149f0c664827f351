"""Where the time goes: whole stacks, sampled at close to the script's own speed."""

"""One file for each command. `declare` adds its arguments and names its action."""

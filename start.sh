#!/bin/sh
# Makes the environment if need be, and starts the dashboard. Arguments go to `filterlab`.
set -eu
root="$(dirname "$0")"
# In a subshell, so that a path among the arguments still counts from where it was typed.
(
    cd "$root"
    . scripts/environment.sh
    install run -r requirements.txt
)
exec "$root/.venv/bin/python" "$root/app.py" "$@"

#!/bin/sh
# Makes the environment if need be, and starts the dashboard. Arguments go to `filterlab`.
set -eu
cd "$(dirname "$0")"
. scripts/environment.sh
install run -r requirements.txt
exec .venv/bin/python app.py "$@"

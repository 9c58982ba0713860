#!/bin/sh
# Makes the environment if need be, gets a browser if there is none, and runs the tests.
# Arguments go to pytest.
set -eu
cd "$(dirname "$0")"
. scripts/environment.sh
install test -e '.[test]'

if [ -z "${CHROMIUM:-}$(for name in chromium chromium-browser google-chrome; do command -v $name || :; done)" ]; then
    if [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium
    elif [ "$(id -u)" = 0 ]; then
        .venv/bin/python -m playwright install --with-deps chromium
    else
        .venv/bin/python -m playwright install chromium
    fi
fi
OMP_NUM_THREADS=1 exec .venv/bin/python -m pytest -n auto --dist loadfile "$@"

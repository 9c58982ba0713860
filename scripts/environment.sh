# Sourced from the repository's root. Makes .venv, and defines `install NAME PIP-ARGUMENTS...`,
# which runs pip only if the dependencies have changed since it last did so under that name.
if [ ! -x .venv/bin/pip ]; then
    python="${PYTHON:-python3}"
    "$python" -c 'import sys; sys.version_info >= (3, 11) or sys.exit(
        "FilterLab needs Python 3.11 or later; name one in the PYTHON variable.")'
    "$python" -m venv .venv
fi

install() {
    stamp=".venv/installed-$1"
    shift
    if ! cat requirements.txt pyproject.toml | cmp -s - "$stamp"; then
        echo "Installing dependencies into .venv"
        .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
        cat requirements.txt pyproject.toml >"$stamp"
    fi
}

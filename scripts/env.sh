# Sourced by the other scripts: makes .venv if need be, and installs Echolet in it with the extras named in $extras.
root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/.venv
stamp=$venv/installed-${extras:-plain}

if [ ! -x "$venv/bin/python" ]; then
    for python in ${PYTHON:-} python3 python python3.15 python3.14 python3.13 python3.12 python3.11 none; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    if [ "$python" = none ]; then
        echo "Echolet needs Python 3.11 or newer. Install it, or name it in PYTHON." >&2
        exit 1
    fi
    "$python" -m venv "$venv" || { rm -rf "$venv"; exit 1; }
fi
if ! cmp -s "$root/pyproject.toml" "$stamp"; then
    echo "Installing Echolet and its libraries in .venv" >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --editable "$root${extras:+[$extras]}"
    # pip would use one core, and compile the libraries' own tests too. A file that fails here is only slower to import.
    "$venv/bin/python" -m compileall -qq -j 0 -x 'site-packages/.*/tests/' "$venv/lib" "$root/src" || true
    cp "$root/pyproject.toml" "$stamp"
fi

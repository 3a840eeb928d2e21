#!/bin/sh
# Print the path of a Python that is new enough: $PYTHON, else one on PATH, else one of pyenv's.

# Running it is the only test: pyenv puts a failing shim on PATH for each inactive version.
accept() {
    "$1" -c 'import sys, ensurepip; sys.version_info >= (3, 12) or sys.exit(1); print(sys.executable)' \
        2>/dev/null && exit 0
}

if [ -n "${PYTHON:-}" ]; then
    accept "$PYTHON"
    echo "PYTHON=$PYTHON is not Python 3.12 or newer with its venv module." >&2
    exit 1
fi

for python in python3.12 python3.13 python3 python3.14 python; do
    accept "$python"
done
for python in "$(pyenv root 2>/dev/null || echo "${PYENV_ROOT:-$HOME/.pyenv}")"/versions/3.*/bin/python; do
    accept "$python"
done

echo "pymc_crf needs Python 3.12 or newer with its venv module, and there is none on PATH or in pyenv." >&2
echo "Install one, or name it: make demo PYTHON=/path/to/python3.12" >&2
exit 1

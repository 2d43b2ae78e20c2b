#!/bin/sh
# sh scripts/make_venv.sh FOLDER [PYTHON]
# Leaves in FOLDER a virtual environment that pip can install the project into. `make` calls this.
set -euf
venv=$1
wanted=${2:-}
supported="3.13 3.12 3.11"  # newest first, and as in pyproject.toml; gensim has no wheel for 3.14

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Prints the version of a supported Python that runs and has the given module, and otherwise nothing.
version() {
    found=$("$1" -c "import sys, $2; print('%d.%d' % sys.version_info[:2])" 2>/dev/null) || return 0
    case " $supported " in *" $found "*) echo "$found" ;; esac
}

# Prints every program on PATH with one of these names, except those of the environment itself.
on_path() (
    IFS=:
    for name; do
        for folder in $PATH; do
            if [ -x "$folder/$name" ] && ! [ "$folder" -ef "$venv/bin" ]; then printf '%s\n' "$folder/$name"; fi
        done
    done
)

newest() {
    names=$(for each in $supported; do echo "python$each"; done)
    on_path $names python3 python | while read -r program; do
        found=$(version "$program" ensurepip)
        if [ "$found" ]; then printf '%s %s\n' "$found" "$program"; fi
    done | sort -s -t. -k2,2nr | head -n 1 | cut -d' ' -f2-
}

how="Get one from python.org, with \`uv python install 3.13\`, or with \`apt install python3-venv\` where the
system's is in that range. Then run make again, with PYTHON=/path/to/python if it is not on PATH."
present=$(version "$venv/bin/python" pip)

if [ "$wanted" ]; then
    case $wanted in */*) python=$wanted ;; *) python=$(on_path "$wanted" | head -n 1) ;; esac
    chosen=$(version "$python" ensurepip)
    [ "$chosen" ] || fail "PYTHON=$wanted is not a working Python 3.11 to 3.13 with its venv module." "$how"
    if [ "$chosen" = "$present" ]; then exit 0; fi
else
    if [ "$present" ]; then exit 0; fi  # pip completes an install that was interrupted
    python=$(newest)
    [ "$python" ] || fail "PATH has no working Python 3.11 to 3.13 with its venv module." "$how"
fi

if [ -f "$venv/pyvenv.cfg" ]; then
    echo "Replacing the environment in $venv."
    rm -rf "$venv/.installed" "$venv/bin" "$venv/include" "$venv/lib" "$venv/lib64"
elif [ -e "$venv" ] && [ "$(ls -A "$venv")" ]; then
    fail "$venv is not a virtual environment. Move it away, or name another folder with VENV=."
fi
echo "Making $venv with $python."
"$python" -m venv "$venv"

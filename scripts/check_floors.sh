#!/bin/sh
# sh scripts/check_floors.sh FOLDER [PYTEST ARGUMENTS]
# Tests both installs, each with the oldest of its declared dependencies that install together.
# Run it after changing a floor or using a newer feature of a dependency. It puts about 8 GB into FOLDER.
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."

python3 -m venv "$folder/uv"
"$folder/uv/bin/pip" install --quiet uv
uv=$folder/uv/bin/uv

oldest() {  # an environment's name, and the project to install in it
    "$uv" venv --quiet --clear --python python3 "$folder/$1"
    "$uv" pip install --quiet --python "$folder/$1" --resolution lowest-direct --requirements "$2/pyproject.toml"
}

oldest light lite
"$uv" pip install --quiet --python "$folder/light" --no-deps --reinstall ./lite
echo "premise,hypothesis,label
A woman is playing the violin.,A person is making music.,entailment" >"$folder/pair.csv"
for model in english tests/export/format2 tests/export/format3 tests/export/format5; do
    "$folder/light/bin/maxcosine" evaluate "$model" "$folder/pair.csv" --json
    "$folder/light/bin/maxcosine" predict "$model" --premise "A dog runs." --hypothesis "A dog moves." \
        --picture "$folder/pair.svg"
done

oldest full .
"$uv" pip install --quiet --python "$folder/full" --compile-bytecode --editable ".[dev]"  # upgrades nothing
OMP_NUM_THREADS=1 "$folder/full/bin/python" -m pytest "$@"

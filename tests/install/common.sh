# shellcheck shell=bash
# What the checks of the packages share. Each works in a new folder outside the checkout.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=${here%/tests/install}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$here/consumer" "$work/source"

fail() {
  echo "$*" >&2
  exit 1
}

# run_consumer FOLDER [CMAKE_OPTION...] builds a user's project in FOLDER, and runs its programs.
run_consumer() {
  local folder=$work/$1
  shift
  cmake -S "$work/source" -B "$folder" "$@" >/dev/null
  cmake --build "$folder" --parallel "$(nproc)"
  "$folder/solve"
  [[ ! -e $folder/optimize ]] || "$folder/optimize"
}

# run_python_example runs the example with the package that is installed in $work/venv.
run_python_example() {
  "$work/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile scipy
  cp "$root/examples/solve.py" "$work"
  (cd "$work" && venv/bin/python -I - <<'PYTHON'
import importlib.metadata, importlib.resources, runpy
import occator

example = runpy.run_path("solve.py")
assert abs(example["A"] @ example["x"] - example["b"]).max() < 1e-9
assert importlib.metadata.version("occator") == occator.__version__
assert (importlib.resources.files("occator") / "py.typed").is_file()
PYTHON
  )
}

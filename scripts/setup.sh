# shellcheck shell=bash
# What the scripts that build and test share. They source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Installs those of the Debian packages that are missing. Elsewhere, CMake names what is missing.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  if ((EUID != 0)); then
    as_root=(sudo)
    if ! sudo true; then
      echo "That needs root. Ask for: apt-get install ${missing[*]}" >&2
      return 1
    fi
  fi
  # One broken source makes the update fail, though the others have what we need.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
  install_packages build-essential cmake ninja-build libboost-iostreams-dev libceres-dev \
    libcli11-dev libeigen3-dev libgmock-dev libgtest-dev libopenblas-dev libsuitesparse-dev \
    nlohmann-json3-dev
}

install_mpi_packages() {
  install_packages libopenmpi-dev openmpi-bin
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  CMAKE_GENERATOR=Ninja cmake -S "$root" --preset "$@" >&2
}

# build_in FOLDER TARGET...
build_in() {
  cmake --build "$root/$1" --parallel "$(nproc)" --target "${@:2}" >&2
}

# build TARGET... builds in build/.
build() {
  configure release
  build_in build "$@"
}

# test_in FOLDER [CTEST_OPTION...] runs the tests, and counts the cases that were skipped.
test_in() {
  local folder=$root/$1 status=0
  ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure \
    --no-tests=error "${@:2}" || status=$?

  # CTest sees a program as one test. These are the words of GoogleTest, and then of pytest.
  awk '
    /^\[  PASSED  \] [0-9]+ test/ { passed += $4 }
    after_skip { ++skipped[$0] }
    { after_skip = /: Skipped$/ }
    /^[0-9]+ passed/ { passed += $1 }
    /^SKIPPED \[[0-9]+\] / { skipped[substr($0, index($0, ": ") + 2)] += substr($2, 2) }
    END {
      print passed + 0, "test cases passed"
      for (reason in skipped) print skipped[reason], "test cases were SKIPPED:", reason
    }' "$folder/Testing/Temporary/LastTest.log"
  return "$status"
}

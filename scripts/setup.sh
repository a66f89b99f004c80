# shellcheck shell=bash
# What examples/run, tests/run and .ci/run share. They source this file.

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
  ((EUID == 0)) || as_root=(sudo)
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

# build TARGET... builds in build/, with the preset that OCCATOR_PRESET names: release or ci.
build() {
  CMAKE_GENERATOR=Ninja cmake -S "$root" --preset "${OCCATOR_PRESET:-release}" >&2
  cmake --build "$root/build" --parallel "$(nproc)" --target "$@" >&2
}

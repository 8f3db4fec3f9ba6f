# shellcheck shell=bash disable=SC2034
# Shared by the scripts in this folder.
set -euo pipefail

cache=${HIPSORT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hipsort}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

fail() {
  echo "$*" >&2
  exit 1
}

# The Debian mirror that this machine already uses.
debian_mirror() {
  apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' |
    awk '/\/debian\/$/ && !found++; END { exit !found }' || fail "This needs a Debian mirror in the machine's apt sources."
}

# Debian's development suites move on, and a check must not change its subject unnoticed.
require_hip_version() {
  local wanted=$1 header=$2/include/hip/hip_version.h found
  found=$(awk '$2 ~ /^HIP_VERSION_(MAJOR|MINOR)$/ { print $3 }' "$header" | paste -sd.)
  [ "$found" = "$wanted" ] ||
    fail "Debian now has ROCm $found where $wanted was. Update $0 and the table in docs/amd.md."
}

# Whether the toolchain in this folder was finished, by the script as it is now.
is_set_up() { cmp -s "$0" "$1/made-by"; }
mark_set_up() { cp "$0" "$1/made-by"; }

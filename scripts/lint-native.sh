#!/usr/bin/env bash
# Runs clang-tidy on the C++ files named, or on all. The benchmarks' peers are left out,
# as their libraries aren't installed.
set -euo pipefail
cd "$(dirname "$0")/.."

source scripts/native-flags.sh

# As in the build, a folder is read as one file, which parses the headers once.
joined=build/tidy
rm -rf "$joined"
mkdir -p "$joined"
if [ $# -gt 0 ]; then printf '%s\n' "$@"; else git ls-files '*.cpp' '*.hip' ':!bench'; fi |
  while read -r source; do
    group=$(dirname "$source")
    if grep -q '^int main' "$source"; then group=$source; fi
    echo "#include \"$PWD/$source\"" >>"$joined/${group//\//-}.cpp"
  done

printf '%s\n' "$joined"/* | xargs -P "$(nproc)" -I{} clang-tidy-19 --quiet {} -- "${flags[@]}" 2>&1 |
  sed '/^[0-9]* warnings\? generated\.$/d'

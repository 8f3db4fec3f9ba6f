#!/usr/bin/env bash
# Compiles the sources named, or all of native/, one by one. The build joins each folder into one
# file, where a source could lean on its neighbours' includes and private names.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/native-flags.sh

if [ $# -gt 0 ]; then printf '%s\n' "$@"; else git ls-files 'native/*.cpp' 'native/*.hip'; fi |
  xargs -P "$(nproc)" -n 1 g++ "${flags[@]}" -fsyntax-only

#!/usr/bin/env bash
# `with-conda.sh 'PACKAGE=VERSION ...' COMMAND...` runs the command with those packages of
# conda-forge first on PATH, and their folder in HIPSORT_CONDA_PREFIX. It installs them once.
set -euo pipefail
read -ra packages <<<"$1"
cache=${HIPSORT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hipsort}
prefix=$cache/conda/${1//[^a-z0-9.]/-}

mkdir -p "$cache/conda"
(
  flock 9
  [ ! -f "$prefix/installed" ] || exit 0
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "${packages[@]}"
  touch "$prefix/installed"
) 9>"$prefix.lock" >&2
HIPSORT_CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH exec "${@:2}"

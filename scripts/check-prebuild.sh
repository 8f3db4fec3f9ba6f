#!/usr/bin/env bash
# Prints what each addon needs of a machine, and fails if that is more than Node 20 needs itself.
set -euo pipefail
newest_glibc=2.28
status=0

for addon; do
  glibc=$(readelf --version-info "$addon" | grep -oP 'GLIBC_\K[0-9.]+' | sort --version-sort | tail -n 1)
  printf '%-40s %9d bytes, needs glibc %s\n' "$addon" "$(stat -c %s "$addon")" "$glibc"
  if ! printf '%s\n' "$glibc" $newest_glibc | sort --version-sort --check=quiet; then
    echo "That is newer than $newest_glibc." >&2
    status=1
  fi
  if readelf --dynamic --version-info "$addon" | grep -E 'libstdc\+\+|RUNPATH|RPATH|GLIBC_ABI' >&2; then
    echo "That ties it to the machine that built it." >&2
    status=1
  fi
done
exit $status

#!/usr/bin/env bash
# Writes docs/reference from the TSDoc in lib/. With --check, it only compares. Either way it fails
# if an export or an option has no description.
set -euo pipefail
cd "$(dirname "$0")"

../../.ci/install-packages .
if [ "${1:-}" = --check ]; then
  npx typedoc --out ../../build/reference
  diff -ru ../../docs/reference ../../build/reference ||
    { echo 'docs/reference is stale. Run "npm run reference", and commit the result.' >&2; exit 1; }
else
  npx typedoc --out ../../docs/reference
fi

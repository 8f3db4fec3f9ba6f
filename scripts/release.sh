#!/usr/bin/env bash
# `release.sh [NAME...]` builds the prebuilds of the committed tree, or only those named, and packs
# them into hipsort-VERSION.tgz. It needs nvcc, micromamba and root. HIPSORT_GPU_TARGETS narrows a
# trial to fewer GPUs.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
most_bytes=60000000
export HIPSORT_GPU_TARGETS=${HIPSORT_GPU_TARGETS:-release}
[ $# -gt 0 ] || set -- linux-{x64,arm64}{,-musl} darwin-{arm64,x64} win32-x64 hip6 hip7 cuda

stage=$root/build/release
rm -rf "$stage"
mkdir -p "$stage"
git archive HEAD | tar --extract --directory "$stage"
node scripts/build.js --typescript # Installs the packages, if they are missing.
ln -s "$root/node_modules" "$stage/node_modules"
cd "$stage"
node scripts/build.js --typescript

for name; do scripts/prebuild.sh "$name"; done
tarball=$(scripts/pack.sh "$root" "$@")
bytes=$(stat -c %s "$tarball")
printf '%-32s %9d bytes\n' "$(basename "$tarball")" "$bytes"
[ "$bytes" -le $most_bytes ] || { echo "That is over the limit of $most_bytes." >&2 && exit 1; }

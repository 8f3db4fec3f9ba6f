#!/usr/bin/env bash
# Builds the prebuilds of the committed tree, and packs them into hipsort-VERSION.tgz.
#   scripts/release.sh [cpu] [cpu-arm64] [hip6] [hip7] [cuda]
# It needs nvcc, micromamba and root. HIPSORT_GPU_TARGETS narrows a trial to fewer GPUs.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
most_bytes=60000000
export HIPSORT_PREBUILD=1 HIPSORT_GPU_TARGETS=${HIPSORT_GPU_TARGETS:-release}

stage=$root/build/release
rm -rf "$stage"
mkdir -p "$stage"
git archive HEAD | tar --extract --directory "$stage"
node scripts/build.js --typescript # Installs the packages, if they are missing.
ln -s "$root/node_modules" "$stage/node_modules"
cd "$stage"
node scripts/build.js --typescript

# The ROCm 6 toolchain has glibc 2.17, so it also builds those that need no ROCm.
[ $# -gt 0 ] || set -- cpu cpu-arm64 hip6 hip7 cuda
for addon; do
  case $addon in
    cpu | hip6) toolchain=(scripts/rocm/with-6.sh) ;;
    cpu-arm64) toolchain=(scripts/aarch64/with.sh) ;;
    hip7) toolchain=(scripts/rocm/with-7.sh scripts/rocm/old-glibc.sh) ;;
    cuda) toolchain=(scripts/rocm/with-6.sh bash -c 'CUDAHOSTCXX=$CXX exec "$@"' -) ;;
    *) echo "There is no addon named '$addon'." >&2 && exit 2 ;;
  esac
  echo "Building $addon" >&2
  "${toolchain[@]}" node scripts/compile.js "${addon%%[-0-9]*}" "$addon"
done

scripts/check-prebuild.sh build/*/Release/*.node
tarball=$(scripts/pack.sh "$root" build/*/Release/*.node)
bytes=$(stat -c %s "$tarball")
printf '%-40s %9d bytes\n' "$(basename "$tarball")" "$bytes"
[ "$bytes" -le $most_bytes ] || { echo "That is over the limit of $most_bytes." >&2 && exit 1; }

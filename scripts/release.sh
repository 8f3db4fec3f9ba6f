#!/usr/bin/env bash
# Builds the prebuilds of the committed tree, and packs them into hipsort-VERSION.tgz.
#   scripts/release.sh [cpu] [hip6] [hip7] [cuda]
# It needs nvcc, micromamba and root. HIPSORT_GPU_TARGETS narrows a trial to fewer GPUs.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
most_bytes=60000000
export HIPSORT_GPU_TARGETS=${HIPSORT_GPU_TARGETS:-release}

# prebuildify empties build/, so it works on a copy.
stage=$root/build/release
rm -rf "$stage"
mkdir -p "$stage"
git archive HEAD | tar --extract --directory "$stage"
node scripts/build.js --typescript
ln -s "$root/node_modules" "$stage/node_modules"

# Takes the addon, its backend, and the toolchain to run in.
prebuild() {
  HIPSORT_PREBUILD=$2 "scripts/rocm/with-$3.sh" env --chdir="$stage" "${@:4}" \
    node node_modules/prebuildify/bin.js --node-gyp cmake-js --target "$1" --name "$1" \
    --out "backends/$1" --strip --tag-libc >"$stage/$1.log" 2>&1 ||
    { tail -n 40 "$stage/$1.log" >&2 && exit 1; }
}

# The ROCm 6 toolchain has glibc 2.17, so it also builds those that need no ROCm.
[ $# -gt 0 ] || set -- cpu hip6 hip7 cuda
for addon; do
  echo "Building $addon" >&2
  case $addon in
    cpu) prebuild cpu cpu 6 ;;
    hip6) prebuild hip6 hip 6 ;;
    hip7) prebuild hip7 hip 7 ;;
    cuda) prebuild cuda cuda 6 bash -c 'CUDAHOSTCXX=$CXX exec "$@"' - ;;
    *) echo "There is no addon named '$addon'." >&2 && exit 2 ;;
  esac
done

for file in "$stage"/backends/*/prebuilds/*/*.node; do
  glibc=$(objdump --dynamic-syms "$file" | grep -o 'GLIBC_[0-9.]*' | sort --version-sort | tail -n 1)
  printf '%-18s %9d bytes, needs %s\n' "$(basename "$file")" "$(stat -c %s "$file")" "$glibc"
done
tarball=$(cd "$stage" && npm pack --silent --pack-destination "$root" | tail -n 1)
bytes=$(stat -c %s "$tarball")
printf '%-18s %9d bytes\n' "$tarball" "$bytes"
[ "$bytes" -le $most_bytes ] || { echo "That is over the limit of $most_bytes." >&2 && exit 1; }

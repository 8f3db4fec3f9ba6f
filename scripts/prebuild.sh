#!/usr/bin/env bash
# `prebuild.sh NAME` makes one prebuild with prebuildify, in build/prebuilds/NAME/backends, and checks
# what it needs of a machine. It sets up the toolchain. NAME is hip6, hip7, cuda, or a CPU's system.
set -euo pipefail
cd "$(dirname "$0")/.."

addon=cpu
system=$1
case $1 in
  # The ROCm 6 toolchain has glibc 2.17, so it also builds those that need no ROCm.
  linux-x64) toolchain=(scripts/rocm/with-6.sh) ;;
  linux-arm64) toolchain=(scripts/aarch64/with.sh) ;;
  linux-x64-musl) toolchain=(scripts/zig/with.sh x86_64-linux-musl) ;;
  linux-arm64-musl) toolchain=(scripts/zig/with.sh aarch64-linux-musl) ;;
  darwin-x64) toolchain=(scripts/zig/with.sh x86_64-macos.11.0) ;;
  darwin-arm64) toolchain=(scripts/zig/with.sh aarch64-macos.11.0) ;;
  win32-x64) toolchain=(scripts/zig/with.sh x86_64-windows-gnu) ;;
  hip6) toolchain=(scripts/rocm/with-6.sh) ;;
  hip7) toolchain=(scripts/rocm/with-7.sh scripts/rocm/old-glibc.sh) ;;
  cuda) toolchain=(scripts/rocm/with-6.sh bash -c 'CUDAHOSTCXX=$CXX exec "$@"' -) ;;
  *) echo "There is no prebuild named '$1'. $0 lists them." >&2 && exit 2 ;;
esac
[[ $1 == *-* ]] || addon=$1 system=linux-x64
IFS=- read -r platform arch libc <<<"$system"
tags=(--platform "$platform" --arch "$arch")
[ "$platform" != linux ] || tags+=(--libc "${libc:-glibc}" --tag-libc)

# prebuildify empties the build folder of its package, so each prebuild gets a package of links.
stage=build/prebuilds/$1
rm -rf "$stage"
mkdir -p "$stage"
ln -s ../../../{CMakeLists.txt,package.json,native} "$stage"

# It passes --target on, which cmake-js takes for CMake's target. The linker strips the addon.
HIPSORT_PREBUILD=${addon%[0-9]} "${toolchain[@]}" node node_modules/prebuildify/bin.js --node-gyp cmake-js \
  --cwd "$PWD/$stage" --target "$addon" --name "$addon" --out "$stage/backends/$addon" "${tags[@]}" \
  >"$stage/log" 2>&1 || { tail -n 60 "$stage/log" >&2 && exit 1; }
scripts/check-prebuild.sh "$stage/backends/$addon"/prebuilds/*/*.node

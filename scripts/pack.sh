#!/usr/bin/env bash
# `pack.sh FOLDER ADDON...` packs this tree, once dist/ is built, with those addons as its prebuilds.
# It writes the tarball to FOLDER, and prints its path.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
destination=$(realpath "$1")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for addon in "${@:2}"; do
  name=$(basename "$addon" .node)
  case $(readelf --file-header "$addon") in
    *AArch64*) arch=arm64 ;;
    *X86-64*) arch=x64 ;;
    *) echo "$addon is for neither x86-64 nor arm64." >&2 && exit 1 ;;
  esac
  install -D "$addon" "$stage/backends/$name/prebuilds/linux-$arch/$name.glibc.node"
done

cd "$root"
node -p "require('./package.json').files.join('\n')" | grep -v ^backends/ |
  xargs cp --recursive --parents --target-directory "$stage" package.json README.md LICENSE
cd "$stage"
# With prebuilds there is nothing for an install script to do, and pnpm would stop to ask about it.
npm pkg delete scripts devDependencies
echo "$destination/$(npm pack --silent --pack-destination "$destination")"

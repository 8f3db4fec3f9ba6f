#!/usr/bin/env bash
# `pack.sh FOLDER NAME...` packs this tree, once dist/ is built, with those prebuilds of prebuild.sh.
# It writes the tarball to FOLDER, and prints its path.
set -euo pipefail
destination=$(realpath "$1")
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for name in "${@:2}"; do cp --recursive "build/prebuilds/$name/backends" "$stage"; done
node -p "require('./package.json').files.join('\n')" | grep -v ^backends/ |
  xargs cp --recursive --parents --target-directory "$stage" package.json README.md LICENSE
cd "$stage"
# With prebuilds, an install script has nothing to do, and pnpm would stop to ask about it. cmake-js
# is then only for `hipsort build`.
npm pkg set "peerDependencies.cmake-js=$(node -p "require('./package.json').dependencies['cmake-js']")"
npm pkg set --json peerDependenciesMeta.cmake-js.optional=true
npm pkg delete scripts devDependencies dependencies.cmake-js
echo "$destination/$(npm pack --silent --pack-destination "$destination")"

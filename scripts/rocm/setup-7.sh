#!/usr/bin/env bash
# Sets up a whole ROCm 7.2, as Debian's users install it, in a root file system of its own. It also
# holds the 6.4 runtime. Needs root, but no GPU. Use it through with-7.sh.
. "$(dirname "$0")/common.sh"
system=$cache/rocm7
is_set_up "$system" && exit
[ "$(id -u)" = 0 ] || fail "This needs root, to install packages in $system."
command -v mmdebstrap >/dev/null || { apt-get -qq update && apt-get -qq install mmdebstrap; }

rm -rf --one-file-system "$system"
mkdir -p "$cache"
mirror=$(debian_mirror)
mmdebstrap --quiet --variant=apt --keyring="$keyring" \
  --aptopt='Acquire::Check-Valid-Until "false"' --include=cmake,ninja-build,g++ \
  --customize-hook='chroot "$1" apt-get -qq install -t experimental hipcc libhipcub-dev librocprim-dev' \
  --customize-hook='chroot "$1" apt-get -qq install libamdhip64-6' \
  sid "$system" "deb $mirror sid main" "deb $mirror experimental main"
require_hip_version 7.2 "$system/usr"
mark_set_up "$system"

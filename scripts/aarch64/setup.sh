#!/usr/bin/env bash
# Sets up a cross compiler for arm64 with glibc 2.28, and Debian's arm64 Node to run under qemu-user.
# Debian's own cross compiler would need a newer glibc than Amazon Linux has. Use it through with.sh.
. "$(dirname "$0")/../rocm/common.sh"
prefix=$cache/aarch64
is_set_up "$prefix" && exit
for tool in micromamba mmdebstrap; do command -v $tool >/dev/null || fail "This needs $tool on PATH."; done

rm -rf --one-file-system "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge \
  gxx_impl_linux-aarch64=14 sysroot_linux-aarch64=2.28
# This compiler would write its own folder into all that it links.
sed -i 's|%{!static:-rpath [^}]*}||' "$prefix"/lib/gcc/*/*/specs
mmdebstrap --quiet --variant=extract --architectures=arm64 --keyring="$keyring" --include=nodejs \
  --aptopt='Acquire::Check-Valid-Until "false"' trixie "$prefix/debian" "deb $(debian_mirror) trixie main"
ln -sfn usr/lib "$prefix/debian/lib"
mark_set_up "$prefix"

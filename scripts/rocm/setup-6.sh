#!/usr/bin/env bash
# Sets up ROCm 6.4 without root or a GPU: Debian's headers, over conda-forge's clang and 6.3 runtime.
# Its addons need only glibc 2.17. Use it through with-6.sh.
. "$(dirname "$0")/common.sh"
prefix=$cache/rocm6
is_set_up "$prefix" && exit
command -v micromamba >/dev/null || fail "This needs micromamba on PATH."

rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge \
  clangxx=19 lld=19 llvm-tools=19 clang-tools=19 rocm-device-libs=6.4.3 hip-runtime-amd=6.3.3 \
  sysroot_linux-64=2.17 libstdcxx-devel_linux-64=14 libgcc-devel_linux-64=14

# apt with state of its own, so that the machine's stays as it is.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial"
echo "deb [signed-by=$keyring check-valid-until=no] $(debian_mirror) sid main" >"$work/sources.list"
sid_apt() {
  (cd "$work" && apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$work/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$work" \
    -o Acquire::Retries=3 -o APT::Sandbox::User="$(id -un)" "$@")
}
sid_apt update
sid_apt download libamdhip64-dev librocprim-dev libhipcub-dev
for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$work/unpacked"; done
require_hip_version 6.4 "$work/unpacked/usr"

rm -rf "$prefix/include/hip"
cp -r "$work/unpacked/usr/include/." "$prefix/include"
mark_set_up "$prefix"

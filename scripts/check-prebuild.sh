#!/usr/bin/env bash
# Prints what a prebuild needs of a machine. It fails if that is more than Node 20 needs itself, or
# if the file is not for the system that its path names.
set -euo pipefail
addon=$1
system=$(basename "$(dirname "$addon")")
here=$(dirname "$0")
newest_glibc=2.28
node_api='_?(napi|node_api)_\w+'

llvm() { "$here/with-conda.sh" llvm-tools=19 "llvm-$1" "${@:2}" "$addon"; }
refuse() { echo "$addon $1" >&2 && exit 1; }
# Refuses the lines of its input that don't match the pattern.
only() { ! grep -vxiE "$1" >&2 || refuse "needs those, which $2"; }
libraries() { llvm readobj --needed-libs | sed -n 's/^  //p'; }

case $system in
  linux-x64) format=elf64-x86-64 ;;
  linux-arm64) format=elf64-littleaarch64 ;;
  darwin-x64) format='Mach-O 64-bit x86-64' ;;
  darwin-arm64) format='Mach-O arm64' ;;
  win32-x64) format=COFF-x86-64 ;;
  *) refuse "is in no system's folder." ;;
esac
[[ $(llvm readobj --file-header) == *"Format: $format"$'\n'* ]] || refuse "is not $format."

case $system/$addon in
  darwin-*)
    needs="macOS $(llvm readobj --macho-version-min | sed -n 's/^ *Version: //p')"
    exports=$(llvm nm --extern-only --defined-only)
    # The list includes the file's own name.
    libraries | only 'Release/cpu.node|/usr/lib/libSystem.B.dylib' 'are no part of macOS.'
    # The linker leaves whatever it can't find to be looked up in Node.
    llvm nm -m --undefined-only | awk '!/from libSystem/ { sub(/.*external /, ""); print $1 }' | only "$node_api" 'Node lacks.'
    [ "$system" != darwin-arm64 ] || node "$here/check-signature.js" "$addon"
    ;;
  win32-*)
    needs='Windows 10'
    exports=$(llvm readobj --coff-exports)
    libraries | only '(kernel32|advapi32|api-ms-win-crt-.*)\.dll' 'are no part of Windows.'
    ;;
  *.musl.node)
    needs=musl
    exports=$(llvm nm --dynamic --defined-only)
    libraries | only 'libc\.so' 'Alpine may lack.'
    ;;
  *)
    glibc=$(llvm readelf --version-info | grep -oP 'GLIBC_\K[0-9.]+' | sort --version-sort | tail -n 1)
    needs="glibc $glibc"
    exports=$(llvm nm --dynamic --defined-only)
    printf '%s\n' "$glibc" $newest_glibc | sort --version-sort --check=quiet || refuse "needs $needs."
    ! llvm readelf --dynamic --version-info | grep -E 'libstdc\+\+|RUNPATH|RPATH|GLIBC_ABI' >&2 ||
      refuse 'is tied to the machine that built it.'
    ;;
esac
[[ $exports == *napi_register_module_v1* ]] || refuse 'has no entry point for Node.'
printf '%-32s %9d bytes, needs %s\n' "$system/$(basename "$addon")" "$(stat -c %s "$addon")" "$needs"

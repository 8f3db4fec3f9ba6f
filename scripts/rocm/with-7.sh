#!/usr/bin/env bash
# Runs a command inside the system of setup-7.sh, which borrows this package and this Node.
. "$(dirname "$0")/common.sh"
"$(dirname "$0")/setup-7.sh"
system=$cache/rocm7
package=$(realpath "$(dirname "$0")/../..")
modules=$(realpath "$package/node_modules")

# Other variables may name programs and folders that only the outer machine has.
settings=(PATH=/usr/local/bin:/usr/bin HOME=/root)
for name in "${!HIPSORT_@}" CI NO_COLOR CMAKE_BUILD_PARALLEL_LEVEL; do
  if [ -v "$name" ]; then settings+=("$name=${!name}"); fi
done

mkdir -p "$system$package" "$system$modules" "$system/mnt/rocm6"
touch "$system/usr/local/bin/node"
# The mounts belong to this command alone, and end with it.
exec unshare --mount bash -euc '
  system=$1 package=$2 modules=$3 rocm6=$4
  shift 4
  [ ! -d "$rocm6" ] || mount --bind "$rocm6" "$system/mnt/rocm6" # For old-glibc.sh.
  for folder in /proc /dev "$package" "$modules"; do mount --rbind "$folder" "$system$folder"; done
  mount --bind "$(command -v node)" "$system/usr/local/bin/node"
  exec chroot "$system" env --ignore-environment --chdir="$package" "$@"
' - "$system" "$package" "$modules" "$cache/rocm6" "${settings[@]}" "$@"

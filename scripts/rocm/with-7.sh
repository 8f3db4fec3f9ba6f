#!/usr/bin/env bash
# Runs a command inside the system of setup-7.sh, which borrows this package and this Node.
. "$(dirname "$0")/common.sh"
"$(dirname "$0")/setup-7.sh"
system=$cache/rocm7
package=$(realpath "$(dirname "$0")/../..")

mkdir -p "$system$package"
touch "$system/usr/local/bin/node"
# The mounts belong to this command alone, and end with it.
exec unshare --mount bash -euc '
  system=$1 package=$2
  shift 2
  for folder in /proc /dev "$package"; do mount --rbind "$folder" "$system$folder"; done
  mount --bind "$(command -v node)" "$system/usr/local/bin/node"
  exec chroot "$system" env --chdir="$package" -u TMPDIR -u NODE_EXTRA_CA_CERTS PATH=/usr/local/bin:/usr/bin "$@"
' - "$system" "$package" "$@"

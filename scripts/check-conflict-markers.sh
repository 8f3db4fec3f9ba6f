#!/usr/bin/env bash
# Fails if a file that git tracks, in the current folder, has a conflict marker.
git grep --line-number --extended-regexp '^(<{7}|>{7}|\|{7})( |$)'
case $? in
  0) echo "Resolve the conflicts above." >&2 && exit 1 ;;
  1) exit 0 ;;
  *) exit 2 ;;
esac

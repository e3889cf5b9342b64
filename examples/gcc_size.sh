#!/bin/sh
# Prints the bytes of code and data that gcc makes of its arguments. gcc.toml shows how to tune it.
set -eu
object=$(mktemp)
trap 'rm -f "$object"' EXIT
gcc -c "$@" -o "$object"
size "$object" | awk 'NR == 2 { print $1 + $2 }'

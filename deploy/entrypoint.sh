#!/bin/sh
# numba reads its cache only from a folder that it can write to, so the image's kernels are copied to one.
set -e
mkdir -p "$NUMBA_CACHE_DIR"
cp -Ru /opt/basisfit/kernels/. "$NUMBA_CACHE_DIR"
exec basisfit "$@"

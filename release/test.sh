#!/usr/bin/env bash
# Builds the archive, and runs its demo outside the checkout, with no Go and nothing of this user's at hand.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
archive=$("$(dirname "$0")/build.sh" "$work/dist")
(cd "$work/dist" && sha256sum --check --quiet SHA256SUMS)
mkdir "$work/home"
tar -xzf "$archive" -C "$work/home" --strip-components 1
cd "$work/home"
grep -q '^== github.com/apache/arrow-go' THIRD_PARTY_LICENSES
test -f docs/install.md
env -i HOME="$PWD" ./sluice demo >/dev/null
echo "the archive of $(du -m "$archive" | cut -f1) MiB runs its demo"

#!/usr/bin/env bash
# Builds the release archive for this machine's system and processor, and lists the checksums of all the archives in
# the folder. DuckDB is C++, so each platform's archive is built on that platform.
# usage: release/build.sh [FOLDER], which is dist by default
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/dist}"
dist=$(cd "${1:-$root/dist}" && pwd)
cd "$root"

if [[ $(go env CGO_ENABLED) != 1 ]]; then
  echo 'A release holds the local BigQuery, which needs cgo and a C compiler.' >&2
  exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
system=$(go env GOOS)
name=sluice_${system}_$(go env GOARCH)
folder=$work/$name
mkdir "$folder"

# These flags are the linker's alone, so whatever the tests have compiled is used again.
go build -ldflags '-s -w' -o "$folder/sluice" ./cmd/sluice
git ls-files -z README.md CHANGELOG.md LICENSE docs examples | tar -cf - --null -T - | tar -xf - -C "$folder"
if [[ $system == linux ]]; then
  cp release/Dockerfile "$folder"
fi

# The licences of the modules in the program ask to travel with it.
{
  echo "go $(go env GOROOT)"
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/sluice
} | sort -u | while read -r module source; do
  find "$source" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \) | sort |
    while read -r licence; do
      printf '\n== %s: %s\n\n' "$module" "$(basename "$licence")"
      cat "$licence"
    done
done >"$folder/THIRD_PARTY_LICENSES"

tar -czf "$work/$name.tar.gz" -C "$work" "$name"
mv "$work/$name.tar.gz" "$dist"
cd "$dist"
if command -v sha256sum >/dev/null; then
  sha256sum sluice_*.tar.gz >SHA256SUMS
else
  shasum -a 256 sluice_*.tar.gz >SHA256SUMS
fi
echo "$dist/$name.tar.gz"

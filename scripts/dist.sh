#!/usr/bin/env bash
# Makes release archives and their checksums: one for this machine, with the embedded store, and one without it
# for each named platform, since the store needs a C compiler for that platform.
#
# Usage: dist.sh FOLDER [OS/ARCH...]
set -euo pipefail
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
shopt -s nullglob

# archive SUFFIX
archive() {
	local stage=$work/stage version name
	scripts/stage.sh "$stage"
	cp -R ./*.md docs deploy "$stage/"
	# These need the source.
	rm -r "$stage"/deploy/{*.go,Dockerfile,compose}
	version=$(go version -m "$stage"/alogd* | awk '$1 == "mod" { gsub(/[()]/, "", $3); print $3 }')
	name=alogd-$version-$(go env GOOS)-$(go env GOARCH)$1
	mv "$stage" "$work/$name"
	tar -czf "$out/$name.tar.gz" -C "$work" --owner 0 --group 0 --numeric-owner "$name"
	echo "$out/$name.tar.gz"
}

CGO_ENABLED=1 archive ""
for platform in "${@:2}"; do
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} archive -nostore
done
(cd "$out" && shasum -a 256 alogd-*.tar.gz >SHA256SUMS)

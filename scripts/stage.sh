#!/usr/bin/env bash
# Builds alogd into a folder, beside the licences that must travel with it. Go's own variables choose the platform.
#
# Usage: stage.sh FOLDER
set -euo pipefail
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# section TITLE FILE
section() {
	printf '\n======== %s\n\n' "$1"
	cat "$2"
}

# Lists the licences of one module, given its root and the folders of its packages that are linked in.
# Code that a module took from elsewhere has its licence in a folder on the way up.
licence_files() {
	local root=$1 dir
	for dir in "${@:2}"; do
		while [[ $dir == "$root"* ]]; do
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname patents \) ! -name '*.go'
			dir=${dir%/*}
		done
	done | sort -u
}

third_party_licences() {
	local packages module root dirs files file
	echo "alogd holds the following work of others."
	section "Go $(go env GOVERSION)" "$(go env GOROOT)/LICENSE"
	for file in web/*/LICENSE.*; do
		section "${file##*LICENSE.}" "$file"
	done
	packages=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/alogd)
	cut -d '|' -f 1,2 <<<"$packages" | sort -u | while IFS='|' read -r module root; do
		IFS=$'\n' read -r -d '' -a dirs < <(grep -F "$module|" <<<"$packages" | cut -d '|' -f 3) || true
		files=$(licence_files "$root" "${dirs[@]}")
		[[ -n $files ]] || { echo "stage: $module has no licence file" >&2; exit 1; }
		while read -r file; do
			section "$module${file#"$root"}" "$file"
		done <<<"$files"
	done
	if grep -q duckdb <<<"$packages"; then
		section "Libraries inside DuckDB" - <<-NOTICE
			DuckDB's ready-built library holds further work of others, among it Apache Parquet and Thrift, Brotli,
			cpp-httplib, fmt, ICU, jemalloc, LZ4, Mbed TLS, miniz, RE2, Snappy, yyjson, Zstandard, and the TPC's
			data generators. It comes without their licences. They are beside each library, under third_party/ and
			extension/ in https://github.com/duckdb/duckdb.
		NOTICE
	fi
}

# The version comes from git, even where GOFLAGS turns that off.
go build ${RELEASE_FLAGS--trimpath} -buildvcs=auto -ldflags '-s -w' -o "$out/" ./cmd/alogd
cp LICENSE "$out/"
third_party_licences >"$out/THIRD_PARTY_LICENSES"

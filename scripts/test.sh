#!/usr/bin/env bash
# Runs the tests of the given packages and ends with what was skipped and a count.
# Packages that start a JVM run last and one at a time; -race leaves them out.
#
# Usage: test.sh [-race] PACKAGE...
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(-json -count=1 -timeout=40m)
race=false
if [[ ${1:-} == -race ]]; then
	flags+=(-race)
	race=true
	shift
fi

packages=$(go list -e -f '{{.ImportPath}} {{.Dir}}' "$@")
light=() heavy=()
while read -r package dir; do
	if grep -qsE 'testserver\.(Kafka|OpenSearch|Shared)\b' "$dir"/*_test.go; then
		$race || heavy+=("$package")
	else
		light+=("$package")
	fi
done <<<"$packages"

{
	status=0
	((${#light[@]} == 0)) || go test "${flags[@]}" "${light[@]}" || status=1
	((${#heavy[@]} == 0)) || go test "${flags[@]}" -p 1 "${heavy[@]}" || status=1
	exit $status
} | go run ./scripts/testreport

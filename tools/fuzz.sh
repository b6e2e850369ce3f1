#!/usr/bin/env bash
# Fuzzes every target, or those whose name matches PATTERN, one after another.
#   tools/fuzz.sh [TIME_EACH] [PATTERN] [flags such as -test.parallel=1]
# Go keeps each failing input under the package's testdata/fuzz, where go test runs it from then on.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
corpus=$(go env GOCACHE)/fuzz/$module
binary=$(mktemp)
trap 'rm -f "$binary"' EXIT

status=0
while IFS=: read -r file declaration; do
	target=${declaration#func } package=$(dirname "$file")
	[[ $target =~ ${2:-.} ]] || continue
	echo "== $target in $package"
	# go test -fuzz would also instrument every dependency, and spend its time exploring those.
	go test -c -gcflags="$module/...=-d=libfuzzer" -o "$binary" "./$package"
	(cd "$package" && "$binary" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "${1:-5m}" \
		-test.fuzzminimizetime 200x -test.fuzzcachedir "$corpus/$package" "${@:3}" </dev/null) || status=1
done < <(git grep -oE '^func Fuzz\w+' -- '*_test.go')
exit $status

#!/usr/bin/env bash
# Builds release archives, for all platforms or for those given.
#   tools/release.sh VERSION [OS/ARCH...]
# RELEASE_DIR is where they go, by default dist/ at the top of the project.
# RELEASE_FLAGS and RELEASE_CGO replace -trimpath and CGO_ENABLED=0. Set to nothing,
# they give a trial build that reuses Go's ordinary cache.
set -euo pipefail

version=${1:?usage: tools/release.sh VERSION [OS/ARCH...]}
shift
(($#)) || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
top=$(cd "$(dirname "$0")/.." && pwd)
dist=${RELEASE_DIR:-$top/dist}
mkdir -p "$dist"
dist=$(cd "$dist" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$top"

# The licences of the modules that are linked in ask to travel with the binary.
third_party_licenses() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/stagescan | sort -u |
		while read -r module dir; do
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort |
				while read -r file; do
					printf '\n==== %s: %s\n\n' "$module" "${file##*/}"
					cat "$file"
				done
		done
}

archives=()
for platform; do
	name=stagescan-$version-${platform/\//-}
	export CGO_ENABLED=${RELEASE_CGO-0} GOOS=${platform%/*} GOARCH=${platform#*/}
	# shellcheck disable=SC2086 # the flags are several words, or none
	go build ${RELEASE_FLAGS--trimpath} -ldflags="-s -w -X main.version=$version" -o "$work/$name/stagescan" ./cmd/stagescan
	cp -R LICENSE README.md CHANGELOG.md docs "$work/$name"
	third_party_licenses >"$work/$name/THIRD-PARTY-LICENSES"
	COPYFILE_DISABLE=1 tar -C "$work" -czf "$dist/$name.tar.gz" "$name" # else macOS adds ._ files
	archives+=("$name.tar.gz")
done
cd "$dist"
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256) # macOS
"${checksum[@]}" "${archives[@]}" | tee "stagescan-$version.sha256"

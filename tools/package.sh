#!/usr/bin/env bash
# Packs BINARY and BINARY-deploy for a release, once they have shown that they are that version and work.
#   tools/package.sh BINARY TAG TARGET FOLDER    writes FOLDER/helmsynth-TAG-TARGET.tar.gz
set -euo pipefail
binary=${1:?} tag=${2:?} target=${3:?} folder=${4:?}

version=$("$binary" --version)
if [ "$version" != "helmsynth ${tag#v}" ]; then
  echo "package.sh: the tag is $tag, but the binary is $version; set the version in Cargo.toml" >&2
  exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$binary" init --clusters "$scratch/trial" >/dev/null
"$binary" check --strict --config "$scratch/trial/helmsynth.yaml"

"$binary-deploy" --version >/dev/null

cp "$binary" "$scratch/helmsynth"
cp "$binary-deploy" "$scratch/helmsynth-deploy"
cp "$(dirname "$0")/../LICENSE" "$scratch"
mkdir -p "$folder"
tar -czf "$folder/helmsynth-$tag-$target.tar.gz" -C "$scratch" helmsynth helmsynth-deploy LICENSE

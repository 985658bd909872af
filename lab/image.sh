#!/usr/bin/env bash
# Builds deploy/Dockerfile without pulling an image or compiling.
#
#   image.sh TAG CBR_BINARY [CA_FILE]
#
# Its Rust image is made of this machine's shell tools, time zones and CA roots (and CA_FILE), with a `cargo` that
# installs CBR_BINARY. Every instruction of the Dockerfile runs.
set -euo pipefail
root=$(mktemp -d) base=$1-base
# The build stage inherits the label, and has no tag.
trap 'rm -r "$root"; docker image prune --all --force --filter "label=cbr-lab=$base" >/dev/null' EXIT

programs=(/bin/{sh,bash} /usr/bin/{cp,grep,ldd,mkdir,xargs})
{
  printf '%s\n' "${programs[@]}" /etc/ssl/certs/ca-certificates.crt
  { ldd "$2" "${programs[@]}" 2>/dev/null || true; } | grep -o '\s/[^ ]*' | tr -d '[:blank:]' | sort -u
} | xargs cp -L --parents --target-directory "$root"
mkdir -p "$root/usr/share" && cp -a /usr/share/zoneinfo "$root/usr/share/"
cat "${3:-/dev/null}" >>"$root/etc/ssl/certs/ca-certificates.crt"
strip -o "$root/cbr" "$2"
cat >"$root/usr/bin/cargo" <<'SH'
#!/bin/sh
[ "$*" = "install --locked --path . --root /built" ] && [ -f Cargo.lock ] && mkdir -p /built/bin && cp /cbr /built/bin/
SH
chmod 755 "$root" "$root/usr/bin/cargo"
tar -C "$root" -c . | docker import --change "LABEL cbr-lab=$base" - "$base" >/dev/null

cd "$(dirname "$0")/.."
docker build --force-rm --no-cache --network none --build-arg "RUST_IMAGE=$base" --file deploy/Dockerfile --tag "$1" .

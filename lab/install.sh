#!/usr/bin/env bash
# Installs the servers that the live tests need, and prints the folder to put on the PATH:
#
#   export PATH="$(lab/install.sh):$PATH"
#
# Everything goes into $CBR_LAB (by default cbr-lab in your cache folder); a second run does nothing.
# It needs micromamba, apt and rustc. Debian's packages are unpacked there, so none starts a service.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
lab=${CBR_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/cbr-lab}
conda=(kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-node=1.34 kubernetes-helm etcd)
debian=(busybox-static containerd containernetworking-plugins prometheus prometheus-alertmanager runc)

mkdir -p "$lab/bin" && cd "$lab" && lab=$PWD
exec 3>&1 >&2 9>lock
flock 9

# Runs the step $1 unless it has already succeeded with the inputs $2.
once() {
  [[ -f $1.done && $(<"$1.done") == "$2" ]] && return
  "$1"
  echo "$2" >"$1.done"
}

from_conda() {
  rm -rf conda
  micromamba create --yes --quiet --prefix "$lab/conda" --override-channels --channel conda-forge "${conda[@]}"
  ln -sf "$lab"/conda/bin/{etcd,helm,kube-apiserver,kube-controller-manager,kube-scheduler,kubectl,kubelet} bin/
}

from_debian() {
  rm -rf debian && mkdir -p debian/packages
  (cd debian/packages && { apt-get -qq download "${debian[@]}" || { apt-get -qq update && apt-get -qq download "${debian[@]}"; }; })
  for package in debian/packages/*.deb; do dpkg-deb --extract "$package" debian; done
  rm -r debian/packages
  ln -sf "$lab"/debian/usr/bin/{amtool,prometheus,prometheus-alertmanager,promtool} "$(find "$lab/debian" -type f -path '*bin/busybox')" bin/
}

# Linked statically, so that it is a whole image by itself.
service() {
  rustc --edition 2024 -O -C target-feature=+crt-static -C strip=symbols -o bin/lab-service "$here/service/main.rs"
}

once from_conda "${conda[*]}"
once from_debian "${debian[*]}"
once service "$(cat "$here"/service/*.rs | sha256sum)"
echo "$lab/bin" >&3

#!/usr/bin/env bash
# A real node for control-plane.sh: kubelet and containerd in a container on the local Docker engine.
#
#   node.sh STATE_DIR NETWORK
#
# NETWORK is a private Docker network, on whose gateway the control plane of STATE_DIR listens. Pods get
# addresses on it too, and may run the image lab/service:1. It prints the node's address, and runs until
# it is signalled.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
lab=$(cd "$(dirname "$(command -v lab-service)")/.." && pwd)
cd "$1"
name=$2-node
trap 'docker rm --force --volumes "$name" >/dev/null 2>&1; docker rmi "$name" >/dev/null 2>&1' EXIT
trap 'exit 0' INT TERM

# The node's own image: BusyBox, and the libraries of the programs that it runs from the lab's folder.
mkdir -p node/root/{bin,etc,tmp} node/image
cp -L "$lab/bin/busybox" node/root/bin/
ldd "$lab/bin/kubelet" "$lab"/debian/usr/{bin/containerd,bin/ctr,sbin/runc,lib/cni/bridge} |
  grep -o '/lib[^ ]*\.so[^ :]*' | sort -u | xargs cp -L --parents --target-directory node/root
cp "$here/node-init.sh" node/root/init
tar -C node/root -c . | docker import - "$name" >/dev/null

# The pods' image, in the format of `docker save`.
tar -C "$lab/bin" -cf node/image/layer.tar lab-service
cat >node/image/config.json <<JSON
{"architecture": "$(docker version --format '{{.Server.Arch}}')", "os": "linux",
 "config": {"Entrypoint": ["/lab-service"], "Cmd": ["pause"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <node/image/layer.tar | cut -d' ' -f1)"]}}
JSON
echo '[{"Config": "config.json", "RepoTags": ["lab/service:1"], "Layers": ["layer.tar"]}]' >node/image/manifest.json
tar -C node/image -cf node/service.tar config.json layer.tar manifest.json

# It gets what making containers takes, and is not privileged: /proc/sys stays read-only, so the kubelet cannot
# change the host's kernel settings, and its cgroups stay under the container's own.
docker run --detach --name "$name" --hostname node --network "$2" --cgroupns private \
  --cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add SYS_PTRACE \
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
  --tmpfs /run:exec --tmpfs /var/lib:exec --tmpfs /var/log \
  --volume "$lab:$lab:ro" --volume "$PWD:$PWD:ro" --env "LAB=$lab" --env "STATE=$PWD" \
  "$name" /bin/busybox sh /init >/dev/null
docker inspect --format 'node at {{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$name"
docker logs --follow "$name" >node.log 2>&1 &
wait

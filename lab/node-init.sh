# The first process of the container that node.sh starts, in BusyBox's shell.
# shellcheck shell=dash
set -eu
/bin/busybox --install -s /bin
export PATH=/bin:$LAB/bin:$LAB/debian/usr/bin:$LAB/debian/usr/sbin
echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
cat /proc/sys/kernel/random/uuid >/etc/machine-id

awk '$3 ~ /^cgroup/ {print $2}' /proc/mounts | xargs -n 1 mount -o remount,bind,rw
mount --make-rshared /
# The kubelet wants a kernel log to read, and has no business with the host's.
touch /dev/kmsg
# It also insists on values for some of the host's kernel settings. It reads plain files that hold them.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  copy=$(mktemp) && echo "${setting#*=}" >"$copy" && mount --bind "$copy" "/proc/sys/${setting%=*}"
done

# Under cgroup v2, a group that hands controllers down may not hold processes.
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
  mkdir /sys/fs/cgroup/init && echo $$ >/sys/fs/cgroup/init/cgroup.procs
  sed 's/[a-z_]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi

# Pods share a bridge with eth0, so the host reaches them without a route of its own.
cidr=$(ip -4 -o addr show eth0 | awk '{print $4}')
address=${cidr%/*}
ip link add cni0 type bridge
ip link set cni0 address "$(cat /sys/class/net/eth0/address)" up
ip addr del "$cidr" dev eth0
ip link set eth0 master cni0
ip addr add "$cidr" dev cni0
mkdir -p /etc/cni/net.d /etc/containerd
cat >/etc/cni/net.d/lab.conflist <<JSON
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "cni0", "ipam": {"type": "host-local",
 "subnet": "$(ipcalc -n "$cidr" | cut -d= -f2)/${cidr#*/}", "rangeStart": "${address%.*}.100", "rangeEnd": "${address%.*}.250"}}]}
JSON

cat >/etc/containerd/config.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab/service:1"
restrict_oom_score_adj = true
disable_apparmor = true
containerd.snapshotter = "native"
cni.bin_dir = "$LAB/debian/usr/lib/cni"
TOML
containerd &
until ctr version >/dev/null 2>&1; do sleep 0.2; done
ctr --namespace k8s.io images import --snapshotter native "$STATE/node/service.tar"

cat >/etc/kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: false}, webhook: {enabled: true}}
oomScoreAdj: 0
readOnlyPort: 10255
cgroupDriver: cgroupfs
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: 10Mi}
imageGCHighThresholdPercent: 100
YAML
exec kubelet --config /etc/kubelet.yaml --kubeconfig "$STATE/kubeconfig" --node-ip "$address" \
  --housekeeping-interval 1s --node-labels node.kubernetes.io/instance-type=m5.large

#!/usr/bin/env bash
# A real Kubernetes control plane without nodes: etcd, the API server, the controllers and the scheduler.
#
#   control-plane.sh STATE_DIR [PORT [ADDRESS]]
#
# The API server listens on ADDRESS (loopback by default) and etcd on sockets in STATE_DIR.
# It writes STATE_DIR/kubeconfig and STATE_DIR/audit.log, says when it is ready, and runs until it is signalled.
# $APISERVER_FLAGS and $CONTROLLER_FLAGS add flags. SIGUSR1 starts the API server again after it was killed.
set -euo pipefail
mkdir -p "$1" && cd "$1"
port=${2:-16443} address=${3:-127.0.0.1}
trap 'kill -9 $(jobs -p) 2>/dev/null' EXIT
trap 'exit 0' INT TERM

umask 077
openssl genrsa -out sa.key 2048 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "https://$address:$port", certificate-authority: "$PWD/certs/apiserver.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
current-context: lab
YAML
# Records each request of every ServiceAccount, which is how tests see what cbr asked for.
cat >audit-policy.yaml <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]
YAML

etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls unix://etcd:1 --advertise-client-urls unix://etcd:1 \
  --listen-peer-urls unix://etcd:2 >etcd.log 2>&1 &
read -ra apiserver_flags <<<"${APISERVER_FLAGS:-}"
read -ra controller_flags <<<"${CONTROLLER_FLAGS:-}"
start_apiserver() {
  kube-apiserver --etcd-servers unix://etcd:1 --cert-dir certs --secure-port "$port" \
    --bind-address "$address" --advertise-address "$address" --endpoint-reconciler-type none \
    --token-auth-file tokens.csv --authorization-mode RBAC --service-cluster-ip-range 127.96.0.0/24 \
    --service-account-key-file sa.key --service-account-signing-key-file sa.key \
    --service-account-issuer https://kubernetes.default.svc --disable-admission-plugins TaintNodesByCondition \
    --audit-policy-file audit-policy.yaml --audit-log-path audit.log "${apiserver_flags[@]}" >>apiserver.log 2>&1 &
  apiserver=$!
  echo "$apiserver" >apiserver.pid
}
trap start_apiserver USR1
start_apiserver
until [[ -f certs/apiserver.crt ]] && kubectl --kubeconfig kubeconfig get --raw /readyz >/dev/null 2>&1; do
  if ! kill -0 "$apiserver" || ((SECONDS > 300)); then tail apiserver.log >&2 && exit 1; fi
  sleep 0.5
done

# Without the node lifecycle controller, a node that has no kubelet keeps its pods.
kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
  --controllers '*,-node-lifecycle-controller' --service-account-private-key-file sa.key \
  --root-ca-file certs/apiserver.crt --kube-api-qps 500 --kube-api-burst 1000 \
  "${controller_flags[@]}" >controller.log 2>&1 &
kube-scheduler --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
  --kube-api-qps 500 --kube-api-burst 1000 >scheduler.log 2>&1 &
echo control plane ready
until wait; do :; done

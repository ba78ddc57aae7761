#!/usr/bin/env bash
# Runs a command beside a Kubernetes API server with no nodes, which lasts as long as the command: kubernetes.sh kubectl version
source "$(dirname "$0")/isolate.sh"

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" > "$state/tokens.csv"
openssl genrsa -out "$state/accounts.key" 2048 2> /dev/null

etcd --data-dir "$state/etcd" > "$state/etcd.log" 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$state/certificates" \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
  --service-cluster-ip-range 10.0.0.0/24 --authorization-mode RBAC --token-auth-file "$state/tokens.csv" \
  --service-account-issuer https://localhost --service-account-key-file "$state/accounts.key" \
  --service-account-signing-key-file "$state/accounts.key" > "$state/kube-apiserver.log" 2>&1 &

export KUBECONFIG="$state/kubeconfig"
cat > "$KUBECONFIG" << CONF
apiVersion: v1
kind: Config
clusters: [{ name: own, cluster: { server: "https://127.0.0.1:6443", certificate-authority: "$state/certificates/apiserver.crt" } }]
users: [{ name: own, user: { token: "$token" } }]
contexts: [{ name: own, context: { cluster: own, user: own } }]
current-context: own
CONF
await kubectl get --raw /readyz
await kubectl get namespace default

"$@"

# The daemon and its exporter on every node. Build an image with the .deb in it, and name it below.
# docs/rollout.md has the steps.
#
# An agent's pod has the static sidelight-hook in its image, and mounts the socket's folder read-only.
# It can still connect, but can't replace the socket:
#
#   volumeMounts: [{ name: sidelight, mountPath: /run/sidelight, readOnly: true }]
#   volumes: [{ name: sidelight, hostPath: { path: /run/sidelight, type: Directory } }]
apiVersion: v1
kind: Namespace
metadata:
  name: sidelight
  # Only this level of Pod Security admits hostPID, hostPath and the capabilities below.
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
    pod-security.kubernetes.io/audit: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sidelight
  namespace: sidelight
data:
  # Each key is a file of policy.d. After a change: kubectl -n sidelight rollout restart daemonset/sidelight
  10-base.policy: |
    [agent]
    mode = enforce
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: sidelight
  namespace: sidelight
spec:
  selector:
    matchLabels: { app: sidelight }
  template:
    metadata:
      labels: { app: sidelight }
    spec:
      hostPID: true
      # Wherever an agent's pod can run, the daemon must, and it must be the last to be evicted.
      priorityClassName: system-node-critical
      tolerations: [{ operator: Exists }]
      nodeSelector: { kubernetes.io/os: linux }
      automountServiceAccountToken: false
      containers:
        - name: sidelight
          image: sidelight:0.1.0
          command: [sidelight, daemon]
          resources:
            requests: { cpu: 50m, memory: 128Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            appArmorProfile: { type: Unconfined }
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SETUID, SETGID, KILL, NET_ADMIN]
          volumeMounts:
            - { name: socket, mountPath: /run/sidelight }
            - { name: pins, mountPath: /run/sidelight/bpf }
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
            - { name: store, mountPath: /var/lib/sidelight }
            - { name: policy, mountPath: /etc/sidelight/policy.d, readOnly: true }
        - name: exporter
          image: sidelight:0.1.0
          command: [sidelight, export, --follow, --host, $(NODE), --cursor, /var/lib/sidelight/export.cursor]
          args: [--nats, $(NATS_URL), --nats-creds, /etc/nats/host.creds]
          env:
            - { name: NODE, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            # Optional, so that a missing secret keeps only the exporter from running, and not the daemon.
            - { name: NATS_URL, valueFrom: { secretKeyRef: { name: sidelight-nats, key: url, optional: true } } }
          resources:
            requests: { cpu: 10m, memory: 32Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: [SETUID, SETGID, DAC_OVERRIDE, FOWNER, CHOWN]
          volumeMounts:
            - { name: socket, mountPath: /run/sidelight, readOnly: true }
            - { name: store, mountPath: /var/lib/sidelight }
            - { name: nats, mountPath: /etc/nats, readOnly: true }
      volumes:
        - { name: socket, hostPath: { path: /run/sidelight, type: DirectoryOrCreate } }
        - { name: pins, hostPath: { path: /sys/fs/bpf/sidelight, type: DirectoryOrCreate } }
        - { name: cgroups, hostPath: { path: /sys/fs/cgroup, type: Directory } }
        - { name: store, hostPath: { path: /var/lib/sidelight, type: DirectoryOrCreate } }
        - { name: policy, configMap: { name: sidelight } }
        - { name: nats, secret: { secretName: sidelight-nats, optional: true, defaultMode: 0400 } }

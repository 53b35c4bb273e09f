# The daemon on every node. Build an image with the .deb in it, and name it below.
#
# An agent's pod has the static sidelight-hook in its image, and mounts the socket's folder read-only.
# It can still connect, but can't replace the socket:
#
#   volumeMounts: [{ name: sidelight, mountPath: /run/sidelight, readOnly: true }]
#   volumes: [{ name: sidelight, hostPath: { path: /run/sidelight, type: Directory } }]
apiVersion: v1
kind: ConfigMap
metadata:
  name: sidelight
data:
  # After a change: kubectl rollout restart daemonset/sidelight
  policy: |
    [agent]
    mode = enforce
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: sidelight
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
            - { name: policy, mountPath: /etc/sidelight, readOnly: true }
      volumes:
        - { name: socket, hostPath: { path: /run/sidelight, type: DirectoryOrCreate } }
        - { name: pins, hostPath: { path: /sys/fs/bpf/sidelight, type: DirectoryOrCreate } }
        - { name: cgroups, hostPath: { path: /sys/fs/cgroup, type: Directory } }
        - { name: store, hostPath: { path: /var/lib/sidelight, type: DirectoryOrCreate } }
        - { name: policy, configMap: { name: sidelight } }

# The daemon on every node. Build an image with the .deb in it, and name it below.
# An agent's pod mounts the node's /run/sidelight, and has the static sidelight-hook in its image.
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
      volumes:
        - { name: socket, hostPath: { path: /run/sidelight, type: DirectoryOrCreate } }
        - { name: pins, hostPath: { path: /sys/fs/bpf/sidelight, type: DirectoryOrCreate } }
        - { name: cgroups, hostPath: { path: /sys/fs/cgroup, type: Directory } }
        - { name: store, hostPath: { path: /var/lib/sidelight, type: DirectoryOrCreate } }

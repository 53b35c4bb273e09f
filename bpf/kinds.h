/* The kinds of kernel event, as X(NAME, name). docs/formats.md explains them. */
#pragma once

/* clang-format off */
#define EVENT_KINDS(X) \
    X(FORK, fork) X(EXEC, exec) X(EXIT, exit) X(USAGE, usage) \
    X(OPEN, open) X(RENAME, rename) X(UNLINK, unlink) X(RMDIR, rmdir) X(LINK, link) \
    X(SYMLINK, symlink) X(TRUNCATE, truncate) X(CHMOD, chmod) X(READ, read) X(WRITE, write) \
    X(CONNECT, connect) X(SEND, send) X(CLOSE, close) X(LISTEN, listen) X(ACCEPT, accept) \
    X(STDIO, stdio) X(NAME, name) X(HOLD, hold) X(RAW_SOCKET, raw_socket) \
    X(PTRACE, ptrace) X(PROCESS_VM, process_vm) X(PIDFD_GETFD, pidfd_getfd) X(SIGNAL, signal) \
    X(MOUNT, mount) X(SETNS, setns) \
    X(UNSHARE, unshare) X(CREDENTIALS, credentials) X(CGROUP, cgroup) X(MODULE, module) \
    X(BPF, bpf) X(IO_URING, io_uring) X(BURST, burst) X(COMMAND, command) X(PROTECTED, protected)
/* clang-format on */

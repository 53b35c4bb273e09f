/*
 * The lsm back end: hooks inside the kernel, which every route to a file or socket passes,
 * io_uring and 32-bit calls included. Programs whose names start with lsm_ belong to it.
 */
#pragma once

#include "file.bpf.h"
#include "network.bpf.h"

/* A kernel that boots without the BPF LSM accepts these programs but never runs them. */
__u32 lsm_alive;

/* Overlayfs opens the file beneath as well, which would show one open twice. */
static __always_inline bool is_beneath_overlay(struct file *file)
{
    struct mount *mount = mount_of(BPF_CORE_READ(file, f_path.mnt));
    return (BPF_CORE_READ(file, f_flags) & O_NOATIME) &&
           (BPF_CORE_READ(mount, mnt_ns) == MNT_NS_INTERNAL ||
            BPF_CORE_READ(file, f_path.dentry, d_inode) != BPF_CORE_READ(file, f_inode));
}

SEC("lsm/file_open")
int lsm_file_open(__u64 *arguments)
{
    if (!lsm_alive)
        lsm_alive = 1;
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    struct file *file = (void *)hook_argument(arguments, 0);
    if ((BPF_CORE_READ(file, f_flags) & O_FOR_EXEC) || is_beneath_overlay(file))
        return 0;
    if (file_note_open(task_state, (__u64)file))
        return -EPERM;
    return 0;
}

SEC("lsm/file_permission")
int lsm_file_permission(__u64 *arguments)
{
    /* Reads too, for io_uring, whose reads pass no other hook. */
    bool writes = arguments[1] & MAY_WRITE;
    struct task_state *task_state = taints_made ? current_task_state() : NULL;
    if (task_state && (writes ? task_state->taint : tree_of(task_state)->tainted) &&
        !is_beneath_overlay((void *)hook_argument(arguments, 0)))
        flow_note(task_state, hook_argument(arguments, 0), writes);
    return 0;
}

SEC("lsm/socket_sendmsg")
int lsm_socket_sendmsg(__u64 *arguments)
{
    struct task_state *task_state = taints_made ? current_task_state() : NULL;
    if (!task_state || !task_state->taint)
        return 0;
    struct socket *socket = (void *)hook_argument(arguments, 0);
    flow_note(task_state, (__u64)BPF_CORE_READ(socket, file), true);
    return 0;
}

/* LSM hooks run before a read blocks, when the data it will get is not yet written. */
static __always_inline int after_read(__u64 *arguments, bool of_socket)
{
    struct task_state *task_state = taints_made ? current_task_state() : NULL;
    __u64 result = 0;
    if (!task_state || !tree_of(task_state)->tainted || bpf_get_func_ret(arguments, &result) ||
        (int)result <= 0)
        return 0;
    __u64 subject = hook_argument(arguments, 0);
    struct socket *socket = (void *)subject;
    flow_note(task_state, of_socket ? (__u64)BPF_CORE_READ(socket, file) : subject, false);
    return 0;
}

SEC("fexit/vfs_read")
int lsm_after_read(__u64 *arguments)
{
    return after_read(arguments, false);
}

SEC("fexit/vfs_readv")
int lsm_after_readv(__u64 *arguments)
{
    return after_read(arguments, false);
}

SEC("fexit/do_splice")
int lsm_after_splice(__u64 *arguments)
{
    return after_read(arguments, false);
}

SEC("fexit/sock_recvmsg")
int lsm_after_receive(__u64 *arguments)
{
    return after_read(arguments, true);
}

static __always_inline void add_entry(struct event_buffer *buffer, __u32 which, __u64 *arguments)
{
    const struct path *folder = (void *)hook_argument(arguments, 2 * which);
    buffer_walk(buffer, which, (__u64)BPF_CORE_READ(folder, mnt),
                hook_argument(arguments, 2 * which + 1));
}

/* These hooks run before the permission check, so the outcome is not known. */
static __always_inline int before_entry_change(__u64 *arguments, __u8 kind)
{
    struct task_state *task_state = current_task_state();
    struct event_buffer *buffer = task_state ? buffer_begin(task_state, kind) : NULL;
    if (!buffer)
        return 0;
    struct dentry *dentry = (void *)hook_argument(arguments, 1);
    buffer->record.outcome = RECORD_ATTEMPTED;
    record_describe_inode(&buffer->record, BPF_CORE_READ(dentry, d_inode));
    add_entry(buffer, 0, arguments);
    if (kind == RECORD_RENAME)
        add_entry(buffer, 1, arguments);
    buffer_send(buffer, task_state, buffer->maybe_secret ? IMPORTANT : ROUTINE);
    return 0;
}

SEC("lsm/path_unlink")
int lsm_path_unlink(__u64 *arguments)
{
    return before_entry_change(arguments, RECORD_UNLINK);
}

SEC("lsm/path_rename")
int lsm_path_rename(__u64 *arguments)
{
    return before_entry_change(arguments, RECORD_RENAME);
}

/* The protocol's own functions, on return: unlike the LSM hooks they know what came of the call. */
static __always_inline int after_socket_call(__u64 *arguments, __u8 kind, bool has_address)
{
    struct task_state *task_state = current_task_state();
    __u64 result = 0;
    if (!task_state || bpf_get_func_ret(arguments, &result))
        return 0;
    struct socket *socket = (void *)hook_argument(arguments, 0);
    struct socket_call call = {(__u64)BPF_CORE_READ(socket, sk), (int)result, .kind = kind};
    void *address = (void *)hook_argument(arguments, 1);
    if (has_address && kind == RECORD_SEND)
        address = BPF_CORE_READ((struct msghdr *)address, msg_name);
    if (has_address && address)
        bpf_probe_read_kernel(&call.named, sizeof call.named, address);
    network_note(task_state, &call);
    return 0;
}

SEC("fexit/inet_stream_connect")
int lsm_stream_connect(__u64 *arguments)
{
    return after_socket_call(arguments, RECORD_CONNECT, true);
}

SEC("fexit/inet_dgram_connect")
int lsm_datagram_connect(__u64 *arguments)
{
    return after_socket_call(arguments, RECORD_CONNECT, true);
}

SEC("fexit/unix_stream_connect")
int lsm_local_connect_if_present(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    __u64 result = 0;
    if (task_state && !bpf_get_func_ret(arguments, &result))
        network_note_local(task_state,
                           (__u64)BPF_CORE_READ((struct socket *)hook_argument(arguments, 0), sk),
                           (int)result, 0);
    return 0;
}

SEC("fexit/inet_sendmsg")
int lsm_send(__u64 *arguments)
{
    return after_socket_call(arguments, RECORD_SEND, true);
}

SEC("fexit/inet6_sendmsg")
int lsm_send6(__u64 *arguments)
{
    return after_socket_call(arguments, RECORD_SEND, true);
}

/* sendfile and splice, on kernels before 6.5. */
SEC("fexit/inet_sendpage")
int lsm_send_page_if_present(__u64 *arguments)
{
    return after_socket_call(arguments, RECORD_SEND, false);
}

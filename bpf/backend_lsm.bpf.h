/*
 * The lsm back end: hooks on the kernel's own functions, which cost nothing until they are called.
 * Its programs have names that start with lsm_.
 *
 * The hooks for files and sockets are on functions that every route passes through, io_uring and
 * 32-bit calls included. No hook runs for a plain read: see holders.bpf.h.
 *
 * A hook would miss the calls that the compiler has inlined. So each hooked function is one that is
 * called through a pointer, from another file, or from too many places to be inlined. "a|b" gives
 * both names of a function that was renamed, and the loader takes the first that the kernel has.
 */
#pragma once

#include "backend_lsm_sockets.bpf.h"
#include "burst.bpf.h"
#include "call_privileges.bpf.h"
#include "call_transfers.bpf.h"
#include "hook.bpf.h"
#include "protect_lsm.bpf.h"
#include "sniff.bpf.h"

/* The task state, unless no secret can have reached its tree. */
static __always_inline struct task_state *current_if_tree_tainted(void)
{
    struct task_state *task_state = taints_made ? current_task_state() : NULL;
    return task_state && tree_of(task_state)->tainted ? task_state : NULL;
}

/*
 * Rare calls. Each is hooked at the function where it enters, or at one that several share, and is
 * then read from the registers just as the tracepoint back end reads it.
 */

static __always_inline int after_file_call(void *hook)
{
    struct task_state *task_state = current_task_state();
    struct syscall call;
    if (!task_state || !syscall_read_current(&call, OPENS | CHANGES))
        return 0;
    call.result = result_of(hook);
    note_file_call(task_state, &call);
    return 0;
}

static __always_inline int after_privileged_call(void *hook)
{
    struct task_state *task_state = current_task_state();
    struct syscall call;
    if (!task_state || !syscall_read_current(&call, PRIVILEGED))
        return 0;
    call.result = result_of(hook);
    note_privileged_call(task_state, &call);
    return 0;
}

/* For the calls that give a descriptor for a file without looking up a path. */
static __always_inline int after_opening_call(void *hook)
{
    after_privileged_call(hook);
    int fd = result_of(hook);
    if (fd >= 0)
        file_note_open(current_task_state(), file_at(fd));
    return 0;
}

static __always_inline int around_copying_call(int result)
{
    struct task_state *task_state = current_task_state();
    struct syscall call;
    if (!task_state || !syscall_read_current(&call, COPIES))
        return 0;
    call.result = result;
    note_copy(task_state, &call);
    return 0;
}

static __always_inline int before_copying_call(void *hook)
{
    return around_copying_call(0);
}

static __always_inline int after_copying_call(void *hook)
{
    int result = result_of(hook);
    return result > 0 ? around_copying_call(result) : 0;
}

/*
 * These hooks are optional, because a kernel that lacks a call's function does not have that call.
 */
#define HOOK_SYSCALL(when, name, handler)                                                          \
    HOOK(#when "/" NATIVE_ENTRY(name), when##_##name##_if_present, handler)                        \
    HOOK(#when "/" COMPAT_ENTRY(name), when##_##name##_compat_if_present, handler)

HOOK("fexit/do_linkat|filename_linkat", link, after_file_call)
HOOK("fexit/do_symlinkat|filename_symlinkat", symlink, after_file_call)
HOOK("fexit/vfs_truncate", truncate, after_file_call)
HOOK("fexit/chmod_common", chmod, after_file_call)
HOOK("fexit/path_mount", mount, after_file_call)
HOOK_SYSCALL(fexit, open_tree, after_file_call)
HOOK_SYSCALL(fexit, open_tree_attr, after_file_call)

HOOK("fexit/ksys_unshare", unshare, after_privileged_call)
HOOK("fexit/__sys_setuid", setuid, after_privileged_call)
HOOK("fexit/__sys_setreuid", setreuid, after_privileged_call)
HOOK("fexit/__sys_setresuid", setresuid, after_privileged_call)
HOOK_SYSCALL(fexit, fsopen, after_privileged_call)
HOOK_SYSCALL(fexit, ptrace, after_privileged_call)
HOOK_SYSCALL(fexit, process_vm_readv, after_privileged_call)
HOOK_SYSCALL(fexit, process_vm_writev, after_privileged_call)
HOOK_SYSCALL(fexit, kill, after_privileged_call)
HOOK_SYSCALL(fexit, setns, after_privileged_call)
HOOK_SYSCALL(fexit, init_module, after_privileged_call)
HOOK_SYSCALL(fexit, finit_module, after_privileged_call)
HOOK_SYSCALL(fexit, kexec_load, after_privileged_call)
HOOK_SYSCALL(fexit, kexec_file_load, after_privileged_call)
HOOK_SYSCALL(fexit, bpf, after_privileged_call)
HOOK_SYSCALL(fexit, io_uring_setup, after_privileged_call)

HOOK_SYSCALL(fexit, pidfd_getfd, after_opening_call)
HOOK_SYSCALL(fexit, open_by_handle_at, after_opening_call)

HOOK("fentry/do_sendfile", sendfile, before_copying_call)
HOOK_SYSCALL(fentry, vmsplice, before_copying_call)
HOOK_SYSCALL(fexit, vmsplice, after_copying_call)
HOOK_SYSCALL(fentry, io_submit, before_copying_call)

/* Files. */

__noinline int note_refused_open(struct task_state *task_state, int error)
{
    struct syscall call;
    if (!syscall_read_current(&call, OPENS))
        return 0;
    call.result = error;
    return note_file_call(task_state, &call);
}

__noinline int note_open_result(struct task_state *task_state, __u64 file)
{
    if (!task_state)
        return 0;
    burst_count_call(task_state);
    if (is_error(file))
        return outcome_of((long)file) == RECORD_DENIED ? note_refused_open(task_state, file) : 0;
    return refuses_reads(task_state) ? 0 : file_note_open(task_state, file);
}

/*
 * Hooks the return of the open, after the kernel's permission checks and before the caller has a
 * descriptor. Every open on the host runs this, so all but the first test is in other functions.
 */
SEC("fexit/do_filp_open|do_file_open")
int lsm_open(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (task_state)
        note_open_result(task_state, result_of(hook));
    return 0;
}

/* Overlayfs opens the file beneath as well, which would show one open twice. */
static __always_inline bool is_beneath_overlay(struct file *file)
{
    struct mount *mount = mount_of(BPF_CORE_READ(file, f_path.mnt));
    return (BPF_CORE_READ(file, f_flags) & O_NOATIME) &&
           (BPF_CORE_READ(mount, mnt_ns) == MNT_NS_INTERNAL ||
            BPF_CORE_READ(file, f_path.dentry, d_inode) != BPF_CORE_READ(file, f_inode));
}

/* A strict tree's opens are noted here instead, where they can still be refused. */
SEC("fmod_ret/security_file_open")
int lsm_refuse_open(void *hook)
{
    struct task_state *task_state = current_task_state();
    __u64 file = argument(hook, 0);
    if (!task_state || !refuses_reads(task_state) || is_beneath_overlay((void *)file))
        return 0;
    if (file_note_open(task_state, file))
        return -EPERM;
    return 0;
}

/* This comes before the open has truncated the file. Every open on the host runs it. */
SEC("fmod_ret/security_file_open")
int lsm_protect_open(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    __u64 file = argument(hook, 0);
    if (!open_may_change(task_state, (void *)file) || !protects_files(task_state) ||
        is_beneath_overlay((void *)file))
        return 0;
    return protect_enforce(protect_judge_open(task_state, file, BEFORE_CHANGE));
}

/* The folder and the entry that are a hook's arguments from `index` on. */
static __always_inline struct change entry_argument(void *hook, __u32 index, __u8 kind)
{
    return change_of_entry(argument(hook, index), argument(hook, index + 1), kind);
}

SEC("fmod_ret/security_path_mknod")
int lsm_protect_create(void *hook)
{
    struct change change = entry_argument(hook, 0, CHANGE_CREATE);
    change.timing = BEFORE_LOOK_UP;
    return protect_entry(current_task_state(), change);
}

SEC("fmod_ret/security_path_mkdir")
int lsm_protect_mkdir(void *hook)
{
    return protect_entry(current_task_state(), entry_argument(hook, 0, CHANGE_MAKE_FOLDER));
}

SEC("fmod_ret/security_path_symlink")
int lsm_protect_symlink(void *hook)
{
    return protect_entry(current_task_state(), entry_argument(hook, 0, CHANGE_CREATE));
}

/* Both names of a hard link are on one mount. */
SEC("fmod_ret/security_path_link")
int lsm_protect_link(void *hook)
{
    struct change old = change_of_entry(argument(hook, 1), argument(hook, 0), CHANGE_LINK);
    return protect_link(current_task_state(), old, entry_argument(hook, 1, CHANGE_CREATE));
}

/* Before Linux 6.2 this also sees ftruncate() and O_TRUNC, whose open has been judged already. */
SEC("fmod_ret/security_path_truncate")
int lsm_protect_truncate(void *hook)
{
    struct task_state *task_state = current_task_state();
    struct syscall call;
    if (!task_state || !syscall_read_current(&call, CHANGES))
        return 0;
    __u64 path = argument(hook, 0);
    __u64 dentry = (__u64)LOAD(((struct path *)path)->dentry);
    return protect_entry(task_state, change_of_entry(path, dentry, CHANGE_TRUNCATE));
}

static __always_inline void add_entry(struct event_buffer *buffer, __u32 which, void *hook)
{
    const struct path *folder = (void *)argument(hook, 2 * which);
    buffer_walk(buffer, which, (__u64)LOAD(folder->mnt), argument(hook, 2 * which + 1));
}

/* These hooks run before the permission check, so only a refusal's outcome is known. */
static __always_inline int before_entry_change(void *hook, __u8 kind)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    int refusal = kind == RECORD_RENAME
                      ? protect_rename(task_state, entry_argument(hook, 0, CHANGE_MOVE),
                                       entry_argument(hook, 2, CHANGE_CREATE))
                      : protect_entry(task_state, entry_argument(hook, 0, CHANGE_REMOVE));
    struct event_buffer *buffer = buffer_begin(task_state, kind);
    if (!buffer)
        return refusal;
    struct dentry *dentry = (void *)argument(hook, 1);
    buffer->record.outcome = refusal ? RECORD_DENIED : RECORD_ATTEMPTED;
    describe_inode(&buffer->record.file, LOAD(dentry->d_inode));
    add_entry(buffer, 0, hook);
    if (kind == RECORD_RENAME)
        add_entry(buffer, 1, hook);
    buffer_send(buffer, task_state, buffer->maybe_secret ? IMPORTANT : ROUTINE);
    return refusal;
}

SEC("fmod_ret/security_path_unlink")
int lsm_unlink(void *hook)
{
    return before_entry_change(hook, RECORD_UNLINK);
}

SEC("fmod_ret/security_path_rmdir")
int lsm_rmdir(void *hook)
{
    return before_entry_change(hook, RECORD_RMDIR);
}

SEC("fmod_ret/security_path_rename")
int lsm_rename(void *hook)
{
    return before_entry_change(hook, RECORD_RENAME);
}

/* The flow of secrets: writes before they happen, and reads of pipes, terminals and sockets after.
 */

static __always_inline int before_write(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    burst_count_call(task_state);
    flow_write(task_state, argument(hook, 0));
    return 0;
}

static __always_inline int before_ring_write(void *hook)
{
    struct task_state *task_state = current_if_tree_tainted();
    if (task_state)
        flow_write(task_state, (__u64)LOAD(((struct io_kiocb *)argument(hook, 0))->file));
    return 0;
}

/*
 * Reads the system call that led to a send. Its data may name the host, and for a splice it tells
 * which file the data came from.
 */
__noinline int look_behind_send(struct task_state *task_state)
{
    struct syscall call;
    if (!task_state || !syscall_read_current(&call, WRITES | COPIES))
        return 0;
    task_state->last_written = call.arguments[0];
    if ((call.groups & WRITES) && task_state->networked)
        sniff_send(task_state, &call);
    if (call.groups & COPIES)
        flow_read(task_state, copied_file(&call));
    return 0;
}

static __always_inline int before_socket_write(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    __u64 file = (__u64)LOAD(((struct socket *)argument(hook, 0))->file);
    look_behind_send(task_state);
    flow_write(task_state, file);
    guard_write(task_state, file);
    return 0;
}

static __always_inline int after_pipe_read(void *hook)
{
    struct task_state *task_state = current_if_tree_tainted();
    if (task_state && (int)result_of(hook) > 0)
        flow_read(task_state, (__u64)LOAD(((struct kiocb *)argument(hook, 0))->ki_filp));
    return 0;
}

static __always_inline int after_socket_read(void *hook)
{
    struct task_state *task_state = current_if_tree_tainted();
    if (task_state && (int)result_of(hook) > 0)
        flow_read(task_state, (__u64)LOAD(((struct socket *)argument(hook, 0))->file));
    return 0;
}

static __always_inline int around_copy(void *hook, __u32 place_of_output)
{
    struct task_state *task_state = current_task_state();
    if (task_state)
        flow_copy(task_state, argument(hook, 0), argument(hook, place_of_output));
    return 0;
}

static __always_inline int around_splice(void *hook)
{
    return around_copy(hook, 2);
}

static __always_inline int around_tee(void *hook)
{
    return around_copy(hook, 1);
}

HOOK("fentry/vfs_write", write, before_write)
HOOK("fentry/vfs_writev", writev, before_write)
HOOK("fentry/io_write", ring_write_if_present, before_ring_write)
HOOK("fentry/security_socket_sendmsg", socket_write, before_socket_write)
HOOK("fexit/pipe_read|anon_pipe_read", pipe_read, after_pipe_read)
HOOK("fexit/fifo_pipe_read", fifo_read_if_present, after_pipe_read)
HOOK("fexit/tty_read", terminal_read_if_present, after_pipe_read)
HOOK("fexit/unix_stream_recvmsg", stream_read, after_socket_read)
HOOK("fexit/unix_dgram_recvmsg", datagram_read, after_socket_read)
HOOK("fexit/unix_seqpacket_recvmsg", packet_read, after_socket_read)
HOOK("fentry/do_splice", splice, around_splice)
HOOK("fexit/do_splice", spliced, around_splice)
HOOK("fentry/do_tee", tee, around_tee)
HOOK("fexit/do_tee", teed, around_tee)
HOOK("fentry/vfs_copy_file_range", copy_range, around_splice)
HOOK("fentry/vfs_clone_file_range", clone_range, around_splice)

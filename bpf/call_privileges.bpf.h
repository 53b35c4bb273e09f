/* Calls that reach other processes, other namespaces or the kernel itself. */
#pragma once

#include "guard.bpf.h"
#include "syscalls.bpf.h"

#define PTRACE_ATTACH 16
#define PTRACE_SEIZE 0x4206
#define SEND_SIG_PRIV ((void *)1)
#define AF_PACKET 17
#define SOCK_RAW 3

static __always_inline struct task_struct *latest_tracee(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct list_head *first = BPF_CORE_READ(task, ptraced.next);
    if (BPF_CORE_READ(first, next) == first)
        return NULL;
    return (void *)first - bpf_core_field_offset(struct task_struct, ptrace_entry);
}

/*
 * Records a target that the call names by its pid. If the caller is in the sensor's pid namespace,
 * the correlator must look up whether that pid is in the run. In a namespace of the tree's own,
 * every pid belongs to the tree.
 */
static __always_inline void name_pid(struct record *record, const struct task_state *task_state,
                                     __u64 pid)
{
    record->reach.target = pid;
    if (own_pid(bpf_get_current_task_btf()) == task_state->pid)
        record->flags |= RECORD_TARGET_RUN_UNKNOWN;
}

static __always_inline struct task_struct *task_of_pidfd(int fd)
{
    struct file *file = current_file(fd);
    struct inode *inode = LOAD(file->f_inode);
    /* Pidfds have had a file system of their own since Linux 6.9. */
    bool is_pidfs = BPF_CORE_READ(inode, i_sb, s_magic) == PID_FS_MAGIC;
    return task_of_pid(is_pidfs ? LOAD(inode->i_private) : LOAD(file->private_data));
}

static __always_inline bool loads_or_grabs_bpf(__u32 command)
{
    return command == BPF_PROG_LOAD || command == BPF_MAP_GET_FD_BY_ID ||
           command == BPF_LINK_GET_FD_BY_ID;
}

/* Returns false if the call is not to be recorded. */
static __always_inline bool describe_privileged_call(const struct task_state *task_state,
                                                     const struct syscall *call,
                                                     struct record *record)
{
    const __u64 *given = call->arguments;
    switch (call->call) {
    case CALL_PTRACE:
        record->kind = RECORD_PTRACE;
        if (call->result < 0)
            name_pid(record, task_state, given[1]);
        else
            record->reach.target = name_task(record, task_state, latest_tracee());
        return given[0] == PTRACE_ATTACH || given[0] == PTRACE_SEIZE;
    case CALL_PROCESS_VM:
        record->kind = RECORD_PROCESS_VM;
        name_pid(record, task_state, given[0]);
        return !latest_tracee();
    case CALL_PIDFD_GETFD:
        record->kind = RECORD_PIDFD_GETFD;
        record->reach.target = name_task(record, task_state, task_of_pidfd(given[0]));
        return true;
    case CALL_KILL: /* a signal that is delivered has a hook of its own */
        record->kind = RECORD_SIGNAL;
        record->reach.signal = given[1];
        name_pid(record, task_state, given[0]);
        return call->result < 0 && (int)given[0] > 0 && record->reach.signal;
    case CALL_FSOPEN:
        record->kind = RECORD_MOUNT;
        return true;
    case CALL_SETNS:
    case CALL_UNSHARE:
        record->kind = call->call == CALL_SETNS ? RECORD_SETNS : RECORD_UNSHARE;
        record->namespaces.flags = call->call == CALL_SETNS ? given[1] : given[0];
        return true;
    case CALL_SETUID:
        record->kind = RECORD_CREDENTIALS;
        record->credentials.uid = current_user();
        return record->credentials.uid != task_state->user;
    case CALL_BPF:
        record->kind = RECORD_BPF;
        record->bpf.command = given[0];
        return loads_or_grabs_bpf(given[0]);
    case CALL_SOCKET:
        record->kind = RECORD_RAW_SOCKET;
        record->raw_socket.family = given[0];
        return (__u32)given[0] == AF_PACKET ||
               ((given[1] & 15) == SOCK_RAW &&
                ((__u32)given[0] == AF_INET || (__u32)given[0] == AF_INET6));
    default:
        record->kind = call->call == CALL_MODULE ? RECORD_MODULE : RECORD_IO_URING;
        return true;
    }
}

__noinline int record_privileged_call(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call)
        return 0;
    struct record record;
    record_init(&record, task_state, 0);
    record.outcome = outcome_of(call->result);
    /* A module that is refused for its content was still an attempt to load one. */
    bool failed = record.outcome == RECORD_ATTEMPTED && call->call != CALL_MODULE;
    if (failed || !describe_privileged_call(task_state, call, &record))
        return 0;
    if (record.kind == RECORD_CREDENTIALS)
        task_state->user = record.credentials.uid;
    dedup_note(task_state, &record, record.kind == RECORD_CREDENTIALS ? record.time : 0);
    return 0;
}

static __always_inline int note_privileged_call(struct task_state *task_state,
                                                const struct syscall *call)
{
    __u32 family = call->arguments[0];
    if (call->call == CALL_SOCKET && (family == AF_INET || family == AF_INET6))
        guard_note_socket(task_state);
    return record_privileged_call(task_state, call);
}

/*
 * Tells a signal that this task sends from a timer's, which fires in an interrupt on top of any
 * task. The signal's code can't tell, as a sender can forge it. But only a sender has the signal's
 * details on its own kernel stack.
 */
static __always_inline bool is_on_own_stack(__u64 address)
{
    const __u64 stack_bytes_max = 1 << 16;
    struct task_struct *task = bpf_get_current_task_btf();
    return address - (__u64)BPF_CORE_READ(task, stack) < stack_bytes_max;
}

SEC("tp_btf/signal_generate")
int privileges_signal(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    struct kernel_siginfo *details =
        task_state ? (void *)hook_argument(arguments, 1) : SEND_SIG_PRIV;
    /* The kernel's own signals are marked so, or have a positive code. */
    if (details == SEND_SIG_PRIV || (details && BPF_CORE_READ(details, si_code) > 0))
        return 0;
    if (details && !is_on_own_stack((__u64)details))
        return 0;

    struct record record;
    record_init(&record, task_state, RECORD_SIGNAL);
    record.reach.signal = arguments[0];
    record.reach.target = name_task(&record, task_state, (void *)hook_argument(arguments, 2));
    /*
     * A signal to the sender's own process group is not reported. It also reaches whoever started
     * the tree, but is not aimed at them.
     */
    struct task_struct *task = bpf_get_current_task_btf();
    struct task_struct *target = (void *)hook_argument(arguments, 2);
    struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
    bool to_group =
        (int)first_argument(regs) <= 0 && BPF_CORE_READ(task, signal, pids[PIDTYPE_PGID]) ==
                                              BPF_CORE_READ(target, signal, pids[PIDTYPE_PGID]);
    if ((record.flags & RECORD_OUTSIDE) && !to_group &&
        !(BPF_CORE_READ(target, flags) & PF_EXITING))
        dedup_note(task_state, &record, 0);
    return 0;
}

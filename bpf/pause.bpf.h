/* Stopping the current process until the sensor has answered a question about it. */
#pragma once

#include "command.h"
#include "task_state.bpf.h"

#define SIGINT 2
#define SIGKILL 9
#define SIGSTOP 19
#define SIG_IGN ((void *)1)

/* Until this time the sensor is known to answer; CLOCK_MONOTONIC, ns. Its worker renews it. */
__u64 answers_until;

/* The stopped processes, by pid. The sensor uses it to leave none stopped for good. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, struct pause);
} paused SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, COMMAND_HINTS_MAX);
    __type(key, struct command_hint);
    __type(value, __u32); /* enum command_trait */
} command_hints SEC(".maps");

static __always_inline __u32 command_look_up(struct command_hint *hint)
{
    hint->prefix_bits = 8 * (sizeof *hint - sizeof hint->prefix_bits);
    __u32 *traits = bpf_map_lookup_elem(&command_hints, hint);
    return traits ? *traits : 0;
}

/* The traits of the program whose name is at that address in the kernel. */
static __always_inline __u32 traits_of_name(const void *name)
{
    struct command_hint hint = {};
    bpf_probe_read_kernel_str(hint.name, sizeof hint.name, name);
    return command_look_up(&hint);
}

/*
 * Whether stopping this process would disturb its parent. A shell with job control would report it
 * as suspended, a debugger would show the signal, sudo would stop itself, and of an unwatched
 * parent at a terminal nothing is known.
 */
__noinline int parent_would_notice_stop(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct task_struct *parent = BPF_CORE_READ(task, real_parent);
    __u32 traits = traits_of_name(BPF_CORE_READ(parent, mm, exe_file, f_path.dentry, d_name.name));
    if ((traits & COMMAND_NOTICES_STOPS) || BPF_CORE_READ(task, ptrace))
        return true;

    struct signal_struct *own = BPF_CORE_READ(task, signal);
    struct signal_struct *parents = BPF_CORE_READ(parent, signal);
    void *terminal = BPF_CORE_READ(own, tty);
    bool is_job =
        BPF_CORE_READ(own, pids[PIDTYPE_PGID]) != BPF_CORE_READ(parents, pids[PIDTYPE_PGID]) &&
        BPF_CORE_READ(own, pids[PIDTYPE_SID]) == BPF_CORE_READ(parents, pids[PIDTYPE_SID]);
    if (is_job && (terminal || (traits & COMMAND_IS_SHELL)) &&
        terminal == BPF_CORE_READ(parents, tty))
        return true;
    return terminal && !task_state_of(BPF_CORE_READ(parent, tgid));
}

/*
 * The kernel hangs up on a process group that loses its leader while a member is stopped, unless
 * the group is a session of its own. That can happen only to a job that its shell does not wait
 * for, and a shell has such a job ignore SIGINT.
 */
__noinline int stop_may_hang_up_group(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct pid *group = BPF_CORE_READ(task, signal, pids[PIDTYPE_PGID]);
    struct task_struct *leader = task_of_pid(group);
    if (!leader || group == BPF_CORE_READ(task, signal, pids[PIDTYPE_SID]) ||
        BPF_CORE_READ(task, sighand, action[SIGINT - 1].sa.sa_handler) != SIG_IGN)
        return false;

    /* A harness, or whatever started it, outlives its calls. An exiting leader has no task state.
     */
    struct task_state *leaders = task_state_of(BPF_CORE_READ(leader, tgid));
    return leaders ? !leaders->exempt : !BPF_CORE_READ(leader, signal, live.counter);
}

static __always_inline bool may_pause(void)
{
    return !parent_would_notice_stop() && !stop_may_hang_up_group();
}

/* The process stops when it next leaves the kernel. Returns false if it won't. */
static __always_inline bool pause_current(const struct task_state *task_state, bool is_command)
{
    __u32 pid = task_state->pid;
    struct pause pause = {bpf_ktime_get_ns(), is_command};
    if (bpf_map_update_elem(&paused, &pid, &pause, BPF_ANY))
        return false;
    if (!bpf_send_signal(SIGSTOP))
        return true;
    bpf_map_delete_elem(&paused, &pid);
    return false;
}

/* For a process whose question was lost. The sensor then need not wait for an answer to it. */
static __always_inline void pause_make_overdue(const struct task_state *task_state)
{
    __u32 pid = task_state->pid;
    struct pause *pause = bpf_map_lookup_elem(&paused, &pid);
    if (pause)
        pause->since = 0;
}

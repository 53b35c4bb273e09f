/* Noticing a process that makes system calls far faster than work needs. */
#pragma once

#include "record.bpf.h"

#define CALLS_A_SAMPLE 1024
#define BURST_NS 2000000000ULL

/* The calls within BURST_NS that make a burst. */
__u32 burst_calls;

static __always_inline void burst_report(const struct task_state *task_state, __u32 calls)
{
    struct record record;
    record_init(&record, task_state, RECORD_BURST);
    record.burst.calls = calls;
    record_send(&record, task_state, ROUTINE);
}

/* Counts CALLS_A_SAMPLE calls. A program is reported once. */
__noinline int burst_add_sample(struct task_state *task_state)
{
    if (!task_state || task_state->calls >= burst_calls)
        return 0;
    __u64 now = bpf_ktime_get_boot_ns();
    if (now - task_state->calls_since > BURST_NS) {
        task_state->calls_since = now;
        task_state->calls = 0;
    }
    task_state->calls += CALLS_A_SAMPLE;
    if (task_state->calls >= burst_calls)
        burst_report(task_state, task_state->calls);
    return 0;
}

/* For the lsm back end, which sees only some calls. */
static __always_inline void burst_count_call(struct task_state *task_state)
{
    if (++task_state->hooked_calls % CALLS_A_SAMPLE == 0)
        burst_add_sample(task_state);
}

/* The lsm back end sees no plain read, so at a process's exit it checks the kernel's own count. */
static __always_inline void burst_check_life(const struct task_state *task_state,
                                             struct task_struct *task)
{
    if (!bpf_core_field_exists(task->ioac.syscr) || task_state->calls >= burst_calls)
        return;
    __u64 calls = task->ioac.syscr + task->ioac.syscw;
    __u64 spans = (bpf_ktime_get_boot_ns() - task->start_boottime) / BURST_NS + 1;
    if (calls / spans >= burst_calls)
        burst_report(task_state, calls / spans);
}

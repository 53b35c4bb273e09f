/*
 * The tracepoint back end, for kernels that refuse function hooks: it looks at system calls as they
 * start and return. Wherever there is a descriptor it is trusted, and the caller's memory is not.
 * Programs whose names start with tracepoint_ belong to it.
 */
#pragma once

#include "burst.bpf.h"
#include "call_privileges.bpf.h"
#include "call_transfers.bpf.h"
#include "protect_tracepoint.bpf.h"
#include "sniff.bpf.h"

#define CPUS_MAX 512

/* A cache line for each CPU. */
__u32 calls_on_cpu[CPUS_MAX][16];

/* Counts calls towards a burst by sampling, since looking up each caller would cost too much. */
static __always_inline void sample_call(void)
{
    if (++calls_on_cpu[bpf_get_smp_processor_id() & (CPUS_MAX - 1)][0] % CALLS_A_SAMPLE == 0)
        burst_add_sample(current_task_state());
}

/* A reader can wake and act before the writer's call returns, so a write is noted on entry. */
SEC("tp_btf/sys_enter")
int tracepoint_enter(__u64 *arguments)
{
    const struct pt_regs *regs = (void *)arguments[0];
    const struct call_kind *kind = call_kind_of(regs, arguments[1], WRITES | COPIES);
    struct task_state *task_state = kind ? current_task_state() : NULL;
    if (!task_state)
        return 0;
    if (!task_state->networked && !tree_of(task_state)->tainted && !(kind->groups & COPIES) &&
        !guard_must_ask(task_state))
        return 0;

    struct syscall call;
    syscall_read(&call, regs, kind);
    task_state->last_written = call.arguments[0];
    if ((call.groups & WRITES) && task_state->networked)
        sniff_send(task_state, &call);
    if ((call.groups & WRITES) &&
        (task_state->taint || guard_must_ask(task_state) || guard_judges_peers(task_state))) {
        __u64 file = file_at(call.arguments[0]);
        flow_write(task_state, file);
        guard_write(task_state, file);
    }
    if (call.groups & COPIES)
        note_copy(task_state, &call);
    return 0;
}

/* The groups of calls that can matter when they return `result`. */
static __always_inline __u8 groups_that_matter(long result)
{
    const __u8 always = CONNECTS | PRIVILEGED;
    if (result < 0)
        return outcome_of(result) == RECORD_DENIED ? always | OPENS | CHANGES : always;
    if (result == 0)
        return always | OPENS | CHANGES | MAKES_FOLDER;
    return always | OPENS | CHANGES | WRITES | COPIES |
           (taints_made || anyone_resolving ? READS : 0);
}

static __always_inline void after_call(struct task_state *task_state, const struct syscall *call)
{
    if (call->groups & PRIVILEGED)
        note_privileged_call(task_state, call);
    else if (call->groups & (OPENS | CHANGES))
        note_file_call(task_state, call);
    else if (call->groups & CONNECTS)
        note_socket_call(task_state, call);
    if (call->result == 0 && (call->groups & (CHANGES | MAKES_FOLDER)))
        protect_after_call(task_state, call);
    if (call->result <= 0)
        return;

    if ((call->groups & READS) && task_state->resolving)
        sniff_answer(task_state, call);
    if (call->groups & READS)
        flow_read(task_state, file_at(call->arguments[0]));
    if (call->groups & COPIES)
        note_copy(task_state, call);
    if (call->groups & (WRITES | COPIES))
        note_socket_call(task_state, call);
}

SEC("tp_btf/sys_exit")
int tracepoint_exit(__u64 *arguments)
{
    const struct pt_regs *regs = (void *)arguments[0];
    long result = (long)arguments[1];
    sample_call();
    end_finished_rewrite();
    const struct call_kind *kind =
        call_kind_of(regs, syscall_number(regs), groups_that_matter(result));
    struct task_state *task_state = kind ? current_task_state() : NULL;
    if (!task_state)
        return 0;

    /* The two commonest calls need none of their other arguments. */
    if (kind->groups == OPENS && result >= 0) {
        __u64 file = file_at(result);
        file_note_open(task_state, file);
        protect_after_open(task_state, file, result);
        return 0;
    }
    if (kind->groups == READS && !task_state->resolving) {
        flow_read(task_state, file_at(first_argument(regs)));
        return 0;
    }

    struct syscall call;
    syscall_read(&call, regs, kind);
    call.result = result;
    after_call(task_state, &call);
    if ((call.groups & OPENS) && result >= 0)
        file_note_open(task_state, file_at(result));
    return 0;
}

/*
 * System calls, as they start and return. This is all of the tracepoint back end, for kernels that
 * refuse LSM programs. The lsm back end leaves to it the rare calls and those that are refused.
 * Wherever there is a descriptor it is trusted, and the caller's memory is not.
 */
#pragma once

#include "call_files.bpf.h"
#include "call_privileges.bpf.h"
#include "call_sockets.bpf.h"

#define CPUS_MAX 512
#define CALLS_A_SAMPLE 1024
#define BURST_NS 2000000000ULL

/* A cache line for each CPU. */
__u32 calls_on_cpu[CPUS_MAX][16];

/* The calls within BURST_NS that make a burst. */
__u32 burst_calls;

/* Looking up every caller on the host would cost too much, so one call stands for many. */
static __always_inline void sample_call(void)
{
    if (++calls_on_cpu[bpf_get_smp_processor_id() & (CPUS_MAX - 1)][0] % CALLS_A_SAMPLE)
        return;
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return;
    __u64 now = bpf_ktime_get_boot_ns();
    if (now - task_state->calls_since > BURST_NS && task_state->calls < burst_calls) {
        task_state->calls_since = now;
        task_state->calls = 0;
    }
    if (task_state->calls >= burst_calls || (task_state->calls += CALLS_A_SAMPLE) < burst_calls)
        return;
    struct record record;
    record_init(&record, task_state, RECORD_BURST);
    record.number = task_state->calls;
    record_send(&record, task_state, ROUTINE);
}

/* A reader can wake and act before the writer's call returns, so a write is noted on entry. */
SEC("tp_btf/sys_enter")
int calls_enter(__u64 *arguments)
{
    enum call which = call_of(arguments[1]);
    struct task_state *task_state = which >= CALL_SOCKETCALL ? current_task_state() : NULL;
    if (!task_state || !(task_state->taint || task_state->networked))
        return 0;
    struct syscall call;
    syscall_read(&call, (void *)arguments[0], which);
    if (call.call < CALL_WRITE)
        return 0;
    if (task_state->networked && call.call < CALL_WRITE_OTHER)
        sniff_send(task_state, &call);
    if (task_state->taint && !with_lsm)
        flow_note(task_state, written_file(&call), true);
    return 0;
}

static __always_inline void after_transfer(struct task_state *task_state,
                                           const struct syscall *call)
{
    bool reads = call->call <= CALL_READ_OTHER;
    if (call->call <= CALL_RECVMSG && task_state->resolving)
        sniff_answer(task_state, call);
    if (with_lsm)
        return;
    if (tree_of(task_state)->tainted && (reads || call->call >= CALL_SENDFILE)) {
        flow_note(task_state, file_at(call->arguments[call->call == CALL_SENDFILE]), false);
        if (!reads && task_state->taint)
            flow_note(task_state, written_file(call), true);
    }
    if (!reads)
        note_socket_call(task_state, call);
}

SEC("tp_btf/sys_exit")
int calls_exit(__u64 *arguments)
{
    struct pt_regs *regs = (void *)arguments[0];
    long result = (long)arguments[1];
    sample_call();
    enum call which = call_of(regs->orig_ax);
    bool opens = which <= CALL_OPEN_OTHER;
    bool reads = !opens && which <= CALL_READ_OTHER;
    if (which == CALL_IGNORED || (reads && (result <= 0 || !(taints_made || anyone_resolving))) ||
        (opens && (result < 0 ? outcome_of(result) != RECORD_DENIED : with_lsm)))
        return 0;
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    if (opens && result >= 0) {
        file_note_open(task_state, file_at(result));
        return 0;
    }

    struct syscall call;
    syscall_read(&call, regs, which);
    call.result = result;
    if (call.call >= CALL_WRITE || (call.call >= CALL_READ && call.call <= CALL_READ_OTHER)) {
        if (result > 0)
            after_transfer(task_state, &call);
    } else if (call.call >= CALL_LISTEN) {
        if (call.call != CALL_CONNECT || !with_lsm || result == -EACCES)
            note_socket_call(task_state, &call);
    } else if (call.call >= CALL_FSOPEN) {
        note_privileged_call(task_state, &call);
    } else if (call.call != CALL_IGNORED) {
        note_file_call(task_state, &call);
    }
    return 0;
}

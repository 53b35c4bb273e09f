/* io_uring does the work of system calls without making them. */
#pragma once

#include "call_files.bpf.h"

#define OPERATION(number) (1ULL << (number))
#define OPERATIONS_OPENING (OPERATION(18) | OPERATION(28))
#define OPERATIONS_LINKING (OPERATION(38) | OPERATION(39))
/* Receiving, reading, writing and splicing, which matter once a secret is about. */
#define OPERATIONS_MOVING                                                                          \
    (OPERATION(1) | OPERATION(2) | OPERATION(4) | OPERATION(5) | OPERATION(10) | OPERATION(22) |   \
     OPERATION(23) | OPERATION(27) | OPERATION(30) | OPERATION(33))
/* Sending, connecting, renaming and unlinking. */
#define OPERATIONS_ACTING                                                                          \
    (OPERATION(9) | OPERATION(16) | OPERATION(26) | OPERATION(35) | OPERATION(36) |                \
     OPERATION(47) | OPERATION(48))

/* Records each kind of request that the back end may not follow, so that the report can say so. */
static __always_inline int before_request(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    __u8 operation = BPF_CORE_READ((struct io_kiocb *)hook_argument(arguments, 0), opcode);
    __u64 unseen = OPERATIONS_LINKING;
    if (!with_lsm)
        unseen |= OPERATIONS_OPENING | OPERATIONS_ACTING |
                  (tree_of(task_state)->tainted ? OPERATIONS_MOVING : 0);
    if (operation >= 64 || !(unseen & OPERATION(operation)))
        return 0;
    if (containing && (OPERATIONS_OPENING & OPERATION(operation)))
        sealed = 1;
    struct record record;
    record_init(&record, task_state, RECORD_IO_URING);
    record.number = operation;
    dedup_note(task_state, &record, 0);
    return 0;
}

SEC("tp_btf/io_uring_submit_req")
int io_uring_request_if_present(__u64 *arguments)
{
    return before_request(arguments);
}

/* Its name before 6.3. */
SEC("tp_btf/io_uring_submit_sqe")
int io_uring_entry_if_present(__u64 *arguments)
{
    return before_request(arguments);
}

/* Catches the usual open. One that asks for no completion or no descriptor gets past. */
SEC("tp_btf/io_uring_complete")
int tracepoint_io_uring_open_if_present(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    struct io_kiocb *request = task_state ? (void *)hook_argument(arguments, 1) : NULL;
    if (!request)
        return 0;
    __u8 operation = BPF_CORE_READ(request, opcode);
    int result = BPF_CORE_READ(request, cqe.res);
    if (operation < 64 && (OPERATIONS_OPENING & OPERATION(operation)) && result > 0)
        file_note_open(task_state, file_at(result));
    return 0;
}

/* io_uring does the work of system calls without making them. */
#pragma once

#include "call_files.bpf.h"

/* Operations, by what it takes to follow them. One that is newer than the table is UNFOLLOWED. */
enum operation_class {
    UNFOLLOWED,
    HARMLESS, /* of no interest to the sensor */
    MOVING,   /* reads or writes, which matters once a secret is about; lsm follows these */
    ACTING,   /* connects, sends or changes a file; lsm follows these */
    OPENING,  /* opens a file; lsm follows these */
};

/* By IORING_OP_ number. */
static const __u8 operation_classes[256] = {
    [0] = HARMLESS,           /* NOP */
    [1 ... 2] = MOVING,       /* READV, WRITEV */
    [3] = HARMLESS,           /* FSYNC */
    [4 ... 5] = MOVING,       /* READ_FIXED, WRITE_FIXED */
    [6 ... 8] = HARMLESS,     /* POLL_ADD, POLL_REMOVE, SYNC_FILE_RANGE */
    [9] = ACTING,             /* SENDMSG */
    [10] = MOVING,            /* RECVMSG */
    [11 ... 12] = HARMLESS,   /* TIMEOUT, TIMEOUT_REMOVE */
    [13] = ACTING,            /* ACCEPT */
    [14 ... 15] = HARMLESS,   /* ASYNC_CANCEL, LINK_TIMEOUT */
    [16] = ACTING,            /* CONNECT */
    [17] = HARMLESS,          /* FALLOCATE */
    [18] = OPENING,           /* OPENAT */
    [19 ... 21] = HARMLESS,   /* CLOSE, FILES_UPDATE, STATX */
    [22 ... 23] = MOVING,     /* READ, WRITE */
    [24 ... 25] = HARMLESS,   /* FADVISE, MADVISE */
    [26] = ACTING,            /* SEND */
    [27] = MOVING,            /* RECV */
    [28] = OPENING,           /* OPENAT2 */
    [29] = HARMLESS,          /* EPOLL_CTL */
    [30] = MOVING,            /* SPLICE */
    [31 ... 32] = HARMLESS,   /* PROVIDE_BUFFERS, REMOVE_BUFFERS */
    [33] = MOVING,            /* TEE */
    [34] = HARMLESS,          /* SHUTDOWN */
    [35 ... 36] = ACTING,     /* RENAMEAT, UNLINKAT */
    [37] = HARMLESS,          /* MKDIRAT */
    [38 ... 39] = UNFOLLOWED, /* SYMLINKAT, LINKAT */
    [40 ... 44] = HARMLESS,   /* MSG_RING, and four for extended attributes */
    [45] = ACTING,            /* SOCKET */
    [46] = MOVING,            /* URING_CMD */
    [47 ... 48] = ACTING,     /* SEND_ZC, SENDMSG_ZC */
    [49] = MOVING,            /* READ_MULTISHOT */
    [50 ... 56] = HARMLESS,   /* WAITID, three for futexes, FIXED_FD_INSTALL, FTRUNCATE, BIND */
    [57] = ACTING,            /* LISTEN */
    [58] = MOVING,            /* RECV_ZC */
    [59] = HARMLESS,          /* EPOLL_WAIT */
    [60 ... 61] = MOVING,     /* READV_FIXED, WRITEV_FIXED */
    [62 ... 63] = HARMLESS,   /* PIPE, NOP128 */
    [64] = MOVING,            /* URING_CMD128 */
};

static __always_inline bool is_followed(const struct task_state *task_state, __u8 class)
{
    if (class == UNFOLLOWED)
        return false;
    return class == HARMLESS || with_lsm || (class == MOVING && !tree_of(task_state)->tainted);
}

/* Records each kind of request that the back end does not follow, so that the report can say so. */
static __always_inline int before_request(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    __u8 operation = BPF_CORE_READ((struct io_kiocb *)hook_argument(arguments, 0), opcode);
    if (is_followed(task_state, operation_classes[operation]))
        return 0;
    struct record record;
    record_init(&record, task_state, RECORD_IO_URING);
    record.io_uring.operation = operation;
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

/*
 * Records an open when it completes. A request that asks for no completion event, or for no
 * ordinary descriptor, is missed.
 */
SEC("tp_btf/io_uring_complete")
int tracepoint_io_uring_open_if_present(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    struct io_kiocb *request = task_state ? (void *)hook_argument(arguments, 1) : NULL;
    if (!request)
        return 0;
    __u8 operation = BPF_CORE_READ(request, opcode);
    int result = BPF_CORE_READ(request, cqe.res);
    if (operation_classes[operation] == OPENING && result > 0)
        file_note_open(task_state, file_at(result));
    return 0;
}

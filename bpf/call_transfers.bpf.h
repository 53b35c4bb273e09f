/* System calls that move data between descriptors, or that stand for several reads and writes. */
#pragma once

#include "call_sockets.bpf.h"

#define AIO_REQUESTS_MAX 65536

enum { IOCB_CMD_PREAD = 0, IOCB_CMD_PWRITE = 1, IOCB_CMD_PREADV = 7, IOCB_CMD_PWRITEV = 8 };

/* The middle of a `struct iocb`, from this offset on. */
#define AIO_REQUEST_OFFSET 16
struct aio_request {
    __u16 operation;
    __u16 priority;
    __u32 fd;
    __u64 buffer;
    __u64 size; /* or the number of buffers */
};

struct aio_batch {
    struct task_state *task_state;
    __u64 requests;
    __u32 word;
    __u32 reports_sends;
};

/* Only the caller learns how a request ended, so a send counts as whole. */
__noinline int note_aio_send(struct task_state *task_state, __u64 file, __u64 size)
{
    struct socket_call send = {(__u64)sock_of((void *)file), size, .kind = RECORD_SEND};
    return send.sock ? network_note_send(task_state, &send) : 0;
}

static long note_aio_request(__u32 index, struct aio_batch *batch)
{
    __u64 address = user_word(batch->word, batch->requests + (__u64)index * batch->word);
    struct aio_request request;
    if (bpf_probe_read_user(&request, sizeof request, (void *)address + AIO_REQUEST_OFFSET))
        return 1;

    __u64 file = file_at(request.fd);
    if (request.operation == IOCB_CMD_PREAD || request.operation == IOCB_CMD_PREADV)
        flow_read(batch->task_state, file);
    if (request.operation != IOCB_CMD_PWRITE && request.operation != IOCB_CMD_PWRITEV)
        return 0;

    flow_write(batch->task_state, file);
    guard_write(batch->task_state, file);
    if (request.operation == IOCB_CMD_PWRITEV)
        request.size = user_word(batch->word, request.buffer + batch->word) ?: 1;
    if (batch->reports_sends)
        note_aio_send(batch->task_state, file, request.size);
    return 0;
}

static __always_inline void note_aio(struct task_state *task_state, const struct syscall *call)
{
    bool has_returned = call->result > 0;
    __u32 count = has_returned ? call->result : call->arguments[1];
    struct aio_batch batch = {task_state, call->arguments[2], call->word,
                              has_returned && !with_lsm};
    bpf_loop(count < AIO_REQUESTS_MAX ? count : AIO_REQUESTS_MAX, note_aio_request, &batch, 0);
}

/* The file that a call of the group COPIES takes data from, or 0. */
static __always_inline __u64 copied_file(const struct syscall *call)
{
    if (call->call == CALL_IO_SUBMIT)
        return 0;
    __u64 file = file_at(call->call == CALL_SENDFILE ? call->arguments[1] : call->arguments[0]);
    return call->call == CALL_VMSPLICE && is_writable(file) ? 0 : file;
}

/*
 * Call this before the system call, with a `result` of 0, and again after it, because the data may
 * have arrived only while the call waited.
 */
static __always_inline void note_copy(struct task_state *task_state, const struct syscall *call)
{
    if (call->call == CALL_IO_SUBMIT) {
        note_aio(task_state, call);
        return;
    }
    __u64 written = written_file(call);
    flow_copy(task_state, copied_file(call), is_writable(written) ? written : 0);
}

/* System calls on sockets. */
#pragma once

#include "call_files.bpf.h"
#include "network.bpf.h"

#define MESSAGES_MAX 1024

static __always_inline __u64 written_file(const struct syscall *call)
{
    if (call->call == CALL_SPLICE)
        return file_at(call->arguments[2]);
    return file_at(call->call == CALL_TEE ? call->arguments[1] : call->arguments[0]);
}

static __always_inline void read_address(struct socket_call *call, __u64 address)
{
    __builtin_memset(&call->named, 0, sizeof call->named);
    /* A sockaddr_in may end at the edge of a page, where the longer read fails. */
    if (address && bpf_probe_read_user(&call->named, sizeof call->named, (void *)address))
        bpf_probe_read_user(&call->named, 8, (void *)address);
}

/* Where the call has the address that it names, or 0. */
static __always_inline __u64 named_address(const struct syscall *call)
{
    if (call->call == CALL_SENDMSG || call->call == CALL_SENDMMSG || call->call == CALL_RECVMSG)
        return user_word(call->word, call->arguments[1]);
    if (call->call == CALL_CONNECT)
        return call->arguments[1];
    return call->call == CALL_SENDTO ? call->arguments[4] : 0;
}

struct message_batch {
    struct task_state *task_state;
    struct socket_call *call;
    __u64 headers;
    __u64 word;
};

/* An mmsghdr is eight words, and the last holds the bytes sent. */
static long note_batched_message(__u32 index, struct message_batch *batch)
{
    __u64 header = batch->headers + (__u64)index * 8 * batch->word;
    __u64 address = 0;
    __u32 sent = 0;
    bpf_probe_read_user(&sent, sizeof sent, (void *)(header + 7 * batch->word));
    bpf_probe_read_user(&address, sizeof address, (void *)header);
    batch->call->result = sent ?: 1;
    read_address(batch->call, batch->word == 4 ? (__u32)address : address);
    network_note_send(batch->task_state, batch->call);
    return 0;
}

static __always_inline __u32 socket_record_kind(const struct syscall *call)
{
    switch (call->call) {
    case CALL_LISTEN:
        return RECORD_LISTEN;
    case CALL_ACCEPT:
        return RECORD_ACCEPT;
    case CALL_CONNECT:
        return RECORD_CONNECT;
    default:
        return RECORD_SEND;
    }
}

__noinline int note_socket_call(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call || call->call == CALL_IO_SUBMIT)
        return 0;
    __u64 file = call->call == CALL_ACCEPT ? file_at(call->result) : written_file(call);
    struct socket_call seen_call = {
        .sock = (__u64)sock_of((void *)file),
        .result = call->result,
        .flags = RECORD_UNVERIFIED,
        .kind = socket_record_kind(call),
    };
    if (!seen_call.sock)
        return 0;
    if (call->call == CALL_SENDMMSG) {
        struct message_batch batch = {task_state, &seen_call, call->arguments[1], call->word};
        bpf_loop(call->result < MESSAGES_MAX ? call->result : MESSAGES_MAX, note_batched_message,
                 &batch, 0);
        return 0;
    }
    read_address(&seen_call, named_address(call));
    if (call->call == CALL_CONNECT && seen_call.named.family == AF_UNIX)
        return network_note_local(task_state, seen_call.sock, call->result, call->arguments[1]);
    return network_note(task_state, &seen_call);
}

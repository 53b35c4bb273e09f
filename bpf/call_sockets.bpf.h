/*
 * System calls on sockets. The first bytes of a connection and DNS messages are passed up, where
 * the sensor takes the names from them and drops the rest.
 */
#pragma once

#include "call_files.bpf.h"
#include "network.bpf.h"

#define MESSAGES_MAX 1024
#define DNS_PORT 53
#define SAMPLES_A_CONNECTION 3 /* a proxy's greeting and request, and then TLS's hello */

__u32 anyone_resolving;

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
        return user_word(call, call->arguments[1]);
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
    if (!task_state || !call)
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
    return with_lsm && call->call == CALL_CONNECT ? 0 : network_note(task_state, &seen_call);
}

/* Sends up the start of the call's first buffer. */
static __always_inline void send_sample(struct task_state *task_state, const struct syscall *call,
                                        const struct record *about)
{
    __u64 address = call->arguments[1];
    __u64 size = call->arguments[2];
    if (call->call == CALL_SENDMSG || call->call == CALL_SENDMMSG || call->call == CALL_RECVMSG)
        address = user_word(call, address + 2 * call->word);
    if (call->call != CALL_WRITE && call->call != CALL_SENDTO && call->call != CALL_READ) {
        size = user_word(call, address + call->word);
        address = user_word(call, address);
    }
    if (call->result > 0 && (__u64)call->result < size)
        size = call->result;
    struct event_buffer *buffer = buffer_begin(task_state, about->kind);
    if (!buffer)
        return;
    buffer->record = *about;
    buffer->record.flags = task_state->taint ? RECORD_TAINTED : 0;
    asm volatile("" : "+r"(size)); /* keeps the bound below on the register that is passed */
    if (size > SAMPLE_BYTES)
        size = SAMPLE_BYTES;
    /* A name that is lost only leaves an address without one, which is no loss of an event. */
    if (!bpf_probe_read_user(buffer->text, size, (void *)address))
        ring_put(&buffer->record, sizeof buffer->record + size, ROUTINE);
    buffer_release(buffer);
}

/* A request to a proxy names its host each time, as in "GET http://". */
static __always_inline bool is_proxy_request(const struct syscall *call)
{
    char start[12] = {};
    bpf_probe_read_user(start, sizeof start, (void *)call->arguments[1]);
    return (start[8] == ':' && start[9] == '/') || (start[9] == ':' && start[10] == '/');
}

__noinline int sniff_send(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call)
        return 0;
    struct socket_call sending = {(__u64)sock_of((void *)written_file(call)), 1,
                                  .kind = RECORD_SEND};
    if (!sending.sock)
        return 0;
    struct record record;
    record_init(&record, task_state, RECORD_SAMPLE_OUT);
    read_address(&sending, named_address(call));
    if (!find_remote(&sending, &record))
        return 0;
    struct connection *connection = bpf_map_lookup_elem(&connections, &sending.sock);
    if (record.remote.port == DNS_PORT && record.remote.protocol == IPPROTO_UDP) {
        struct connection query = {
            .tree = task_state->tree, .pid = task_state->pid, .remote = record.remote};
        bpf_map_update_elem(&queries, &sending.sock, &query, BPF_ANY);
        task_state->resolving = anyone_resolving = 1;
    } else if (!connection || connection->remote.protocol != IPPROTO_TCP ||
               (connection->samples >= SAMPLES_A_CONNECTION && !is_proxy_request(call))) {
        return 0;
    } else {
        connection->samples++;
    }
    send_sample(task_state, call, &record);
    return 0;
}

__noinline int sniff_answer(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call)
        return 0;
    __u64 sock = (__u64)sock_of((void *)file_at(call->arguments[0]));
    struct connection *query = sock ? bpf_map_lookup_elem(&queries, &sock) : NULL;
    if (!query || query->remote.protocol != IPPROTO_UDP ||
        query->remote.socket != socket_id((void *)sock))
        return 0;
    struct record record;
    record_init(&record, task_state, RECORD_SAMPLE_IN);
    record.remote = query->remote;
    send_sample(task_state, call, &record);
    return 0;
}

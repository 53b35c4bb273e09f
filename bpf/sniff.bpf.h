/*
 * The first bytes of a connection and DNS messages are passed up, where the sensor takes the names
 * from them and drops the rest.
 */
#pragma once

#include "call_sockets.bpf.h"

#define SAMPLES_A_CONNECTION 3 /* a proxy's greeting and request, and then TLS's hello */
#define PIECES_MAX 1024

__u32 anyone_resolving;

static __always_inline void append_piece(struct event_buffer *buffer, __u64 address, __u64 size)
{
    __u64 used = buffer->used;
    buffer->record.sample.whole_bytes += size;
    if (used >= SAMPLE_BYTES)
        return;
    if (size > SAMPLE_BYTES - used)
        size = SAMPLE_BYTES - used;
    asm volatile("" : "+r"(size)); /* keeps the bound below on the register that is passed */
    if (size <= SAMPLE_BYTES && !bpf_probe_read_user(&buffer->text[used], size, (void *)address))
        buffer->used = used + size;
}

/* An array of `struct iovec` in the caller's memory. */
struct pieces {
    struct event_buffer *buffer;
    __u64 array;
    __u64 word;
};

static long gather_piece(__u32 index, struct pieces *pieces)
{
    __u64 piece = pieces->array + 2 * pieces->word * index;
    append_piece(pieces->buffer, user_word(pieces->word, piece),
                 user_word(pieces->word, piece + pieces->word));
    return 0;
}

static __always_inline void gather(struct event_buffer *buffer, const struct syscall *call)
{
    if (call->call == CALL_WRITE || call->call == CALL_SENDTO || call->call == CALL_READ) {
        append_piece(buffer, call->arguments[1], call->arguments[2]);
        return;
    }

    struct pieces pieces = {buffer, call->arguments[1], call->word};
    __u64 count = call->arguments[2];
    if (call->call != CALL_WRITEV && call->call != CALL_READV) { /* a `struct msghdr` */
        pieces.array = user_word(call->word, call->arguments[1] + 2 * call->word);
        count = user_word(call->word, call->arguments[1] + 3 * call->word);
    }
    bpf_loop(count < PIECES_MAX ? count : PIECES_MAX, gather_piece, &pieces, 0);
}

/* Sends up the start of the call's data. */
__noinline int send_sample(struct task_state *task_state, const struct syscall *call,
                           const struct record_remote *remote)
{
    if (!task_state || !call || !remote)
        return 0;
    bool is_received = call->groups & READS;
    struct event_buffer *buffer =
        buffer_begin(task_state, is_received ? RECORD_SAMPLE_IN : RECORD_SAMPLE_OUT);
    if (!buffer)
        return 0;
    buffer->record.sample.remote = *remote;
    gather(buffer, call);
    if (is_received)
        buffer->record.sample.whole_bytes = call->result;
    if (is_received && buffer->used > (__u32)call->result)
        buffer->used = call->result;

    /*
     * If the ring is full, this is not counted as a lost event: it only leaves an address without
     * its host name.
     */
    buffer_put(buffer, ROUTINE);
    buffer_release(buffer);
    return 0;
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
    if (!task_state || !call || call->call == CALL_WRITE_OTHER)
        return 0;
    struct socket_call sending = {(__u64)sock_of((void *)written_file(call)), 1,
                                  .kind = RECORD_SEND};
    if (!sending.sock)
        return 0;
    struct connection query = {task_state->tree, task_state->pid};
    read_address(&sending, named_address(call));
    if (!find_remote(&sending, &query.remote, &sending.flags))
        return 0;

    if (query.remote.port == DNS_PORT) {
        struct connection *earlier = bpf_map_lookup_elem(&queries, &sending.sock);
        query.samples = earlier ? earlier->samples + 1 : 0;
        bpf_map_update_elem(&queries, &sending.sock, &query, BPF_ANY);
        task_state->resolving = anyone_resolving = 1;
        return send_sample(task_state, call, &query.remote);
    }

    struct connection *connection = bpf_map_lookup_elem(&connections, &sending.sock);
    if (!connection || (connection->samples >= SAMPLES_A_CONNECTION && !is_proxy_request(call)))
        return 0;
    connection->samples++;
    return send_sample(task_state, call, &query.remote);
}

__noinline int sniff_answer(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call || call->call == CALL_READ_OTHER)
        return 0;
    __u64 sock = (__u64)sock_of((void *)file_at(call->arguments[0]));
    struct connection *query = sock ? bpf_map_lookup_elem(&queries, &sock) : NULL;
    if (!query || query->remote.socket != socket_id((void *)sock))
        return 0;
    return send_sample(task_state, call, &query->remote);
}

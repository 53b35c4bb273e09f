/* Deciding what has to be held, asking about it, and taking the answer: see guard.h. */
#pragma once

#include "guard.h"
#include "pause.bpf.h"
#include "remote.bpf.h"
#include "taint.bpf.h"

#define CGROUP_ANCESTORS_MAX 32

/* The state of a guarded stream. Its data passes while no question about it is unanswered. */
struct hold {
    __u64 socket; /* its id, because a new socket may reuse the address */
    __u64 last_asked;
    struct record_file_id source; /* the pipe that is being spliced into it */
    __u64 source_taint;           /* the part of that pipe's taint that has been asked about */
    __u32 tree;
    __u32 unanswered;
};

/* By the address of the `struct sock`, which outlives the process and its descriptor. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, struct hold);
} holds SEC(".maps");

/* Whether datagrams, or the first packets of connections, may go to a place. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, __u8);
} verdicts SEC(".maps");

/* The ids of the cgroups to which the programs of guard_packets.bpf.h are attached. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4 * TREES_MAX);
    __type(key, __u64);
    __type(value, __u8);
} guarded_cgroups SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct guard_switch);
} guard_switch SEC(".maps");

/*
 * A random mask for the socket addresses in tickets, so that the worker learns no kernel address.
 */
const volatile __u64 address_mask;

static __always_inline struct guard_switch *get_guard_switch(void)
{
    return bpf_map_lookup_elem(&guard_switch, &(__u32){0});
}

/*
 * Identifies what an answer was about. It changes when the process executes, when its taint
 * changes, and when the tree's rules do, so that the process must then ask again.
 */
static __always_inline __u64 guard_stamp(const struct task_state *task_state)
{
    __u64 process = mix(mix(fingerprint_seed, task_state->image), task_state->taint);
    return mix(process, tree_of(task_state)->guard_epoch) | 1;
}

static __always_inline bool guard_must_ask(const struct task_state *task_state)
{
    const struct tree_state *tree = tree_of(task_state);
    if (tree->guard == GUARD_OFF || task_state->exempt)
        return false;
    if (task_state->is_unjudged)
        return true;

    bool is_calm = tree->guard == GUARD_ON ||
                   (tree->guard == GUARD_STRICT && tree->calm_epoch == tree->guard_epoch);
    if (is_calm && !task_state->taint && !task_state->asks)
        return false;
    return task_state->cleared != guard_stamp(task_state);
}

static __always_inline void hold_describe(struct record *record,
                                          const struct task_state *task_state, __u32 kind)
{
    record->hold_kind = kind;
    record->hold.ticket.stamp = guard_stamp(task_state);
}

/* Streams. */

/* Whether the socket's cgroup, which is the one that it was made in, has the guard's programs. */
__noinline int socket_is_guarded(__u64 sock)
{
    struct kernfs_node *node = BPF_CORE_READ((struct sock *)sock, sk_cgrp_data.cgroup, kn);
    for (int level = 0; node && level < CGROUP_ANCESTORS_MAX; level++) {
        __u64 id = BPF_CORE_READ(node, id);
        if (bpf_map_lookup_elem(&guarded_cgroups, &id))
            return true;
        node = kernfs_parent(node);
    }
    return false;
}

static __always_inline void hold_forget(__u64 sock)
{
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    struct guard_switch *state = get_guard_switch();
    if (!hold || !state)
        return;
    bool was_held = hold->unanswered > 0;
    if (!bpf_map_delete_elem(&holds, &sock) && was_held)
        __sync_fetch_and_add(&state->streams_held, -1);
}

/* Gives an internet socket its entry in `holds`, unless nothing could hold it. */
__noinline int hold_prepare(struct task_state *task_state, __u64 sock)
{
    __u16 family = BPF_CORE_READ((struct sock *)sock, __sk_common.skc_family);
    __u16 type = BPF_CORE_READ((struct sock *)sock, sk_type);
    if (!task_state || (family != AF_INET && family != AF_INET6) || is_datagram_type(type))
        return 0;

    struct hold fresh = {socket_id((void *)sock), .tree = task_state->tree};
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if ((hold && hold->socket == fresh.socket) || !socket_is_guarded(sock))
        return 0;
    hold_forget(sock);
    if (bpf_map_update_elem(&holds, &sock, &fresh, BPF_NOEXIST) == -E2BIG)
        count_lost(task_state, 1);
    return 0;
}

static __always_inline void hold_ask(struct task_state *task_state, struct hold *hold, __u64 sock,
                                     struct event_buffer *buffer)
{
    struct guard_switch *state = get_guard_switch();
    if (__sync_fetch_and_add(&hold->unanswered, 1) == 0 && state)
        __sync_fetch_and_add(&state->streams_held, 1);
    if (!buffer)
        return; /* the stream stays held, and the loss has been counted */
    hold_describe(&buffer->record, task_state, HOLD_STREAM);
    buffer->record.hold.ticket.key = sock ^ address_mask;
    buffer_send(buffer, task_state, URGENT);
}

__noinline int guard_stream(struct task_state *task_state, __u64 sock)
{
    hold_prepare(task_state, sock);
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!task_state || !hold || hold->socket != socket_id((void *)sock))
        return 0;

    /*
     * Ask again after each sample too: a new name in the data may mean a new host behind a proxy.
     */
    struct connection *connection = bpf_map_lookup_elem(&connections, &sock);
    __u64 asking = mix(guard_stamp(task_state), connection ? connection->samples : 0);
    if (hold->last_asked != asking) {
        hold->last_asked = asking;
        struct event_buffer *buffer = buffer_begin(task_state, RECORD_HOLD);
        if (buffer)
            describe_peer(sock, &buffer->record.hold.remote);
        hold_ask(task_state, hold, sock, buffer);
    }
    return 0;
}

/* A bit for each port on which another host may be production. */
__u8 judged_ports[PORTS / 8];

/* Whether the process may have a socket on which it is asked about although it has no secret. */
static __always_inline bool guard_judges_peers(const struct task_state *task_state)
{
    return task_state->networked && !task_state->exempt && tree_of(task_state)->holds_commands;
}

__noinline int peer_may_be_production(__u64 sock)
{
    __u16 port = bpf_ntohs(BPF_CORE_READ((struct sock *)sock, __sk_common.skc_dport));
    struct record_remote peer = {};
    return (judged_ports[port / 8] & 1 << port % 8) && describe_peer(sock, &peer) &&
           !is_loopback(&peer);
}

/* Call before anything is written to `file`, and after the name in it was sampled. */
static __always_inline void guard_write(struct task_state *task_state, __u64 file)
{
    bool must_ask = guard_must_ask(task_state);
    __u64 sock = must_ask || guard_judges_peers(task_state) ? (__u64)sock_of((void *)file) : 0;
    if (sock && (must_ask || peer_may_be_production(sock)))
        guard_stream(task_state, sock);
}

/*
 * A splice may wait on an empty pipe, and then sends whatever arrives before any hook sees the
 * process read it. So the socket is held whenever that pipe has a newer taint than the process.
 */
__noinline int guard_splice(struct task_state *task_state, __u64 from, __u64 to)
{
    __u64 sock = (__u64)sock_of((void *)to);
    if (!task_state || !sock || !from || task_state->exempt ||
        tree_of(task_state)->guard == GUARD_OFF)
        return 0;
    hold_prepare(task_state, sock);
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold)
        return 0;
    inode_identify(LOAD(((struct file *)from)->f_inode), &hold->source);
    hold->source_taint = task_state->taint;
    return 0;
}

/* Processes. */

/*
 * Stops the current process when its system call returns, until the sensor has decided whether it
 * may keep its Unix sockets.
 */
__noinline int guard_pause(struct task_state *task_state)
{
    if (!task_state || !(task_state->taint || task_state->asks) || !guard_must_ask(task_state) ||
        !may_pause())
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_HOLD);
    if (!buffer)
        return 0;

    if (!pause_current(task_state, false)) {
        buffer_release(buffer);
        return 0;
    }
    hold_describe(&buffer->record, task_state, HOLD_PROCESS);
    buffer->record.hold.remote.family = AF_UNIX;
    buffer_send(buffer, task_state, URGENT);
    return 0;
}

/* Call when the current process has got a new taint. */
static __always_inline void guard_new_taint(struct task_state *task_state)
{
    if (task_state->has_relay)
        guard_pause(task_state);
}

/* Answers. */

static __always_inline void answer_stream(const struct hold_answer *answer)
{
    __u64 sock = answer->stream ^ address_mask;
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    struct guard_switch *state = get_guard_switch();
    if (!hold || !state || !hold->unanswered || !(answer->bits & HOLD_PASSES))
        return;
    if (__sync_fetch_and_add(&hold->unanswered, -1) == 1)
        __sync_fetch_and_add(&state->streams_held, -1);
}

static __always_inline void answer_process(const struct hold_answer *answer)
{
    struct task_state *task_state = task_state_of_folder((int)answer->process);
    if (!task_state)
        return;
    if (answer->bits & HOLD_EXEMPTS)
        task_state->exempt = true;
    if ((answer->bits & HOLD_JUDGES) && answer->stamp == task_state->image)
        task_state->is_unjudged = false;
    if (answer->bits & HOLD_TAINTS)
        taint_process(task_state);
    if (!(answer->bits & HOLD_CLEARS))
        return;

    task_state->cleared = answer->stamp;
    __u32 epoch = tree_of(task_state)->guard_epoch;
    if (guard_stamp(task_state) == answer->stamp)
        tree_of(task_state)->calm_epoch = epoch;
}

/* Takes an answer. It is attached to nothing: the sensor runs it with BPF_PROG_TEST_RUN. */
SEC("raw_tp")
int guard_answer(const struct hold_answer *arguments)
{
    struct hold_answer answer = {arguments->process, arguments->bits, arguments->stream,
                                 arguments->place, arguments->stamp};
    answer_process(&answer);
    __u8 passes = answer.bits & HOLD_PASSES;
    if (answer.place)
        bpf_map_update_elem(&verdicts, &answer.place, &passes, BPF_ANY);
    if (answer.stream)
        answer_stream(&answer);
    return 0;
}

/* Deciding what has to be held, asking about it, and taking the answer: see guard.h. */
#pragma once

#include "guard.h"
#include "pause.bpf.h"
#include "remote.bpf.h"
#include "taint.bpf.h"

#define CGROUP_ANCESTORS_MAX 32

/* A question that has had no answer for this long is asked again. */
#define PATIENCE_NS 400000000

/* The state of a guarded stream. Its data passes while the last question about it has had a yes. */
struct hold {
    __u64 socket; /* its id, because a new socket may reuse the address */
    __u64 last_asked;
    struct record_file_id source; /* the pipe that is being spliced into it */
    __u64 source_taint;           /* the part of that pipe's taint that has been asked about */
    struct record question;       /* the last one */
    __u32 is_counted;             /* in `streams_held` */
    __u16 answered;               /* the serial of the last question that had an answer */
    __u8 is_refused, fails_closed;
};

/* What a new entry starts as. It is too large for the stack. */
const volatile __u8 no_hold[sizeof(struct hold)];

/* By the address of the `struct sock`, which outlives the process and its descriptor. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, struct hold);
} holds SEC(".maps");

/* Whether a process may send to a place: see `enum verdict`. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, __u64);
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
    return mix(process, (__u64)task_state->late_opens << 32 | tree_of(task_state)->guard_epoch) | 1;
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
    if (is_calm && !task_state->taint && !task_state->asks && !task_state->is_followed)
        return false;
    return task_state->cleared != guard_stamp(task_state);
}

static __always_inline bool guard_fails_open(const struct task_state *task_state)
{
    return tree_of(task_state)->guard == GUARD_ON && !(task_state->taint & TAINT_OF_KEY) &&
           !task_state->asks && !task_state->is_unjudged;
}

/* Whether the sensor has been removed, or has been away for longer than a restart takes. */
static __always_inline bool nobody_answers(void)
{
    struct guard_switch *state = get_guard_switch();
    return !state || state->is_off || bpf_ktime_get_ns() > answers_until;
}

static __always_inline void hold_describe(struct record *record,
                                          const struct task_state *task_state, __u32 kind)
{
    record->hold_kind = kind;
    record->descriptor = task_state->last_written;
    record->flags = guard_fails_open(task_state) ? RECORD_FAILS_OPEN : 0;
    record->hold.ticket.stamp = guard_stamp(task_state);
}

static __always_inline __u64 place_of(__u64 seed, const struct record_remote *remote)
{
    const __u64 *address = (const __u64 *)remote->address;
    return mix(mix(mix(seed, address[0]), address[1]), remote->protocol << 16 | remote->port) | 1;
}

static __always_inline bool place_passes(__u64 place)
{
    __u64 *verdict = bpf_map_lookup_elem(&verdicts, &place);
    return verdict && *verdict == VERDICT_PASSES;
}

/* Whether the cgroup, or one above it, has the guard's programs. */
__noinline int cgroup_is_guarded(__u64 cgroup)
{
    struct kernfs_node *node = BPF_CORE_READ((struct cgroup *)cgroup, kn);
    for (int level = 0; node && level < CGROUP_ANCESTORS_MAX; level++) {
        __u64 id = BPF_CORE_READ(node, id);
        if (bpf_map_lookup_elem(&guarded_cgroups, &id))
            return true;
        node = kernfs_parent(node);
    }
    return false;
}

/* Streams. */

static __always_inline void hold_count(struct hold *hold, __u32 is_counted)
{
    struct guard_switch *state = get_guard_switch();
    if (state && __sync_lock_test_and_set(&hold->is_counted, is_counted) != is_counted)
        __sync_fetch_and_add(&state->streams_held, is_counted ? 1 : -1);
}

static __always_inline void hold_forget(__u64 sock)
{
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold)
        return;
    hold_count(hold, false);
    bpf_map_delete_elem(&holds, &sock);
}

static __always_inline bool is_internet_stream(__u64 sock)
{
    __u16 family = BPF_CORE_READ((struct sock *)sock, __sk_common.skc_family);
    return (family == AF_INET || family == AF_INET6) &&
           !is_datagram_type(BPF_CORE_READ((struct sock *)sock, sk_type));
}

/* Gives an internet socket its entry in `holds`, unless nothing could hold it. */
__noinline int hold_prepare(struct task_state *task_state, __u64 sock)
{
    if (!task_state || !is_internet_stream(sock))
        return 0;

    /* A socket stays in the cgroup in which it was made. */
    __u64 socket = socket_id((void *)sock);
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if ((hold && hold->socket == socket) ||
        !cgroup_is_guarded((__u64)BPF_CORE_READ((struct sock *)sock, sk_cgrp_data.cgroup)))
        return 0;
    hold_forget(sock);
    if (bpf_map_update_elem(&holds, &sock, (void *)no_hold, BPF_NOEXIST) == -E2BIG)
        count_lost(task_state, 1);
    hold = bpf_map_lookup_elem(&holds, &sock);
    if (hold)
        hold->socket = socket;
    return 0;
}

/* The caller has filled in the question's peer and place. One that is lost is asked again. */
static __always_inline void hold_ask(struct task_state *task_state, struct hold *hold, __u64 sock,
                                     __u32 kind)
{
    struct record *question = &hold->question;
    batch_flush_tree(task_state);
    record_stamp(question, task_state, RECORD_HOLD);
    hold_describe(question, task_state, kind);
    question->hold.ticket.key = sock ^ address_mask;
    question->hold_serial++;

    /* A process that need not ask is asked about because its peer may be production. */
    hold->fails_closed |= !guard_fails_open(task_state) || !guard_must_ask(task_state);
    if (hold->fails_closed) {
        question->flags = 0;
        hold_count(hold, true);
    }
    ring_put(question, sizeof *question, URGENT);
}

/* A client's port changes with each connection, so for a server only its address counts. */
__noinline __u64 place_of_stream(struct task_state *task_state, __u64 sock)
{
    struct record_remote peer = {};
    if (!task_state || !describe_peer(sock, &peer))
        return 0;
    struct connection *connection = bpf_map_lookup_elem(&connections, &sock);
    if (connection && connection->samples >= SAMPLES_OF_SERVER)
        peer.port = 0;
    return place_of(guard_stamp(task_state), &peer);
}

__noinline int guard_stream(struct task_state *task_state, __u64 sock)
{
    if (!task_state || !is_internet_stream(sock))
        return 0;
    __u64 place = place_of_stream(task_state, sock);
    if (place_passes(place))
        return 0;
    hold_prepare(task_state, sock);
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold || hold->socket != socket_id((void *)sock))
        return 0;

    /*
     * Ask again after each sample too: a new name in the data may mean a new host behind a proxy.
     */
    struct connection *connection = bpf_map_lookup_elem(&connections, &sock);
    __u64 asking = mix(guard_stamp(task_state), connection ? connection->samples : 0);
    if (hold->last_asked == asking)
        return 0;
    hold->last_asked = asking;
    describe_peer(sock, &hold->question.hold.remote);
    hold->question.hold.ticket.place = place;
    hold_ask(task_state, hold, sock, HOLD_STREAM);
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

static __always_inline bool current_cgroup_is_guarded(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    return cgroup_is_guarded((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
}

/* A stop may disturb its parent, so for a Unix socket the process is rather left to be reported. */
static __always_inline bool must_pause(const struct task_state *task_state)
{
    if (!(task_state->taint || task_state->asks) || !guard_must_ask(task_state))
        return false;
    if (guard_fails_open(task_state) && nobody_answers())
        return false;
    return task_state->is_adrift ||
           (task_state->relays_cleared != guard_stamp(task_state) && may_pause());
}

/*
 * Stops the current process when its system call returns, until the sensor has decided whether it
 * may keep its Unix sockets, or has guarded its cgroup.
 */
__noinline int guard_pause(struct task_state *task_state)
{
    if (!task_state)
        return 0;
    if (task_state->is_adrift && current_cgroup_is_guarded())
        task_state->is_adrift = false;
    if (!must_pause(task_state) || !pause_current(task_state, task_state->taint & TAINT_OF_KEY))
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_HOLD);
    if (!buffer)
        return 0;

    hold_describe(&buffer->record, task_state, HOLD_PROCESS);
    buffer->record.flags |= task_state->is_adrift ? RECORD_OUTSIDE : 0;
    buffer->record.hold.remote.family = AF_UNIX;
    buffer_send(buffer, task_state, URGENT);
    return 0;
}

/* Call when the current process has got a new taint. */
static __always_inline void guard_new_taint(struct task_state *task_state)
{
    if (task_state->has_relay || task_state->is_adrift)
        guard_pause(task_state);
}

/*
 * Call when the current process has made an internet socket. Its first send may be a DNS query on a
 * socket that was never connected.
 */
__noinline int guard_note_socket(struct task_state *task_state)
{
    if (!task_state)
        return 0;
    task_state->networked = 1;
    if (tree_of(task_state)->guard == GUARD_OFF || current_cgroup_is_guarded())
        return 0;
    task_state->is_adrift = true;
    return guard_pause(task_state);
}

/* Answers. */

/* A refusal stands for good. One for a question that has had a yes is of a repeat, and is void. */
static __always_inline void answer_stream(const struct hold_answer *answer)
{
    __u64 sock = answer->stream ^ address_mask;
    struct hold *hold = bpf_map_lookup_elem(&holds, &sock);
    if (!hold || hold->socket != answer->socket || (__s16)(answer->serial - hold->answered) <= 0)
        return;
    hold->is_refused |= !(answer->bits & HOLD_PASSES);
    hold->answered = answer->serial;
    if (hold->is_refused || hold->answered == hold->question.hold_serial)
        hold_count(hold, hold->is_refused);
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
        taint_process(task_state, TAINT_OF_KEY);
    if (answer->bits & HOLD_FOLLOWS)
        task_state->is_followed = true;
    if (answer->bits & HOLD_SPARES_RELAYS)
        task_state->relays_cleared = answer->stamp;
    if ((answer->bits & HOLD_SETTLES) &&
        (__s32)(answer->serial - task_state->datagrams_settled) > 0)
        task_state->datagrams_settled = answer->serial;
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
    struct hold_answer answer = {arguments->process, arguments->bits,  arguments->stream,
                                 arguments->place,   arguments->stamp, arguments->serial,
                                 arguments->socket};
    answer_process(&answer);
    __u64 verdict = answer.bits & HOLD_PASSES ? VERDICT_PASSES : VERDICT_REFUSES;
    if (answer.place)
        bpf_map_update_elem(&verdicts, &answer.place, &verdict, BPF_ANY);
    if (answer.stream)
        answer_stream(&answer);
    return 0;
}

/*
 * `run --contain`. The read of a secret by anything but its reader seals the run, and from then on
 * the cgroup programs let nothing out. A sensor that contains watches one run, so the state is
 * global.
 */
#pragma once

#include "path.bpf.h"

#define LOOPBACK_NET 127

const volatile bool containing;

__u32 sealed;
__u32 harness_pid;
__s64 contained_since; /* a reader that changed after this is none; ns */

/* Secrets that lay in their places when a run began, by whatever name they are opened. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SECRET_FILES_MAX);
    __type(key, struct record_file_id); /* without its generation */
    __type(value, __u32);               /* its kind's bit, or 0 if reading it seals nothing */
} secret_files SEC(".maps");

/* How many the sensor has ever added, by which it knows when old ones may have been dropped. */
__u64 secret_files_learnt;

/* Set for the low bits of each inode number that was ever in that table. */
__u8 secret_inodes[PREFILTER_SLOTS];

static __always_inline __u32 *secret_file(const struct record_file_id *id)
{
    struct record_file_id key = {id->inode, id->device};
    return secret_inodes[id->inode % PREFILTER_SLOTS] ? bpf_map_lookup_elem(&secret_files, &key)
                                                      : NULL;
}

/* Executables, with the bits of the secrets that they may read. An interpreter has READS_BY_SCRIPT.
 */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1024);
    __type(key, struct record_file_id);
    __type(value, __u32);
} readers SEC(".maps");

/* What a sealed run may still reach. An address of 0 with a port is a server of its own. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct destination);
    __type(value, __u8);
} allowed_destinations SEC(".maps");

/* Socket cookie to the pid that made it. The task that is running when a packet leaves may be
 * anyone's. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, __u32);
} socket_makers SEC(".maps");

/* The secrets that a program which has just been executed may read. */
static __always_inline __u32 rights_of(struct inode *inode, __u64 argv)
{
    struct record_file_id id = {BPF_CORE_READ(inode, i_ino), device_of(inode)};
    __u32 *rights = bpf_map_lookup_elem(&readers, &id);
    if (!rights || inode_changed(inode) >= contained_since)
        return 0;
    if (*rights != READS_BY_SCRIPT)
        return *rights;
    struct secret_hint hint = {8 * (1 + HINT_BYTES), HINT_SCRIPT};
    long first = bpf_probe_read_user_str(hint.text, HINT_BYTES, (void *)argv);
    bpf_probe_read_user_str(hint.text, HINT_BYTES, (void *)argv + first);
    return hint_bits(&hint);
}

static __always_inline void allow_own_server(__u16 port)
{
    struct destination own = {.port = bpf_htons(port)};
    __u8 open = 1;
    bpf_map_update_elem(&allowed_destinations, &own, &open, BPF_ANY);
}

static __always_inline bool may_pass(__u64 cookie, struct destination *to, __u16 own_port)
{
    __u32 *maker = bpf_map_lookup_elem(&socket_makers, &cookie);
    if (maker && *maker == harness_pid)
        return true;
    bool v4 = !to->address[0] && !to->address[1] && to->address[2] == bpf_htonl(0xffff);
    bool loopback = v4 ? bpf_ntohl(to->address[3]) >> 24 == LOOPBACK_NET
                       : !to->address[0] && !to->address[1] && !to->address[2] &&
                             to->address[3] == bpf_htonl(1);
    struct destination server = {.port = to->port};
    struct destination self = {.port = own_port};
    if (loopback && (bpf_map_lookup_elem(&allowed_destinations, &server) ||
                     bpf_map_lookup_elem(&allowed_destinations, &self)))
        return true;
    to->port = 0;
    return bpf_map_lookup_elem(&allowed_destinations, to) != NULL;
}

SEC("cgroup/sock_create")
int contain_socket(struct bpf_sock *socket)
{
    struct task_state *task_state = current_task_state();
    __u64 cookie = bpf_get_socket_cookie(socket);
    __u32 pid = task_state ? task_state->pid : 0;
    if (pid)
        bpf_map_update_elem(&socket_makers, &cookie, &pid, BPF_ANY);
    return 1;
}

/* Dropping its packets would be enough, but a refusal spares the caller a long wait. */
SEC("cgroup/connect4")
int contain_connect4(struct bpf_sock_addr *call)
{
    struct destination to = {{0, 0, bpf_htonl(0xffff), call->user_ip4}, call->user_port};
    return !sealed || may_pass(bpf_get_socket_cookie(call), &to, 0);
}

SEC("cgroup/connect6")
int contain_connect6(struct bpf_sock_addr *call)
{
    struct destination to = {
        {call->user_ip6[0], call->user_ip6[1], call->user_ip6[2], call->user_ip6[3]},
        call->user_port};
    return !sealed || may_pass(bpf_get_socket_cookie(call), &to, 0);
}

SEC("cgroup_skb/egress")
int contain_packet(struct __sk_buff *packet)
{
    if (!sealed)
        return 1;
    struct destination to = {{0, 0, bpf_htonl(0xffff)}};
    __u16 ports[2] = {};
    __u8 first = 0;
    bpf_skb_load_bytes(packet, 0, &first, 1);
    if (first >> 4 == 4)
        bpf_skb_load_bytes(packet, 16, &to.address[3], 4);
    else
        bpf_skb_load_bytes(packet, 24, to.address, 16);
    bpf_skb_load_bytes(packet, first >> 4 == 4 ? (first & 15) * 4 : 40, ports, sizeof ports);
    to.port = ports[1];
    return may_pass(bpf_get_socket_cookie(packet), &to, ports[0]);
}

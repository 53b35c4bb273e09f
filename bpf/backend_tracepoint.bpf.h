/*
 * The tracepoint back end, for kernels that refuse LSM programs. It looks at a system call as it
 * returns and trusts the descriptor, not the caller's memory, wherever there is one. Programs whose
 * names start with tracepoint_ belong to it.
 */
#pragma once

#include "file.bpf.h"
#include "network.bpf.h"
#include "syscalls_x86.bpf.h"

#define AT_REMOVEDIR 0x200
#define MESSAGES_MAX 1024

static __always_inline __u64 file_at(__u64 fd)
{
    return (__u64)current_file((int)fd);
}

static __always_inline __u64 written_file(const struct syscall *call)
{
    if (call->call == CALL_SPLICE)
        return file_at(call->arguments[2]);
    return file_at(call->call == CALL_TEE ? call->arguments[1] : call->arguments[0]);
}

/* Harnesses name files as /proc/self/fd/N/NAME. Returns the length up to NAME, or 0. */
static __always_inline __u32 skip_descriptor_prefix(const char *path, int *fd)
{
    static const char prefix[] = "/proc/self/fd/";
    const __u32 length = sizeof prefix - 1;
    char start[24] = {};
    bpf_probe_read_user_str(start, sizeof start, path);
    if (bpf_strncmp(start, length, prefix))
        return 0;
    int number = 0;
    for (__u32 i = length; i < sizeof start; i++) {
        if (start[i] == '/' && i > length) {
            *fd = number;
            return i + 1;
        }
        if (start[i] < '0' || start[i] > '9')
            break;
        number = number * 10 + start[i] - '0';
    }
    return 0;
}

/* Appends a path as the process typed it, after the folder that it is relative to. */
__noinline int draft_add_typed(struct draft *draft, __u32 which, int fd, __u64 address)
{
    if (!draft)
        return 0;
    const char *path = (const char *)address;
    path += skip_descriptor_prefix(path, &fd);
    char first = 0;
    bpf_probe_read_user(&first, 1, path);
    struct task_struct *task = bpf_get_current_task_btf();
    struct fs_struct *folders = BPF_CORE_READ(task, fs);
    if (first != '/')
        draft_add_path(draft, which, fd == AT_FDCWD ? &folders->pwd : &current_file(fd)->f_path);
    char *end = &draft->text[draft->used & TEXT_MASK];
    draft_took_string(draft, which, bpf_probe_read_user_str(end, PATH_BYTES_MAX, path));
    draft->record.flags |= RECORD_UNVERIFIED;
    return 0;
}

__noinline int note_entry_change(struct mark *mark, const struct syscall *call)
{
    if (!mark || !call || outcome_of(call->result) == RECORD_ATTEMPTED)
        return 0;
    const __u64 *given = call->arguments;
    if (call->call == CALL_UNLINKAT && (given[2] & AT_REMOVEDIR))
        return 0;
    bool renames = call->call == CALL_RENAME || call->call == CALL_RENAMEAT;
    bool at = call->call == CALL_UNLINKAT || call->call == CALL_RENAMEAT;
    struct draft *draft = draft_begin(mark, renames ? RECORD_RENAME : RECORD_UNLINK);
    if (!draft)
        return 0;
    draft->record.outcome = outcome_of(call->result);
    draft_add_typed(draft, 0, at ? (int)given[0] : AT_FDCWD, at ? given[1] : given[0]);
    if (renames)
        draft_add_typed(draft, 1, at ? (int)given[2] : AT_FDCWD, at ? given[3] : given[1]);
    draft_send(draft, mark, renames ? IMPORTANT : ROUTINE);
    return 0;
}

static __always_inline void read_address(struct socket_call *call, __u64 address)
{
    __builtin_memset(&call->named, 0, sizeof call->named);
    /* A sockaddr_in may end at the edge of a page, where the longer read fails. */
    if (address && bpf_probe_read_user(&call->named, sizeof call->named, (void *)address))
        bpf_probe_read_user(&call->named, 8, (void *)address);
}

static __always_inline void read_message_address(struct socket_call *call, __u64 header, __u32 word)
{
    __u64 address = 0;
    bpf_probe_read_user(&address, sizeof address, (void *)header);
    read_address(call, word == 4 ? (__u32)address : address);
}

struct message_batch {
    struct mark *mark;
    struct socket_call *call;
    __u64 headers;
    __u64 word;
};

/* An mmsghdr is eight words, and the last holds the bytes sent. */
static long note_batched_message(__u32 index, struct message_batch *batch)
{
    __u64 header = batch->headers + (__u64)index * 8 * batch->word;
    __u32 sent = 0;
    bpf_probe_read_user(&sent, sizeof sent, (void *)(header + 7 * batch->word));
    batch->call->result = sent ?: 1;
    read_message_address(batch->call, header, batch->word);
    network_note(batch->mark, batch->call);
    return 0;
}

__noinline int note_socket_call(struct mark *mark, const struct syscall *call)
{
    if (!mark || !call)
        return 0;
    struct file *file = (void *)written_file(call);
    if (!file || (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
        return 0;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct socket_call seen_call = {
        .sock = (__u64)BPF_CORE_READ(socket, sk),
        .result = call->result,
        .flags = RECORD_UNVERIFIED,
        .kind = call->call == CALL_CONNECT ? RECORD_CONNECT : RECORD_SEND,
    };
    if (call->call == CALL_SENDMMSG) {
        struct message_batch batch = {mark, &seen_call, call->arguments[1], call->word};
        bpf_loop(call->result < MESSAGES_MAX ? call->result : MESSAGES_MAX, note_batched_message,
                 &batch, 0);
        return 0;
    }
    if (call->call == CALL_CONNECT)
        read_address(&seen_call, call->arguments[1]);
    else if (call->call == CALL_SENDTO)
        read_address(&seen_call, call->arguments[4]);
    else if (call->call == CALL_SENDMSG)
        read_message_address(&seen_call, call->arguments[1], call->word);
    return network_note(mark, &seen_call);
}

/* A reader can wake and act before the writer's call returns, so a write is noted on entry. */
SEC("tp_btf/sys_enter")
int tracepoint_enter(__u64 *arguments)
{
    enum call which = stains_made ? call_of(arguments[1]) : CALL_IGNORED;
    struct mark *mark = which >= CALL_SOCKETCALL ? current_mark() : NULL;
    if (!mark || !mark->stain)
        return 0;
    struct syscall call;
    syscall_read(&call, (void *)arguments[0], which);
    if (call.call >= CALL_WRITE)
        flow_note(mark, written_file(&call), true);
    return 0;
}

SEC("tp_btf/sys_exit")
int tracepoint_exit(__u64 *arguments)
{
    struct pt_regs *regs = (void *)arguments[0];
    long result = (long)arguments[1];
    enum call which = call_of(regs->orig_ax);
    if (which == CALL_IGNORED || (which == CALL_READ && (!stains_made || result <= 0)) ||
        (which == CALL_OPEN && result < 0))
        return 0;
    struct mark *mark = current_mark();
    if (!mark)
        return 0;
    if (which == CALL_OPEN) {
        file_note_open(mark, file_at(result));
        return 0;
    }

    struct syscall call;
    syscall_read(&call, regs, which);
    call.result = result;
    if (call.call >= CALL_UNLINK && call.call <= CALL_RENAMEAT)
        note_entry_change(mark, &call);
    if (result > 0 && tree_of(mark)->stained &&
        (call.call == CALL_READ || call.call >= CALL_SENDFILE)) {
        __u64 source = call.call == CALL_SENDFILE ? call.arguments[1] : call.arguments[0];
        flow_note(mark, file_at(source), false);
        if (call.call != CALL_READ && mark->stain)
            flow_note(mark, written_file(&call), true);
    }
    if (call.call == CALL_CONNECT || (call.call >= CALL_WRITE && result > 0))
        note_socket_call(mark, &call);
    return 0;
}

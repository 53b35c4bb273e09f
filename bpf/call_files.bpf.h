/* System calls that name a file and give back no descriptor for it. */
#pragma once

#include "file.bpf.h"
#include "syscalls_x86.bpf.h"

#define AT_REMOVEDIR 0x200
#define O_ACCMODE 3
#define SET_ID_BITS 06000
#define MS_REMOUNT 32
#define MS_BIND 4096
#define MS_PROPAGATION (15 << 17)
#define OPEN_TREE_CLONE 1

static __always_inline __u64 file_at(__u64 fd)
{
    return (__u64)current_file((int)fd);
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
        if ((start[i] == '/' || !start[i]) && i > length) {
            *fd = number;
            return start[i] ? i + 1 : i;
        }
        if (start[i] < '0' || start[i] > '9')
            break;
        number = number * 10 + start[i] - '0';
    }
    return 0;
}

/* Appends a path as the process typed it, after the folder that it is relative to. */
__noinline int buffer_add_typed(struct event_buffer *buffer, __u32 which, int fd, __u64 address)
{
    if (!buffer)
        return 0;
    const char *path = (const char *)address;
    path += skip_descriptor_prefix(path, &fd);
    char first = 0;
    bpf_probe_read_user(&first, 1, path);
    struct task_struct *task = bpf_get_current_task_btf();
    struct fs_struct *folders = BPF_CORE_READ(task, fs);
    if (first != '/')
        buffer_add_path(buffer, which, fd == AT_FDCWD ? &folders->pwd : &current_file(fd)->f_path);
    if (!address)
        return 0;
    char *end = &buffer->text[buffer->used & TEXT_MASK];
    buffer_took_string(buffer, which, bpf_probe_read_user_str(end, PATH_BYTES_MAX, path));
    buffer->record.flags |= RECORD_UNVERIFIED;
    return 0;
}

/* What a call's record is made of. Each path is a descriptor and a string relative to it. */
struct file_call {
    __u64 paths[2];
    int folders[2];
    __u32 number;
    __u32 flags;
    __u32 kind; /* RECORD_FORK, which is 0, if the call is not to be recorded */
};

static __always_inline struct file_call describe_open(const struct syscall *call)
{
    const __u64 *given = call->arguments;
    bool at = call->call != CALL_OPEN;
    __u64 flags = at ? given[2] : given[1];
    if (call->call == CALL_OPENAT2)
        flags = user_word(call, given[2]);
    __u32 access = flags & O_ACCMODE;
    return (struct file_call){
        {at ? given[1] : given[0]},
        {at ? (int)given[0] : AT_FDCWD},
        .flags = (access != 1 ? RECORD_READS : 0) | (access ? RECORD_WRITES : 0),
        .kind = call->call == CALL_OPEN_OTHER ? 0 : RECORD_OPEN,
    };
}

/* For a link or a bind mount, the first path is the old name and the second the new one. */
static __always_inline struct file_call describe_file_call(const struct syscall *call)
{
    const __u64 *given = call->arguments;
    const int here = AT_FDCWD;
    switch (call->call) {
    case CALL_UNLINK:
        return (struct file_call){{given[0]}, {here}, .kind = RECORD_UNLINK};
    case CALL_UNLINKAT:
        return (struct file_call){
            {given[1]}, {given[0]}, .kind = given[2] & AT_REMOVEDIR ? 0 : RECORD_UNLINK};
    case CALL_RENAME:
        return (struct file_call){{given[0], given[1]}, {here, here}, .kind = RECORD_RENAME};
    case CALL_LINK:
        return (struct file_call){{given[0], given[1]}, {here, here}, .kind = RECORD_LINK};
    case CALL_SYMLINK:
        return (struct file_call){{given[0], given[1]}, {here, here}, .kind = RECORD_SYMLINK};
    case CALL_RENAMEAT:
    case CALL_LINKAT:
        return (struct file_call){{given[1], given[3]},
                                  {given[0], given[2]},
                                  .kind = call->call == CALL_LINKAT ? RECORD_LINK : RECORD_RENAME};
    case CALL_SYMLINKAT:
        return (struct file_call){
            {given[0], given[2]}, {given[1], given[1]}, .kind = RECORD_SYMLINK};
    case CALL_TRUNCATE:
        return (struct file_call){{given[0]}, {here}, .kind = RECORD_TRUNCATE};
    case CALL_CHMOD:
        return (struct file_call){{given[0]}, {here}, given[1], .kind = RECORD_CHMOD};
    case CALL_FCHMOD:
        return (struct file_call){{0}, {given[0]}, given[1], .kind = RECORD_CHMOD};
    case CALL_CHMODAT:
        return (struct file_call){{given[1]}, {given[0]}, given[2], .kind = RECORD_CHMOD};
    case CALL_MOUNT:
        if (given[3] & (MS_REMOUNT | MS_PROPAGATION))
            return (struct file_call){};
        return (struct file_call){
            {given[0], given[1]}, {here, here}, given[3], .kind = RECORD_MOUNT};
    case CALL_OPEN_TREE:
        return (struct file_call){
            {given[1]}, {given[0]}, MS_BIND, .kind = given[2] & OPEN_TREE_CLONE ? RECORD_MOUNT : 0};
    default:
        return describe_open(call);
    }
}

__noinline int note_file_call(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call || outcome_of(call->result) == RECORD_ATTEMPTED)
        return 0;
    struct file_call file = describe_file_call(call);
    bool hooked = with_lsm && (file.kind == RECORD_UNLINK || file.kind == RECORD_RENAME);
    if (!file.kind || hooked || (file.kind == RECORD_CHMOD && !(file.number & SET_ID_BITS)))
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, file.kind);
    if (!buffer)
        return 0;
    buffer->record.outcome = outcome_of(call->result);
    buffer->record.number = file.number;
    buffer->record.flags = file.flags;
    buffer_add_typed(buffer, 0, file.folders[0], file.paths[0]);
    if (file.paths[1])
        buffer_add_typed(buffer, 1, file.folders[1], file.paths[1]);
    buffer_send(buffer, task_state, file.kind == RECORD_UNLINK ? ROUTINE : IMPORTANT);
    return 0;
}

/* System calls that name a file and give back no descriptor for it. */
#pragma once

#include "file.bpf.h"
#include "syscalls.bpf.h"

#define AT_REMOVEDIR 0x200
#define O_ACCMODE 3
#define SET_ID_BITS 06000
#define MS_REMOUNT 32
#define MS_BIND 4096
#define MS_PROPAGATION (15 << 17)
#define MS_MGC_MSK 0xffff0000
#define MS_MGC_VAL 0xc0ed0000
#define OPEN_TREE_CLONE 1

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
    __u32 chmod_bits;
    __u32 mount_flags;
    __u16 access;
    __u8 kind;
    bool is_ignored;
};

static __always_inline struct file_call describe_open(const struct syscall *call)
{
    const __u64 *given = call->arguments;
    bool at = call->call != CALL_OPEN;
    __u64 flags = at ? given[2] : given[1];
    if (call->call == CALL_OPENAT2)
        flags = user_word(call->word, given[2]);
    __u32 access = flags & O_ACCMODE;
    return (struct file_call){
        {at ? given[1] : given[0]},
        {at ? (int)given[0] : AT_FDCWD},
        .access = (access != 1 ? RECORD_READS : 0) | (access ? RECORD_WRITES : 0),
        .kind = RECORD_OPEN,
        .is_ignored = call->call == CALL_OPEN_OTHER,
    };
}

/* Only a set-id bit is worth a record. */
static __always_inline struct file_call describe_chmod(int folder, __u64 path, __u32 bits)
{
    return (struct file_call){{path},
                              {folder},
                              .chmod_bits = bits,
                              .kind = RECORD_CHMOD,
                              .is_ignored = !(bits & SET_ID_BITS)};
}

/* The kernel goes by the first of these that is set: remount, bind, a change of propagation. */
static __always_inline struct file_call describe_mount(__u64 source, __u64 target, __u32 flags)
{
    if ((flags & MS_MGC_MSK) == MS_MGC_VAL)
        flags &= ~MS_MGC_MSK;
    bool adds_nothing = (flags & MS_REMOUNT) || ((flags & MS_PROPAGATION) && !(flags & MS_BIND));
    return (struct file_call){{source, target},
                              {AT_FDCWD, AT_FDCWD},
                              .mount_flags = flags,
                              .kind = RECORD_MOUNT,
                              .is_ignored = adds_nothing};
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
            {given[1]}, {given[0]}, .kind = given[2] & AT_REMOVEDIR ? RECORD_RMDIR : RECORD_UNLINK};
    case CALL_RMDIR:
        return (struct file_call){{given[0]}, {here}, .kind = RECORD_RMDIR};
    case CALL_RENAME:
        return (struct file_call){{given[0], given[1]}, {here, here}, .kind = RECORD_RENAME};
    case CALL_LINK:
        return (struct file_call){{given[0], given[1]}, {here, here}, .kind = RECORD_LINK};
    case CALL_SYMLINK:
        return (struct file_call){{given[0], given[1]}, {here, here}, .kind = RECORD_SYMLINK};
    case CALL_RENAMEAT:
    case CALL_RENAMEAT2:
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
        return describe_chmod(here, given[0], given[1]);
    case CALL_FCHMOD:
        return describe_chmod(given[0], 0, given[1]);
    case CALL_CHMODAT:
        return describe_chmod(given[0], given[1], given[2]);
    case CALL_MOUNT:
        return describe_mount(given[0], given[1], given[3]);
    case CALL_OPEN_TREE:
        return (struct file_call){{given[1]},
                                  {given[0]},
                                  .mount_flags = MS_BIND,
                                  .kind = RECORD_MOUNT,
                                  .is_ignored = !(given[2] & OPEN_TREE_CLONE)};
    default:
        return describe_open(call);
    }
}

/* Records a call of the group CHANGES, or an open that failed. */
__noinline int note_file_call(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call || outcome_of(call->result) == RECORD_ATTEMPTED)
        return 0;
    struct file_call file = describe_file_call(call);
    if (file.is_ignored)
        return 0;
    struct event_buffer *buffer = buffer_begin(task_state, file.kind);
    if (!buffer)
        return 0;
    buffer->record.outcome = outcome_of(call->result);
    buffer->record.flags = file.access;
    if (call->result == 0 && !task_state->protection.is_supervised && !task_state->exempt)
        buffer->record.flags |= RECORD_JUDGED_AS_TYPED;
    if (file.kind == RECORD_CHMOD)
        buffer->record.chmod.bits = file.chmod_bits;
    if (file.kind == RECORD_MOUNT)
        buffer->record.mount.flags = file.mount_flags;
    buffer_add_typed(buffer, 0, file.folders[0], file.paths[0]);
    if (file.paths[1])
        buffer_add_typed(buffer, 1, file.folders[1], file.paths[1]);
    bool removes = file.kind == RECORD_UNLINK || file.kind == RECORD_RMDIR;
    buffer_send(buffer, task_state, removes ? ROUTINE : IMPORTANT);
    return 0;
}

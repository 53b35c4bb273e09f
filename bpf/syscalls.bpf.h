/* Which system call a task is in, and its arguments, on each architecture and for 32-bit callers.
 */
#pragma once

#include "kernel_types.h"
#include "syscall_numbers.h"

#define CALL_NUMBERS 512

/* What a call does, and so who deals with it. A call may be in several groups. */
enum call_group {
    OPENS = 1 << 0,      /* returns a descriptor for a file */
    READS = 1 << 1,      /* from a descriptor */
    WRITES = 1 << 2,     /* to a descriptor */
    COPIES = 1 << 3,     /* between descriptors, or does several reads and writes at once */
    CONNECTS = 1 << 4,   /* connects, listens or accepts */
    CHANGES = 1 << 5,    /* changes a file that it names */
    PRIVILEGED = 1 << 6, /* reaches other processes, other namespaces or the kernel */
    MAKES_FOLDER = 1 << 7,
};

/* Calls share a name here if their arguments are in the same places. */
/* clang-format off */
#define CALLS(X) \
    X(OPEN, OPENS) X(OPENAT, OPENS) X(OPENAT2, OPENS) X(OPEN_OTHER, OPENS) \
    X(READ, READS) X(READV, READS) X(RECVMSG, READS) X(READ_OTHER, READS) \
    X(WRITE, WRITES) X(SENDTO, WRITES) X(WRITEV, WRITES) X(SENDMSG, WRITES) X(SENDMMSG, WRITES) \
    X(WRITE_OTHER, WRITES) \
    X(SENDFILE, COPIES) X(SPLICE, COPIES) X(TEE, COPIES) X(VMSPLICE, COPIES) X(IO_SUBMIT, COPIES) \
    X(CONNECT, CONNECTS) X(LISTEN, CONNECTS) X(ACCEPT, CONNECTS) \
    X(UNLINK, CHANGES) X(UNLINKAT, CHANGES) X(RMDIR, CHANGES) \
    X(RENAME, CHANGES) X(RENAMEAT, CHANGES) X(RENAMEAT2, CHANGES) \
    X(MKDIR, MAKES_FOLDER) X(MKDIRAT, MAKES_FOLDER) \
    X(LINK, CHANGES) X(LINKAT, CHANGES) X(SYMLINK, CHANGES) X(SYMLINKAT, CHANGES) \
    X(TRUNCATE, CHANGES) X(CHMOD, CHANGES) X(FCHMOD, CHANGES) X(CHMODAT, CHANGES) \
    X(MOUNT, CHANGES) X(OPEN_TREE, CHANGES) \
    X(FSOPEN, PRIVILEGED) X(PTRACE, PRIVILEGED) X(PROCESS_VM, PRIVILEGED) X(KILL, PRIVILEGED) \
    X(SETNS, PRIVILEGED) X(UNSHARE, PRIVILEGED) X(SETUID, PRIVILEGED) X(MODULE, PRIVILEGED) \
    X(BPF, PRIVILEGED) X(IO_URING, PRIVILEGED) X(SOCKET, PRIVILEGED) \
    X(PIDFD_GETFD, PRIVILEGED | OPENS) \
    X(SOCKETCALL, READS | WRITES | CONNECTS | PRIVILEGED)
/* clang-format on */

#define AS_CALL(call, groups) CALL_##call,
#define AS_GROUPS(call, groups) GROUPS_OF_##call = (groups),
enum call { CALL_IGNORED, CALLS(AS_CALL) };
enum { CALLS(AS_GROUPS) };

struct call_kind {
    __u8 call;
    __u8 groups;
};

#define KIND_OF(call)                                                                              \
    {                                                                                              \
        CALL_##call, GROUPS_OF_##call                                                              \
    }

struct syscall {
    __u64 arguments[5];
    __s32 result;
    __u8 call;
    __u8 groups;
    __u8 word; /* the size of the caller's pointers */
};

#if defined(__TARGET_ARCH_x86)

#define X32_BIT 0x40000000
#define TS_COMPAT 2

#define AS_NATIVE(name, call, x86_64, i386, arm64, arm) [x86_64] = KIND_OF(call),
#define AS_COMPAT(name, call, x86_64, i386, arm64, arm) [i386] = KIND_OF(call),

/* The kernel functions at which a call enters, for each kind of caller. */
#define NATIVE_ENTRY(name) "__x64_sys_" #name
#define COMPAT_ENTRY(name) "__ia32_compat_sys_" #name "|__ia32_sys_" #name

static __always_inline __u32 syscall_number(const struct pt_regs *regs)
{
    return regs->orig_ax;
}

static __always_inline __u32 without_abi_bit(__u32 number)
{
    return number & ~X32_BIT;
}

static __always_inline bool caller_is_32_bit(const struct pt_regs *regs)
{
    return bpf_get_current_task_btf()->thread_info.status & TS_COMPAT;
}

static __always_inline __u64 first_argument(const struct pt_regs *regs)
{
    return caller_is_32_bit(regs) ? (__u32)regs->bx : regs->di;
}

static __always_inline struct syscall native_arguments(const struct pt_regs *regs)
{
    return (struct syscall){{regs->di, regs->si, regs->dx, regs->r10, regs->r8}};
}

static __always_inline struct syscall compat_arguments(const struct pt_regs *regs)
{
    __u32 words[] = {regs->bx, regs->cx, regs->dx, regs->si, regs->di};
    return (struct syscall){{words[0], words[1], words[2], words[3], words[4]}};
}

#elif defined(__TARGET_ARCH_arm64)

#define PSR_MODE32_BIT 0x10

#define AS_NATIVE(name, call, x86_64, i386, arm64, arm) [arm64] = KIND_OF(call),
#define AS_COMPAT(name, call, x86_64, i386, arm64, arm) [arm] = KIND_OF(call),

/* Most calls of 32-bit callers enter at the native function. */
#define NATIVE_ENTRY(name) "__arm64_sys_" #name
#define COMPAT_ENTRY(name) "__arm64_compat_sys_" #name

static __always_inline __u32 syscall_number(const struct pt_regs *regs)
{
    return regs->syscallno;
}

static __always_inline __u32 without_abi_bit(__u32 number)
{
    return number;
}

static __always_inline bool caller_is_32_bit(const struct pt_regs *regs)
{
    return regs->pstate & PSR_MODE32_BIT;
}

/* The first register holds the result once the call returns. */
static __always_inline __u64 first_argument(const struct pt_regs *regs)
{
    return regs->orig_x0;
}

static __always_inline struct syscall native_arguments(const struct pt_regs *regs)
{
    return (struct syscall){
        {regs->orig_x0, regs->regs[1], regs->regs[2], regs->regs[3], regs->regs[4]}};
}

static __always_inline struct syscall compat_arguments(const struct pt_regs *regs)
{
    __u32 words[] = {regs->orig_x0, regs->regs[1], regs->regs[2], regs->regs[3], regs->regs[4]};
    return (struct syscall){{words[0], words[1], words[2], words[3], words[4]}};
}

#else
#error "The sensor knows the system calls of x86-64 and arm64 only."
#endif

/* All the calls that an architecture lacks land on the entry NONE, which is never read. */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winitializer-overrides"
static const struct call_kind native_calls[CALL_NUMBERS] = {SYSCALL_NUMBERS(AS_NATIVE)};
static const struct call_kind compat_calls[CALL_NUMBERS] = {SYSCALL_NUMBERS(AS_COMPAT)};
#pragma clang diagnostic pop

/* Longer than need be: clang 14 puts a 32-byte table in a section that its BTF does not name. */
static const struct call_kind socketcalls[32] = {
    [1] = KIND_OF(SOCKET),    [3] = KIND_OF(CONNECT), [4] = KIND_OF(LISTEN),
    [5] = KIND_OF(ACCEPT),    [9] = KIND_OF(WRITE),   [10] = KIND_OF(READ),
    [11] = KIND_OF(SENDTO),   [12] = KIND_OF(READ),   [16] = KIND_OF(SENDMSG),
    [17] = KIND_OF(RECVMSG),  [18] = KIND_OF(ACCEPT), [19] = KIND_OF(READ_OTHER),
    [20] = KIND_OF(SENDMMSG),
};

/*
 * The kind of the call, or NULL if it is in none of the `wanted` groups. Under the tracepoint back
 * end every system call on the host comes through here, so most must leave after two loads.
 */
static __always_inline const struct call_kind *call_kind_of(const struct pt_regs *regs,
                                                            __u32 number, __u8 wanted)
{
    __u64 index = without_abi_bit(number);
    asm volatile("" : "+r"(index)); /* keeps the bound below on the register that is used */
    if (index >= NONE || !((native_calls[index].groups | compat_calls[index].groups) & wanted))
        return NULL;
    const struct call_kind *kind =
        caller_is_32_bit(regs) ? &compat_calls[index] : &native_calls[index];
    return kind->groups & wanted ? kind : NULL;
}

static __always_inline void syscall_read(struct syscall *out, const struct pt_regs *regs,
                                         const struct call_kind *kind)
{
    bool is_compat = caller_is_32_bit(regs);
    *out = is_compat ? compat_arguments(regs) : native_arguments(regs);
    if (kind->call == CALL_SOCKETCALL) {
        __u32 words[5] = {};
        kind = &socketcalls[out->arguments[0] & 31];
        bpf_probe_read_user(words, sizeof words, (void *)out->arguments[1]);
        *out = (struct syscall){{words[0], words[1], words[2], words[3], words[4]}};
    }
    out->call = kind->call;
    out->groups = kind->groups;
    out->word = is_compat ? 4 : 8;
}

/* For a hook inside the kernel: reads the call that led there, if it is of the `wanted` groups. */
__noinline int syscall_read_current(struct syscall *out, __u32 wanted)
{
    struct task_struct *task = bpf_get_current_task_btf();
    /* The registers of io_uring's threads are a copy of those of the thread that made them. */
    if (!out || (task->flags & PF_IO_WORKER))
        return false;
    const struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
    const struct call_kind *kind = call_kind_of(regs, syscall_number(regs), wanted);
    if (!kind)
        return false;
    syscall_read(out, regs, kind);
    return (out->groups & wanted) != 0;
}

/* A pointer or a size of `word` bytes in the caller's memory. */
static __always_inline __u64 user_word(__u32 word, __u64 address)
{
    __u64 value = 0;
    /* The last word of a page may have nothing behind it. */
    if (word == 4)
        bpf_probe_read_user(&value, 4, (void *)address);
    else
        bpf_probe_read_user(&value, 8, (void *)address);
    return value;
}

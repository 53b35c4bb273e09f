/* The system calls that the tracepoint back end follows on x86-64, 32-bit callers included. */
#pragma once

#include "kernel_types.h"

#define CALL_NUMBERS 512
#define X32_BIT 0x40000000

/* Calls are grouped by the places of their arguments. */
enum call {
    CALL_IGNORED,
    CALL_OPEN,
    CALL_READ,
    CALL_UNLINK,
    CALL_UNLINKAT,
    CALL_RENAME,
    CALL_RENAMEAT,
    CALL_CONNECT,
    CALL_SOCKETCALL,
    /* From here on, the call writes. */
    CALL_WRITE,
    CALL_SENDTO,
    CALL_SENDMSG,
    CALL_SENDMMSG,
    CALL_SENDFILE, /* out, in */
    CALL_TEE,      /* in, out */
    CALL_SPLICE,   /* in, offset, out */
};

static const __u8 calls_64[CALL_NUMBERS] = {
    [0] = CALL_READ,       /* read */
    [1] = CALL_WRITE,      /* write */
    [2] = CALL_OPEN,       /* open */
    [17] = CALL_READ,      /* pread64 */
    [18] = CALL_WRITE,     /* pwrite64 */
    [19] = CALL_READ,      /* readv */
    [20] = CALL_WRITE,     /* writev */
    [40] = CALL_SENDFILE,  /* sendfile */
    [42] = CALL_CONNECT,   /* connect */
    [44] = CALL_SENDTO,    /* sendto */
    [45] = CALL_READ,      /* recvfrom */
    [46] = CALL_SENDMSG,   /* sendmsg */
    [47] = CALL_READ,      /* recvmsg */
    [82] = CALL_RENAME,    /* rename */
    [85] = CALL_OPEN,      /* creat */
    [87] = CALL_UNLINK,    /* unlink */
    [257] = CALL_OPEN,     /* openat */
    [263] = CALL_UNLINKAT, /* unlinkat */
    [264] = CALL_RENAMEAT, /* renameat */
    [275] = CALL_SPLICE,   /* splice */
    [276] = CALL_TEE,      /* tee */
    [278] = CALL_WRITE,    /* vmsplice */
    [295] = CALL_READ,     /* preadv */
    [296] = CALL_WRITE,    /* pwritev */
    [299] = CALL_READ,     /* recvmmsg */
    [304] = CALL_OPEN,     /* open_by_handle_at */
    [307] = CALL_SENDMMSG, /* sendmmsg */
    [316] = CALL_RENAMEAT, /* renameat2 */
    [326] = CALL_SPLICE,   /* copy_file_range */
    [327] = CALL_READ,     /* preadv2 */
    [328] = CALL_WRITE,    /* pwritev2 */
    [437] = CALL_OPEN,     /* openat2 */
};

static const __u8 calls_32[CALL_NUMBERS] = {
    [3] = CALL_READ,         /* read */
    [4] = CALL_WRITE,        /* write */
    [5] = CALL_OPEN,         /* open */
    [8] = CALL_OPEN,         /* creat */
    [10] = CALL_UNLINK,      /* unlink */
    [38] = CALL_RENAME,      /* rename */
    [102] = CALL_SOCKETCALL, /* socketcall */
    [145] = CALL_READ,       /* readv */
    [146] = CALL_WRITE,      /* writev */
    [180] = CALL_READ,       /* pread64 */
    [181] = CALL_WRITE,      /* pwrite64 */
    [187] = CALL_SENDFILE,   /* sendfile */
    [239] = CALL_SENDFILE,   /* sendfile64 */
    [295] = CALL_OPEN,       /* openat */
    [301] = CALL_UNLINKAT,   /* unlinkat */
    [302] = CALL_RENAMEAT,   /* renameat */
    [313] = CALL_SPLICE,     /* splice */
    [315] = CALL_TEE,        /* tee */
    [316] = CALL_WRITE,      /* vmsplice */
    [333] = CALL_READ,       /* preadv */
    [334] = CALL_WRITE,      /* pwritev */
    [337] = CALL_READ,       /* recvmmsg */
    [342] = CALL_OPEN,       /* open_by_handle_at */
    [345] = CALL_SENDMMSG,   /* sendmmsg */
    [353] = CALL_RENAMEAT,   /* renameat2 */
    [362] = CALL_CONNECT,    /* connect */
    [369] = CALL_SENDTO,     /* sendto */
    [370] = CALL_SENDMSG,    /* sendmsg */
    [371] = CALL_READ,       /* recvfrom */
    [372] = CALL_READ,       /* recvmsg */
    [377] = CALL_SPLICE,     /* copy_file_range */
    [378] = CALL_READ,       /* preadv2 */
    [379] = CALL_WRITE,      /* pwritev2 */
    [417] = CALL_READ,       /* recvmmsg_time64 */
    [437] = CALL_OPEN,       /* openat2 */
};

/* Longer than need be: clang 14 puts a 32-byte table in a section that its BTF does not name. */
static const __u8 socketcalls[64] = {
    [3] = CALL_CONNECT,  [9] = CALL_WRITE, [10] = CALL_READ, [11] = CALL_SENDTO,   [12] = CALL_READ,
    [16] = CALL_SENDMSG, [17] = CALL_READ, [19] = CALL_READ, [20] = CALL_SENDMMSG,
};

struct syscall {
    __u64 arguments[5];
    __s64 result;
    __u32 call;
    __u32 word; /* the size of the caller's pointers */
};

static __always_inline bool caller_is_32_bit(void)
{
    return bpf_get_current_task_btf()->thread_info.status & TS_COMPAT;
}

/* Every system call on the host comes through here, so most must leave after two loads. */
static __always_inline enum call call_of(__u64 number)
{
    number = (__u32)number & ~X32_BIT;
    if (number >= CALL_NUMBERS)
        return CALL_IGNORED;
    __u8 wide = calls_64[number & (CALL_NUMBERS - 1)];
    __u8 narrow = calls_32[number & (CALL_NUMBERS - 1)];
    return (wide | narrow) && caller_is_32_bit() ? narrow : wide;
}

static __always_inline void syscall_read(struct syscall *out, struct pt_regs *regs, enum call call)
{
    if (!caller_is_32_bit()) {
        *out = (struct syscall){{regs->di, regs->si, regs->dx, regs->r10, regs->r8}, 0, call, 8};
        return;
    }
    __u32 words[5] = {regs->bx, regs->cx, regs->dx, regs->si, regs->di};
    if (call == CALL_SOCKETCALL) {
        call = socketcalls[words[0] & 31];
        bpf_probe_read_user(words, sizeof words, (void *)(__u64)words[1]);
    }
    *out = (struct syscall){{words[0], words[1], words[2], words[3], words[4]}, 0, call, 4};
}

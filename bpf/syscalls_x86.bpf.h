/* The system calls that are followed on x86-64, those of 32-bit callers included. */
#pragma once

#include "kernel_types.h"

#define CALL_NUMBERS 512
#define X32_BIT 0x40000000

/* Calls are grouped by the places of their arguments. The order of the groups is relied on. */
enum call {
    CALL_IGNORED,
    /* Opens. */
    CALL_OPEN,
    CALL_OPENAT,
    CALL_OPENAT2,
    CALL_OPEN_OTHER,
    /* Reads. */
    CALL_READ,
    CALL_RECVMSG,
    CALL_READ_OTHER,
    /* Changes to files by name. */
    CALL_UNLINK,
    CALL_UNLINKAT,
    CALL_RENAME,
    CALL_RENAMEAT,
    CALL_LINK,
    CALL_LINKAT,
    CALL_SYMLINK,
    CALL_SYMLINKAT,
    CALL_TRUNCATE,
    CALL_CHMOD,
    CALL_FCHMOD,
    CALL_CHMODAT,
    CALL_MOUNT,
    CALL_OPEN_TREE,
    /* Calls on other processes and on the kernel. */
    CALL_FSOPEN,
    CALL_PTRACE,
    CALL_PROCESS_VM,
    CALL_KILL,
    CALL_SETNS,
    CALL_UNSHARE,
    CALL_SETUID,
    CALL_MODULE,
    CALL_BPF,
    CALL_IO_URING,
    CALL_SOCKET,
    /* Sockets. */
    CALL_LISTEN,
    CALL_ACCEPT,
    CALL_CONNECT,
    CALL_SOCKETCALL,
    /* Writes. */
    CALL_WRITE,
    CALL_SENDTO,
    CALL_WRITEV,
    CALL_SENDMSG,
    CALL_SENDMMSG,
    CALL_WRITE_OTHER,
    /* Writes that also read. */
    CALL_SENDFILE, /* out, in */
    CALL_TEE,      /* in, out */
    CALL_SPLICE,   /* in, offset, out */
};

static const __u8 calls_64[CALL_NUMBERS] = {
    [0] = CALL_READ,          /* read */
    [1] = CALL_WRITE,         /* write */
    [2] = CALL_OPEN,          /* open */
    [17] = CALL_READ_OTHER,   /* pread64 */
    [18] = CALL_WRITE_OTHER,  /* pwrite64 */
    [19] = CALL_READ_OTHER,   /* readv */
    [20] = CALL_WRITEV,       /* writev */
    [40] = CALL_SENDFILE,     /* sendfile */
    [41] = CALL_SOCKET,       /* socket */
    [42] = CALL_CONNECT,      /* connect */
    [43] = CALL_ACCEPT,       /* accept */
    [44] = CALL_SENDTO,       /* sendto */
    [45] = CALL_READ,         /* recvfrom */
    [46] = CALL_SENDMSG,      /* sendmsg */
    [47] = CALL_RECVMSG,      /* recvmsg */
    [50] = CALL_LISTEN,       /* listen */
    [62] = CALL_KILL,         /* kill */
    [76] = CALL_TRUNCATE,     /* truncate */
    [82] = CALL_RENAME,       /* rename */
    [85] = CALL_OPEN_OTHER,   /* creat */
    [86] = CALL_LINK,         /* link */
    [87] = CALL_UNLINK,       /* unlink */
    [88] = CALL_SYMLINK,      /* symlink */
    [90] = CALL_CHMOD,        /* chmod */
    [91] = CALL_FCHMOD,       /* fchmod */
    [101] = CALL_PTRACE,      /* ptrace */
    [105] = CALL_SETUID,      /* setuid */
    [113] = CALL_SETUID,      /* setreuid */
    [117] = CALL_SETUID,      /* setresuid */
    [165] = CALL_MOUNT,       /* mount */
    [175] = CALL_MODULE,      /* init_module */
    [246] = CALL_MODULE,      /* kexec_load */
    [257] = CALL_OPENAT,      /* openat */
    [263] = CALL_UNLINKAT,    /* unlinkat */
    [264] = CALL_RENAMEAT,    /* renameat */
    [265] = CALL_LINKAT,      /* linkat */
    [266] = CALL_SYMLINKAT,   /* symlinkat */
    [268] = CALL_CHMODAT,     /* fchmodat */
    [272] = CALL_UNSHARE,     /* unshare */
    [275] = CALL_SPLICE,      /* splice */
    [276] = CALL_TEE,         /* tee */
    [278] = CALL_WRITE_OTHER, /* vmsplice */
    [288] = CALL_ACCEPT,      /* accept4 */
    [295] = CALL_READ_OTHER,  /* preadv */
    [296] = CALL_WRITE_OTHER, /* pwritev */
    [299] = CALL_READ_OTHER,  /* recvmmsg */
    [304] = CALL_OPEN_OTHER,  /* open_by_handle_at */
    [307] = CALL_SENDMMSG,    /* sendmmsg */
    [308] = CALL_SETNS,       /* setns */
    [310] = CALL_PROCESS_VM,  /* process_vm_readv */
    [311] = CALL_PROCESS_VM,  /* process_vm_writev */
    [313] = CALL_MODULE,      /* finit_module */
    [316] = CALL_RENAMEAT,    /* renameat2 */
    [320] = CALL_MODULE,      /* kexec_file_load */
    [321] = CALL_BPF,         /* bpf */
    [326] = CALL_SPLICE,      /* copy_file_range */
    [327] = CALL_READ_OTHER,  /* preadv2 */
    [328] = CALL_WRITEV,      /* pwritev2 */
    [425] = CALL_IO_URING,    /* io_uring_setup */
    [428] = CALL_OPEN_TREE,   /* open_tree */
    [430] = CALL_FSOPEN,      /* fsopen */
    [437] = CALL_OPENAT2,     /* openat2 */
    [452] = CALL_CHMODAT,     /* fchmodat2 */
};

static const __u8 calls_32[CALL_NUMBERS] = {
    [3] = CALL_READ,          /* read */
    [4] = CALL_WRITE,         /* write */
    [5] = CALL_OPEN,          /* open */
    [8] = CALL_OPEN_OTHER,    /* creat */
    [9] = CALL_LINK,          /* link */
    [10] = CALL_UNLINK,       /* unlink */
    [15] = CALL_CHMOD,        /* chmod */
    [21] = CALL_MOUNT,        /* mount */
    [23] = CALL_SETUID,       /* setuid */
    [26] = CALL_PTRACE,       /* ptrace */
    [37] = CALL_KILL,         /* kill */
    [38] = CALL_RENAME,       /* rename */
    [70] = CALL_SETUID,       /* setreuid */
    [83] = CALL_SYMLINK,      /* symlink */
    [92] = CALL_TRUNCATE,     /* truncate */
    [94] = CALL_FCHMOD,       /* fchmod */
    [102] = CALL_SOCKETCALL,  /* socketcall */
    [128] = CALL_MODULE,      /* init_module */
    [145] = CALL_READ_OTHER,  /* readv */
    [146] = CALL_WRITEV,      /* writev */
    [164] = CALL_SETUID,      /* setresuid */
    [180] = CALL_READ_OTHER,  /* pread64 */
    [181] = CALL_WRITE_OTHER, /* pwrite64 */
    [187] = CALL_SENDFILE,    /* sendfile */
    [193] = CALL_TRUNCATE,    /* truncate */
    [203] = CALL_SETUID,      /* setreuid */
    [208] = CALL_SETUID,      /* setresuid */
    [213] = CALL_SETUID,      /* setuid */
    [239] = CALL_SENDFILE,    /* sendfile */
    [283] = CALL_MODULE,      /* kexec_load */
    [295] = CALL_OPENAT,      /* openat */
    [301] = CALL_UNLINKAT,    /* unlinkat */
    [302] = CALL_RENAMEAT,    /* renameat */
    [303] = CALL_LINKAT,      /* linkat */
    [304] = CALL_SYMLINKAT,   /* symlinkat */
    [306] = CALL_CHMODAT,     /* fchmodat */
    [310] = CALL_UNSHARE,     /* unshare */
    [313] = CALL_SPLICE,      /* splice */
    [315] = CALL_TEE,         /* tee */
    [316] = CALL_WRITE_OTHER, /* vmsplice */
    [333] = CALL_READ_OTHER,  /* preadv */
    [334] = CALL_WRITE_OTHER, /* pwritev */
    [337] = CALL_READ_OTHER,  /* recvmmsg */
    [342] = CALL_OPEN_OTHER,  /* open_by_handle_at */
    [345] = CALL_SENDMMSG,    /* sendmmsg */
    [346] = CALL_SETNS,       /* setns */
    [347] = CALL_PROCESS_VM,  /* process_vm_readv */
    [348] = CALL_PROCESS_VM,  /* process_vm_writev */
    [350] = CALL_MODULE,      /* finit_module */
    [353] = CALL_RENAMEAT,    /* renameat2 */
    [357] = CALL_BPF,         /* bpf */
    [359] = CALL_SOCKET,      /* socket */
    [362] = CALL_CONNECT,     /* connect */
    [363] = CALL_LISTEN,      /* listen */
    [364] = CALL_ACCEPT,      /* accept4 */
    [369] = CALL_SENDTO,      /* sendto */
    [370] = CALL_SENDMSG,     /* sendmsg */
    [371] = CALL_READ,        /* recvfrom */
    [372] = CALL_RECVMSG,     /* recvmsg */
    [377] = CALL_SPLICE,      /* copy_file_range */
    [378] = CALL_READ_OTHER,  /* preadv2 */
    [379] = CALL_WRITEV,      /* pwritev2 */
    [417] = CALL_READ_OTHER,  /* recvmmsg */
    [425] = CALL_IO_URING,    /* io_uring_setup */
    [428] = CALL_OPEN_TREE,   /* open_tree */
    [430] = CALL_FSOPEN,      /* fsopen */
    [437] = CALL_OPENAT2,     /* openat2 */
    [452] = CALL_CHMODAT,     /* fchmodat2 */
};

/* Longer than need be: clang 14 puts a 32-byte table in a section that its BTF does not name. */
static const __u8 socketcalls[64] = {
    [1] = CALL_SOCKET,    [3] = CALL_CONNECT,  [4] = CALL_LISTEN,  [5] = CALL_ACCEPT,
    [9] = CALL_WRITE,     [10] = CALL_READ,    [11] = CALL_SENDTO, [12] = CALL_READ,
    [16] = CALL_SENDMSG,  [17] = CALL_RECVMSG, [18] = CALL_ACCEPT, [19] = CALL_READ_OTHER,
    [20] = CALL_SENDMMSG,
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

/* A pointer or a size in the caller's memory. */
static __always_inline __u64 user_word(const struct syscall *call, __u64 address)
{
    __u64 value = 0;
    bpf_probe_read_user(&value, sizeof value, (void *)address);
    return call->word == 4 ? (__u32)value : value;
}

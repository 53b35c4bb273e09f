/*
 * The system calls that are followed: each one's name, its `enum call`, and its numbers on x86-64,
 * i386, arm64 and 32-bit Arm.
 */
#pragma once

/* No call has this number. */
#define NONE 511

/* clang-format off */
#define SYSCALL_NUMBERS(X) \
    X(open,              OPEN,           2,    5, NONE,    5) \
    X(openat,            OPENAT,       257,  295,   56,  322) \
    X(openat2,           OPENAT2,      437,  437,  437,  437) \
    X(creat,             OPEN_OTHER,    85,    8, NONE,    8) \
    X(open_by_handle_at, OPEN_OTHER,   304,  342,  265,  371) \
    X(read,              READ,           0,    3,   63,    3) \
    X(recv,              READ,        NONE, NONE, NONE,  291) \
    X(recvfrom,          READ,          45,  371,  207,  292) \
    X(readv,             READV,         19,  145,   65,  145) \
    X(recvmsg,           RECVMSG,       47,  372,  212,  297) \
    X(pread64,           READ_OTHER,    17,  180,   67,  180) \
    X(preadv,            READ_OTHER,   295,  333,   69,  361) \
    X(preadv2,           READ_OTHER,   327,  378,  286,  392) \
    X(recvmmsg,          READ_OTHER,   299,  337,  243,  365) \
    X(recvmmsg_time64,   READ_OTHER,  NONE,  417, NONE,  417) \
    X(write,             WRITE,          1,    4,   64,    4) \
    X(send,              WRITE,       NONE, NONE, NONE,  289) \
    X(sendto,            SENDTO,        44,  369,  206,  290) \
    X(writev,            WRITEV,        20,  146,   66,  146) \
    X(pwritev2,          WRITEV,       328,  379,  287,  393) \
    X(sendmsg,           SENDMSG,       46,  370,  211,  296) \
    X(sendmmsg,          SENDMMSG,     307,  345,  269,  374) \
    X(pwrite64,          WRITE_OTHER,   18,  181,   68,  181) \
    X(pwritev,           WRITE_OTHER,  296,  334,   70,  362) \
    X(sendfile,          SENDFILE,      40,  187,   71,  187) \
    X(sendfile64,        SENDFILE,    NONE,  239, NONE,  239) \
    X(splice,            SPLICE,       275,  313,   76,  340) \
    X(copy_file_range,   SPLICE,       326,  377,  285,  391) \
    X(tee,               TEE,          276,  315,   77,  342) \
    X(vmsplice,          VMSPLICE,     278,  316,   75,  343) \
    X(io_submit,         IO_SUBMIT,    209,  248,    2,  246) \
    X(socket,            SOCKET,        41,  359,  198,  281) \
    X(connect,           CONNECT,       42,  362,  203,  283) \
    X(listen,            LISTEN,        50,  363,  201,  284) \
    X(accept,            ACCEPT,        43, NONE,  202,  285) \
    X(accept4,           ACCEPT,       288,  364,  242,  366) \
    X(socketcall,        SOCKETCALL,  NONE,  102, NONE, NONE) \
    X(unlink,            UNLINK,        87,   10, NONE,   10) \
    X(rmdir,             RMDIR,         84,   40, NONE,   40) \
    X(unlinkat,          UNLINKAT,     263,  301,   35,  328) \
    X(rename,            RENAME,        82,   38, NONE,   38) \
    X(renameat,          RENAMEAT,     264,  302,   38,  329) \
    X(renameat2,         RENAMEAT2,    316,  353,  276,  382) \
    X(mkdir,             MKDIR,         83,   39, NONE,   39) \
    X(mkdirat,           MKDIRAT,      258,  296,   34,  323) \
    X(link,              LINK,          86,    9, NONE,    9) \
    X(linkat,            LINKAT,       265,  303,   37,  330) \
    X(symlink,           SYMLINK,       88,   83, NONE,   83) \
    X(symlinkat,         SYMLINKAT,    266,  304,   36,  331) \
    X(truncate,          TRUNCATE,      76,   92,   45,   92) \
    X(truncate64,        TRUNCATE,    NONE,  193, NONE,  193) \
    X(chmod,             CHMOD,         90,   15, NONE,   15) \
    X(fchmod,            FCHMOD,        91,   94,   52,   94) \
    X(fchmodat,          CHMODAT,      268,  306,   53,  333) \
    X(fchmodat2,         CHMODAT,      452,  452,  452,  452) \
    X(mount,             MOUNT,        165,   21,   40,   21) \
    X(open_tree,         OPEN_TREE,    428,  428,  428,  428) \
    X(open_tree_attr,    OPEN_TREE,    467,  467,  467,  467) \
    X(fsopen,            FSOPEN,       430,  430,  430,  430) \
    X(ptrace,            PTRACE,       101,   26,  117,   26) \
    X(process_vm_readv,  PROCESS_VM,   310,  347,  270,  376) \
    X(process_vm_writev, PROCESS_VM,   311,  348,  271,  377) \
    X(pidfd_getfd,       PIDFD_GETFD,  438,  438,  438,  438) \
    X(kill,              KILL,          62,   37,  129,   37) \
    X(setns,             SETNS,        308,  346,  268,  375) \
    X(unshare,           UNSHARE,      272,  310,   97,  337) \
    X(setuid,            SETUID,       105,   23,  146,   23) \
    X(setuid32,          SETUID,      NONE,  213, NONE,  213) \
    X(setreuid,          SETUID,       113,   70,  145,   70) \
    X(setreuid32,        SETUID,      NONE,  203, NONE,  203) \
    X(setresuid,         SETUID,       117,  164,  147,  164) \
    X(setresuid32,       SETUID,      NONE,  208, NONE,  208) \
    X(init_module,       MODULE,       175,  128,  105,  128) \
    X(finit_module,      MODULE,       313,  350,  273,  379) \
    X(kexec_load,        MODULE,       246,  283,  104,  347) \
    X(kexec_file_load,   MODULE,       320, NONE,  294,  401) \
    X(bpf,               BPF,          321,  357,  280,  386) \
    X(io_uring_setup,    IO_URING,     425,  425,  425,  425)
/* clang-format on */

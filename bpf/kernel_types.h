/*
 * The kernel types that the programs read, and only the fields they use. libbpf relocates each
 * field against the running kernel, so building needs no BTF. A ___suffix marks another
 * version's layout of the same type.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_RAW 3
#define IPPROTO_IP 0
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_IPV6 41
#define IPPROTO_MPTCP 262
#define IP_RECVERR 11
#define IPV6_RECVERR 25
#define TCP_CLOSE 7
#define SOCK_DONE 1
#define PIDTYPE_PGID 2
#define PIDTYPE_SID 3
#define PF_EXITING 4
#define PF_IO_WORKER 0x10
#define PROC_SUPER_MAGIC 0x9fa0
#define BTRFS_SUPER_MAGIC 0x9123683e
#define PID_FS_MAGIC 0x50494446
#define AT_FDCWD (-100)
#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_IFIFO 0010000
#define FMODE_READ 1
#define FMODE_WRITE 2
#define O_FOR_EXEC 040 /* __FMODE_EXEC */
#define O_NOATIME 01000000
#define SIGNAL_GROUP_EXIT 4
#define MNT_NS_INTERNAL ((void *)-EINVAL)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
    __u32 len;
    const unsigned char *name;
};

struct super_block {
    __u32 s_dev;
    unsigned long s_magic;
};

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
};

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    int counter;
} atomic_t;

struct inode {
    unsigned short i_mode;
    kuid_t i_uid;
    struct super_block *i_sb;
    unsigned long i_ino;
    __s64 i_size;
    unsigned int i_nlink;
    __u32 i_rdev;
    __u32 i_generation;
    __s64 i_ctime_sec;
    __u32 i_ctime_nsec;
    atomic_t i_readcount;
    atomic_t i_writecount;
    void *i_private;
};

struct inode___6_6 {
    struct timespec64 __i_ctime;
};

struct inode___6_1 {
    struct timespec64 i_ctime;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
    struct mnt_namespace *mnt_ns;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_flags;
    unsigned int f_mode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct fs_struct {
    struct path root;
    struct path pwd;
};

struct mm_struct {
    unsigned long arg_start;
    unsigned long arg_end;
    unsigned long env_start;
    unsigned long env_end;
    struct file *exe_file;
};

struct linux_binprm {
    int argc;
    const char *filename;
    const char *interp;
};

struct ns_common {
    unsigned int inum;
};

struct net {
    struct ns_common ns;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct hlist_head {
    struct hlist_node *first;
};

struct hlist_node {
    struct hlist_node *next;
};

struct list_head {
    struct list_head *next;
    struct list_head *prev;
};

struct tty_struct {
    struct tty_struct *link; /* the other end of a pseudo-terminal */
    void *driver_data;       /* of a slave, its entry in /dev/pts */
};

struct tty_file_private {
    struct tty_struct *tty;
};

struct pid {
    unsigned int level;
    struct hlist_head tasks[1];
    struct upid numbers[1];
};

struct proc_inode {
    struct pid *pid;
    struct inode vfs_inode;
};

struct task_io_accounting {
    __u64 wchar;
    __u64 syscr;
    __u64 syscw;
    __u64 write_bytes;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct cred {
    kuid_t euid;
    struct user_namespace *user_ns;
};

struct nsproxy {
    struct uts_namespace *uts_ns;
    struct ipc_namespace *ipc_ns;
    struct mnt_namespace *mnt_ns;
    struct pid_namespace *pid_ns_for_children;
    struct net *net_ns;
    struct cgroup_namespace *cgroup_ns;
};

struct kernel_siginfo {
    int si_code;
};

struct kernfs_node {
    struct kernfs_node *__parent;
    const char *name;
    __u64 id;
};

struct kernfs_node___6_1 {
    struct kernfs_node *parent;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup {
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct io_cqe {
    __s32 res;
};

struct kiocb {
    struct file *ki_filp;
};

struct io_kiocb {
    struct file *file;
    __u8 opcode;
    struct io_cqe cqe;
};

struct signal_struct {
    struct list_head thread_head;
    struct pid *pids[4];
    struct tty_struct *tty;
    unsigned long maxrss;
    unsigned long long sum_sched_runtime;
    struct task_io_accounting ioac;
    atomic_t live;
    int group_exit_code;
    unsigned int flags;
};

struct sigaction {
    void *sa_handler;
};

struct k_sigaction {
    struct sigaction sa;
};

struct sighand_struct {
    struct k_sigaction action[64];
};

struct thread_info {
    __u32 status;
};

struct task_struct {
    void *stack;
    struct thread_info thread_info;
    int pid;
    int tgid;
    unsigned int flags;
    unsigned int ptrace;
    struct sched_entity se;
    struct task_io_accounting ioac;
    struct list_head tasks;
    struct list_head thread_node;
    struct nsproxy *nsproxy;
    struct list_head ptraced;
    struct list_head ptrace_entry;
    struct hlist_node pid_links[1];
    struct task_struct *group_leader;
    struct task_struct *real_parent;
    char comm[16];
    const struct cred *cred;
    struct css_set *cgroups;
    int exit_code;
    __u64 start_boottime;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct fs_struct *fs;
    struct files_struct *files;
    struct signal_struct *signal;
    struct sighand_struct *sighand;
};

#ifdef __TARGET_ARCH_arm64
struct pt_regs {
    __u64 regs[31];
    __u64 pstate;
    __u64 orig_x0;
    __s32 syscallno;
};
#else
struct pt_regs {
    unsigned long bx, cx, dx, si, di, r8, r10, orig_ax;
};
#endif

struct in6_addr {
    union {
        __u8 u6_addr8[16];
    } in6_u;
};

struct sock_common {
    unsigned char skc_state;
    __u32 skc_daddr;
    __u16 skc_dport;
    unsigned short skc_family;
    __u32 skc_rcv_saddr;
    __u16 skc_num;
    unsigned long skc_flags;
    struct in6_addr skc_v6_rcv_saddr;
    struct in6_addr skc_v6_daddr;
};

struct sock_cgroup_data {
    struct cgroup *cgroup;
};

struct sock {
    struct sock_common __sk_common;
    __u16 sk_type;
    __u16 sk_protocol;
    struct socket *sk_socket;
    struct pid *sk_peer_pid;
    const struct cred *sk_peer_cred;
    struct sock_cgroup_data sk_cgrp_data;
};

struct tcp_sock {
    __u64 bytes_received;
    __u64 bytes_acked;
    __u32 snd_una;
    __u32 snd_nxt;
    __u32 write_seq;
};

struct sockaddr_un {
    unsigned short sun_family;
};

struct unix_address {
    struct sockaddr_un name[0];
};

struct unix_sock {
    struct unix_address *addr;
    struct path path;
    struct sock *peer;
};

struct socket {
    struct file *file;
    struct sock *sk;
};

struct msghdr {
    void *msg_name;
};

#pragma clang attribute pop

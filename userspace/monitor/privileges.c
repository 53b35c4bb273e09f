#include "userspace/monitor/privileges.h"

#include <errno.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static bool is_among(cap_value_t capability, const cap_value_t *list, gsize count)
{
    for (gsize i = 0; i < count; i++)
        if (list[i] == capability)
            return true;
    return false;
}

/* This takes CAP_SETPCAP. Without that, no_new_privs keeps the bounding set from mattering. */
static void shrink_bounding_set(const cap_value_t *kept, gsize count)
{
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (!is_among(capability, kept, count))
            cap_drop_bound(capability);
}

/* Of `kept`, it keeps those that it has. */
static bool keep_only(const cap_value_t *kept, gsize count)
{
    cap_t own = cap_get_proc();
    cap_t wanted = cap_init();
    bool done = own && wanted;
    for (gsize i = 0; done && i < count; i++) {
        cap_flag_value_t has;
        done = cap_get_flag(own, kept[i], CAP_PERMITTED, &has) == 0 &&
               cap_set_flag(wanted, CAP_PERMITTED, 1, &kept[i], has) == 0 &&
               cap_set_flag(wanted, CAP_EFFECTIVE, 1, &kept[i], has) == 0;
    }
    done = done && cap_set_proc(wanted) == 0;
    cap_free(own);
    cap_free(wanted);
    return done && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

static bool keep_capabilities(const cap_value_t *kept, gsize count, GError **error)
{
    shrink_bounding_set(kept, count);
    if (!keep_only(kept, count))
        return fail(error, "can't give up capabilities: %s", g_strerror(errno));
    return true;
}

bool privileges_keep_for_monitor(bool clears_up, GError **error)
{
    const cap_value_t kept[] = {
        CAP_BPF,             /* to use the sensor's maps */
        CAP_SYS_PTRACE,      /* to read /proc */
        CAP_DAC_READ_SEARCH, /* likewise */
        CAP_SETUID,          /* to start the worker and the helpers */
        CAP_SETGID,          /* likewise */
        CAP_KILL,            /* to end them */
        CAP_NET_ADMIN,       /* to guard cgroups */
        CAP_DAC_OVERRIDE,    /* only to remove what `run` has made */
    };
    return keep_capabilities(kept, G_N_ELEMENTS(kept) - !clears_up, error);
}

bool privileges_keep_for_supervisor(GError **error)
{
    static const cap_value_t kept[] = {CAP_BPF, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_KILL};
    return keep_capabilities(kept, G_N_ELEMENTS(kept), error);
}

bool privileges_keep_for_files(GError **error)
{
    static const cap_value_t kept[] = {CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_CHOWN};
    return keep_capabilities(kept, G_N_ELEMENTS(kept), error);
}

bool privileges_give_up_capabilities(GError **error)
{
    return keep_capabilities(NULL, 0, error);
}

static bool switch_ids(const Account *worker)
{
    return setresgid(worker->gid, worker->gid, worker->gid) == 0 &&
           setresuid(worker->uid, worker->uid, worker->uid) == 0;
}

/* setfsuid() reports no failure, but given -1 it tells what is in force. */
static bool switch_ids_but_read_as(const Account *worker, const Account *reader)
{
    static const cap_value_t needed[] = {CAP_SETUID, CAP_SETGID};
    if (!account_take_groups(reader) || prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 ||
        !switch_ids(worker) || !keep_only(needed, G_N_ELEMENTS(needed)))
        return false;

    setfsgid(reader->gid);
    setfsuid(reader->uid);
    errno = EPERM;
    return (gid_t)setfsgid(-1) == reader->gid && (uid_t)setfsuid(-1) == reader->uid;
}

bool privileges_give_up(const Account *worker, const Account *reader, GError **error)
{
    shrink_bounding_set(NULL, 0);
    bool switched = reader ? switch_ids_but_read_as(worker, reader)
                           : setgroups(0, NULL) == 0 && switch_ids(worker);
    if (!switched || !keep_only(NULL, 0) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return fail(error, "can't become the unprivileged user %s: %s", worker->name,
                    g_strerror(errno));
    return true;
}

/* clang-format off */
static const char *const allowed_calls[] = {
    /* descriptors that it has */
    "read", "write", "writev", "pread64", "pwrite64", "lseek", "close", "fcntl", "fstat",
    "newfstatat", "stat", "ftruncate", "fsync", "fdatasync", "poll", "ppoll",
    "accept4", "recvfrom", "sendto", "sendmsg", "shutdown", "getsockopt", "setsockopt",
    "eventfd2", "timerfd_create", "timerfd_settime",
    /* memory and threads */
    "brk", "munmap", "mremap", "madvise", "futex", "rseq", "set_robust_list", "sched_yield",
    "sched_getaffinity", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "restart_syscall",
    "exit", "exit_group",
    /* what it may know */
    "getpid", "gettid", "getuid", "geteuid", "getrandom", "uname", "clock_gettime", "gettimeofday",
    "clock_nanosleep", "nanosleep",
};
/* clang-format on */

static int allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, condition);
}

static int add_rules(scmp_filter_ctx filter)
{
    for (gsize i = 0; i < G_N_ELEMENTS(allowed_calls); i++) {
        int call = seccomp_syscall_resolve_name(allowed_calls[i]);
        int status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
        if (status < 0)
            return status;
    }

    /* A filter can't read clone3's flags, and glibc falls back on clone. tgkill is for abort(). */
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0)
        ?: allow_if(filter, SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
        ?: allow_if(filter, SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0))
        ?: allow_if(filter, SCMP_SYS(mprotect), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0))
        ?: allow_if(filter, SCMP_SYS(socketpair), SCMP_A0(SCMP_CMP_EQ, AF_UNIX))
        ?: allow_if(filter, SCMP_SYS(prctl), SCMP_A0(SCMP_CMP_EQ, PR_SET_NAME))
        ?: allow_if(filter, SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, getpid()));
}

bool privileges_filter_calls(GError **error)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int status = filter ? add_rules(filter) : -ENOMEM;
    if (status == 0)
        status = seccomp_load(filter);
    seccomp_release(filter);
    if (status < 0)
        return fail(error, "can't filter the worker's system calls: %s", g_strerror(-status));
    return true;
}

#include "userspace/daemon/privileges.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* To use its maps, to read /proc and find secrets, and to read a file as its user would. */
#define KEPT                                                                                       \
    (1ULL << CAP_BPF | 1ULL << CAP_SYS_PTRACE | 1ULL << CAP_DAC_READ_SEARCH | 1ULL << CAP_SETUID | \
     1ULL << CAP_SETGID)

bool privileges_drop(GError **error)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2];
    for (int capability = 0; capability < 64; capability++)
        if (!(KEPT >> capability & 1))
            prctl(PR_CAPBSET_DROP, capability);
    bool known = syscall(SYS_capget, &header, sets) == 0;
    for (int i = 0; known && i < 2; i++) {
        guint32 kept = sets[i].permitted & (guint32)(KEPT >> 32 * i);
        sets[i] = (struct __user_cap_data_struct){kept, kept, 0};
    }
    return (known && syscall(SYS_capset, &header, sets) == 0 &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           fail(error, "can't give up capabilities: %s", g_strerror(errno));
}

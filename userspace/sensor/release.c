#include "userspace/sensor/release.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/launch/descriptors.h"

/* Any user can hold the lock, so it is waited for only this long in all. */
#define PATIENCE (20 * SECOND)
#define NAP (SECOND / 20)

#define FIRST_PID_NAMESPACE 0xEFFFFFFC

bool release_is_safe_at_any_time(const Btf *kernel)
{
    struct stat namespace;
    return kernel_btf_offset(kernel, "task_struct", "rcu_tasks_exit_list") >= 0 ||
           (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino == FIRST_PID_NAMESPACE);
}

/* The lock is on a file that every sensor on the host sees, whatever its mounts. */
static int open_lock(void)
{
    return open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
}

int release_hold_off(void)
{
    int lock = open_lock();
    if (lock >= 0)
        flock(lock, LOCK_SH | LOCK_NB);
    return lock;
}

static _Noreturn void release(GArray *links)
{
    setsid();
    prctl(PR_SET_NAME, "sensor-release");
    descriptors_close_all_but((const int *)(void *)links->data, links->len);

    /* Whoever reads this program's output must not wait for the releaser. */
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    int lock = chdir("/") == 0 ? open_lock() : -1;

    Micros waited = 0;
    for (guint i = 0; i < links->len; i++) {
        for (; lock >= 0 && waited < PATIENCE && flock(lock, LOCK_EX | LOCK_NB) < 0; waited += NAP)
            g_usleep(NAP);
        flock(lock, LOCK_UN);
        close(g_array_index(links, int, i));
    }
    _exit(0);
}

void release_in_background(const struct bpf_object_skeleton *skeleton)
{
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < skeleton->prog_cnt; i++) {
        const struct bpf_link *link = *skeleton->progs[i].link;
        int fd = link ? bpf_link__fd(link) : -1;
        if (fd >= 0)
            g_array_append_val(links, fd);
    }

    /*
     * The releaser waits until the caller has closed its links. The last close of a link is the
     * slow one.
     */
    int caller_holds[2];
    if (links->len == 0 || pipe2(caller_holds, O_CLOEXEC) < 0)
        return;
    if (fork() == 0) {
        char byte;
        close(caller_holds[1]);
        if (read(caller_holds[0], &byte, 1) <= 0)
            release(links);
    }

    for (int i = 0; i < skeleton->prog_cnt; i++)
        g_clear_pointer(skeleton->progs[i].link, bpf_link__destroy);
    close(caller_holds[0]);
    close(caller_holds[1]);
}

#include "userspace/probe/procfs.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MINOR_BITS 20

/* Fields of /proc/PID/stat, counted from the state, which follows the name. */
enum { STAT_PARENT = 1, STAT_USER_TIME = 11, STAT_SYSTEM_TIME = 12, STAT_STARTED = 19 };

static char *read_entry(guint32 pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static guint64 stat_field(const char *stat, int index)
{
    const char *at = strrchr(stat, ')');
    for (int i = 0; at && i <= index; i++)
        at = strchr(at + 1, ' ');
    return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

static Micros from_ticks(guint64 ticks)
{
    return (Micros)ticks * SECOND / sysconf(_SC_CLK_TCK);
}

bool procfs_read_usage(KernelEvent *event)
{
    g_autofree char *stat = read_entry(event->pid, "stat");
    g_autofree char *status = read_entry(event->pid, "status");
    g_autofree char *io = read_entry(event->pid, "io");
    if (!stat)
        return false;
    event->cpu = from_ticks(stat_field(stat, STAT_USER_TIME) + stat_field(stat, STAT_SYSTEM_TIME));
    event->peak = number_after(status, "\nVmHWM:") << 10;
    event->bytes = number_after(io, "\nwchar:");
    event->stored = number_after(io, "\nwrite_bytes:");
    return true;
}

bool procfs_read(pid_t pid, Running *process)
{
    g_autofree char *stat = read_entry(pid, "stat");
    g_autofree char *status = read_entry(pid, "status");
    if (!stat || !status ||
        (strstr(status, "\nState:\tZ") && number_after(status, "\nThreads:") <= 1))
        return false;
    *process = (Running){pid, (pid_t)stat_field(stat, STAT_PARENT), number_after(status, "\nUid:"),
                         from_ticks(stat_field(stat, STAT_STARTED))};
    return true;
}

static int by_age(const void *a, const void *b)
{
    const Running *one = a;
    const Running *other = b;
    return one->started == other->started  ? one->pid - other->pid
           : one->started < other->started ? -1
                                           : 1;
}

GArray *procfs_list(void)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Running));
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    Running process;
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_ascii_isdigit(*name) && procfs_read((pid_t)g_ascii_strtoll(name, NULL, 10), &process))
            g_array_append_val(all, process);
    g_array_sort(all, by_age);
    return all;
}

char *procfs_link(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *target = g_file_read_link(path, NULL);
    return target ? g_utf8_make_valid(target, -1) : NULL;
}

char *procfs_cgroup(pid_t pid)
{
    g_autofree char *text = read_entry(pid, "cgroup");
    const char *line = !text ? NULL : g_str_has_prefix(text, "0::") ? text : strstr(text, "\n0::");
    const char *path = line ? strchr(line, '/') : NULL;
    return path ? g_utf8_make_valid(path, (gssize)strcspn(path, "\n")) : NULL;
}

FileId procfs_identify(int fd)
{
    g_autofree char *entry = g_strdup_printf("fdinfo/%d", fd);
    g_autofree char *facts = read_entry(getpid(), entry);
    g_autofree char *table = read_entry(getpid(), "mountinfo");
    g_autofree char *mounts = g_strconcat("\n", table, NULL);
    g_autofree char *label =
        g_strdup_printf("\n%" G_GUINT64_FORMAT " ", number_after(facts, "mnt_id:"));
    const char *mount = strstr(mounts, label);
    const char *device = mount ? strchr(mount + strlen(label), ' ') : NULL;
    long generation = 0;
    ioctl(fd, FS_IOC_GETVERSION, &generation);
    return (FileId){number_after(facts, "\nino:"),
                    number_after(device, " ") << MINOR_BITS | number_after(device, ":"),
                    generation};
}

KernelEvent *procfs_read_exec(const KernelEvent *event)
{
    g_autofree char *list = g_strdup_printf("/proc/%u/cmdline", event->pid);
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", event->pid);
    g_autofree char *path = procfs_link((pid_t)event->pid, "exe");
    g_autofree char *block = NULL;
    gsize size = 0;
    g_file_get_contents(list, &block, &size, NULL);
    g_auto(GStrv) argv = split_block(block, size);
    Running process = {0};
    struct stat status = {0};
    procfs_read((pid_t)event->pid, &process);
    stat(link, &status);
    KernelEvent exec = *event;
    exec.kind = KERNEL_EXEC;
    exec.path = path ?: "";
    exec.argv = argv;
    exec.number = process.uid;
    exec.changed = status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000;
    exec.owner = status.st_uid;
    exec.mode = status.st_mode;
    return kernel_event_copy(&exec);
}

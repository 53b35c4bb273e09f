#include "userspace/sensor/procfs.h"

#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the state, which follows the name. */
enum { STAT_USER_TIME = 11, STAT_SYSTEM_TIME = 12 };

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

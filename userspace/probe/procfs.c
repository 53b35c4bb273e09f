#include "userspace/probe/procfs.h"

#include <limits.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the state, which follows the name. */
enum { STAT_PARENT = 1, STAT_USER_TIME = 11, STAT_SYSTEM_TIME = 12, STAT_STARTED = 19 };

Micros boot_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

char *procfs_entry(pid_t pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *bytes = NULL;
    g_file_get_contents(path, &bytes, size, NULL);
    return bytes;
}

GString *procfs_environment(pid_t pid)
{
    gsize size = 0;
    g_autofree char *bytes = procfs_entry(pid, "environ", &size);
    return g_string_new_len(bytes ?: "", (gssize)size);
}

const char *procfs_variable(const GString *environment, const char *name)
{
    gsize length = strlen(name);
    const char *end = environment->str + environment->len;
    for (const char *entry = environment->str; entry < end; entry += strlen(entry) + 1)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return NULL;
}

const char *procfs_home(const GString *environment)
{
    const char *home = procfs_variable(environment, "HOME") ?: "";
    return *home == '/' && strlen(home) < PATH_MAX && g_utf8_validate(home, -1, NULL) ? home : NULL;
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

ProcessUsage procfs_read_usage(pid_t pid)
{
    g_autofree char *stat = procfs_entry(pid, "stat", NULL);
    g_autofree char *status = procfs_entry(pid, "status", NULL);
    g_autofree char *io = procfs_entry(pid, "io", NULL);
    if (!stat)
        return (ProcessUsage){0};
    return (ProcessUsage){
        .cpu = from_ticks(stat_field(stat, STAT_USER_TIME) + stat_field(stat, STAT_SYSTEM_TIME)),
        .peak = number_after(status, "\nVmHWM:") << 10,
        .written = number_after(io, "\nwchar:"),
        .stored = number_after(io, "\nwrite_bytes:"),
    };
}

bool procfs_read(pid_t pid, Running *process)
{
    g_autofree char *stat = procfs_entry(pid, "stat", NULL);
    g_autofree char *status = procfs_entry(pid, "status", NULL);
    if (!stat || !status ||
        (strstr(status, "\nState:\tZ") && number_after(status, "\nThreads:") <= 1))
        return false;
    const char *uids = strstr(status, "\nUid:\t") ?: "\nUid:\t";
    *process = (Running){pid, (pid_t)stat_field(stat, STAT_PARENT), number_after(uids, "\t"),
                         number_after(uids + strlen("\nUid:\t"), "\t"),
                         from_ticks(stat_field(stat, STAT_STARTED))};
    return true;
}

bool procfs_still_runs(const Running *process)
{
    Running now;
    return process->pid > 0 && procfs_read(process->pid, &now) && now.started == process->started;
}

int procfs_compare_age(const void *a, const void *b)
{
    const Running *one = a;
    const Running *other = b;
    if (one->started == other->started)
        return one->pid - other->pid;
    return one->started < other->started ? -1 : 1;
}

void procfs_list_pids(GHashTable *pids)
{
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_ascii_isdigit(*name))
            g_hash_table_add(pids, GINT_TO_POINTER(g_ascii_strtoll(name, NULL, 10)));
}

/* Each thread has children of its own. */
static void add_children(GQueue *pids, pid_t parent)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", parent);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *name = g_strdup_printf("task/%s/children", thread);
        g_autofree char *list = procfs_entry(parent, name, NULL);
        char *at = list;
        for (gint64 child; at && (child = g_ascii_strtoll(at, &at, 10));)
            g_queue_push_tail(pids, GINT_TO_POINTER(child));
    }
}

GArray *procfs_list_trees(GHashTable *roots)
{
    bool lists_children = access("/proc/thread-self/children", F_OK) == 0;
    GQueue pids = G_QUEUE_INIT;
    g_autoptr(GHashTable) everyone = g_hash_table_new(NULL, NULL);
    if (!lists_children)
        procfs_list_pids(everyone);
    g_autoptr(GList) first = g_hash_table_get_keys(lists_children ? roots : everyone);
    for (const GList *root = first; root; root = root->next)
        g_queue_push_tail(&pids, root->data);

    GArray *found = g_array_new(FALSE, FALSE, sizeof(Running));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    while (!g_queue_is_empty(&pids)) {
        pid_t pid = GPOINTER_TO_INT(g_queue_pop_head(&pids));
        Running process;
        if (!g_hash_table_add(seen, GINT_TO_POINTER(pid)) || !procfs_read(pid, &process))
            continue;
        g_array_append_val(found, process);
        if (lists_children)
            add_children(&pids, pid);
    }
    g_array_sort(found, procfs_compare_age);
    return found;
}

char *procfs_link(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *target = g_file_read_link(path, NULL);
    return target ? g_utf8_make_valid(target, -1) : NULL;
}

char *procfs_cgroup(pid_t pid)
{
    g_autofree char *entry = procfs_entry(pid, "cgroup", NULL);
    g_autofree char *text = g_strconcat("\n", entry, NULL);
    const char *line = strstr(text, "\n0::");
    const char *path = line ? strchr(line, '/') : NULL;
    return path ? g_utf8_make_valid(path, (gssize)strcspn(path, "\n")) : NULL;
}

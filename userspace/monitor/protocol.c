#include "userspace/monitor/protocol.h"

#include "bpf/records.h"
#include "correlator/base/paths.h"

static void adopted_process_free(void *data)
{
    AdoptedProcess *process = data;
    g_free(process->exe);
    g_free(process->cgroup);
    g_free(process->arguments);
    g_free(process);
}

GPtrArray *adopted_processes_new(void)
{
    return g_ptr_array_new_with_free_func(adopted_process_free);
}

static void archive_process(Archive *archive, void **item)
{
    if (archive->loading)
        *item = g_new0(AdoptedProcess, 1);

    AdoptedProcess *process = *item;
    ARCHIVE(archive, process->running.pid);
    ARCHIVE(archive, process->running.parent);
    ARCHIVE(archive, process->running.uid);
    ARCHIVE(archive, process->running.started);
    archive_text(archive, &process->exe);
    archive_text(archive, &process->cgroup);
    archive_text(archive, &process->arguments);
    ARCHIVE(archive, process->changed);
    ARCHIVE(archive, process->owner);
    ARCHIVE(archive, process->mode);
}

void adopted_processes_archive(GPtrArray *processes, bool *complete, char **unguarded,
                               Archive *archive)
{
    archive_text(archive, unguarded);
    ARCHIVE(archive, *complete);
    archive_array(archive, processes, archive_process);
}

static bool is_text(const char text[PATH_MAX])
{
    return memchr(text, '\0', PATH_MAX) && g_utf8_validate(text, -1, NULL);
}

/* Below the mount and not the mount itself, since the root cgroup is the whole host. */
static bool is_cgroup_path(const char *path, const char *mount)
{
    g_autofree char *tidy = g_strdup(path);
    path_tidy(tidy);
    return mount && streq(tidy, path) && path_within(path, mount) && !streq(path, mount);
}

static bool names_cgroup(const MonitorRequest *request)
{
    switch (request->kind) {
    case REQUEST_CGROUP_ID:
    case REQUEST_GUARD_CGROUP:
    case REQUEST_FIND_CGROUPS:
    case REQUEST_REMOVE_CGROUP:
        return true;
    case REQUEST_ADOPT:
        return request->pid == 0;
    default:
        return false;
    }
}

static bool names_user_files(RequestKind kind)
{
    return kind == REQUEST_SECRET_FILES || kind == REQUEST_SECRET_FILE ||
           kind == REQUEST_LEARN_READERS || kind == REQUEST_MEMORY_FILES ||
           kind == REQUEST_MEMORY_FILE || kind == REQUEST_HARNESS_FILES;
}

bool monitor_request_check(const MonitorRequest *request, gsize size, const char *cgroup_mount,
                           GError **error)
{
    if (size != sizeof *request || request->kind >= REQUEST_KIND_COUNT)
        return fail(error, "the monitor knows no such request");
    if (request->tree >= TREES_MAX || request->pid > G_MAXINT32 || request->uid == G_MAXUINT32)
        return fail(error, "a number in the request is out of range");
    if (!is_text(request->path) || !is_text(request->home) || !is_text(request->text))
        return fail(error, "a text in the request is too long, or is not UTF-8");

    if (names_cgroup(request) && !is_cgroup_path(request->path, cgroup_mount))
        return fail(error, "%s is no cgroup v2 folder, or it is the root one", request->path);
    if (names_user_files(request->kind) && (*request->path != '/' || *request->home != '/'))
        return fail(error, "the path %s or %s is not absolute", request->path, request->home);
    return true;
}

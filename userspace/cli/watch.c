#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/launch/cgroup.h"

static struct {
    char *cgroup;
    int pid;
    gboolean forget;
} options;

/* Returns the cgroup's folder. The path may also be given as /proc/PID/cgroup shows it. */
static char *locate(const char *path, GError **error)
{
    g_autofree char *mount = cgroup_mount(error);
    g_autofree char *whole = g_canonicalize_filename(path, "/");
    if (!mount)
        return NULL;
    return g_str_has_prefix(whole, "/sys/fs/cgroup") || g_str_has_prefix(whole, mount)
               ? g_steal_pointer(&whole)
               : g_build_filename(mount, whole, NULL);
}

static int run(const Call *call, GError **error)
{
    if ((options.cgroup != NULL) == (options.pid > 0)) {
        fail(error, "expected either --cgroup PATH or --pid N");
        return EXIT_BAD_INPUT;
    }
    g_autofree char *cgroup = options.cgroup ? locate(options.cgroup, error) : NULL;
    g_autoptr(Client) daemon = cgroup || options.pid ? client_new(client_socket(), error) : NULL;
    if (!daemon)
        return EXIT_BAD_INPUT;
    Json *request = client_request_new("watch");
    json_put_text(request, "cgroup", cgroup);
    json_put_int(request, "pid", options.pid);
    json_put_flag(request, "forget", options.forget);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    if (field(reply, "session"))
        show("%s\n", field_text(reply, "session"));
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("cgroup", &options.cgroup, "PATH",
                "This cgroup; with * in it, each that matches, now or later"),
    NUMBER_OPTION("pid", &options.pid, "N", "This process and its descendants"),
    FLAG_OPTION("forget", &options.forget, "Stop following that pattern"),
    {0},
};

const Command command_watch = {
    "watch",
    "",
    "Have the daemon watch what is already running.\nPrints the new session's id.",
    "sudo sidelight watch --cgroup '/system.slice/agent-*.service'",
    KEEPS_ROOT,
    0,
    0,
    entries,
    run,
};

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "correlator/call/shell/syntax.h"
#include "userspace/cli/cli.h"
#include "userspace/cli/mode_marks.h"
#include "userspace/client/client.h"
#include "userspace/harness/harnesses.h"
#include "userspace/hook/protocol.h"
#include "userspace/launch/mount_namespace.h"

static struct {
    gboolean remove, observe, list;
} options;

static bool remove_file(const Harness *harness, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (unlink(path) < 0 && errno != ENOENT)
        return fail(error, "can't remove %s: %s", path, g_strerror(errno));
    rmdir(folder);
    rmdir(harness->settings_folder);
    return true;
}

/*
 * Writes through a symbolic link, and keeps the file's owner and mode. Empty text removes the file.
 */
static bool save(const Harness *harness, const char *name, const char *text, GError **error)
{
    g_autofree char *real = realpath(name, NULL);
    const char *path = real ?: name;
    if (!*text && streq(path, name))
        return remove_file(harness, path, error);

    struct stat status = {.st_mode = 0644};
    stat(path, &status);
    g_autofree char *folder = g_path_get_dirname(path);
    umask(0);
    g_mkdir_with_parents(folder, 0755);
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    if (!g_file_set_contents_full(path, text, -1, flags, (int)status.st_mode & 0777, error))
        return false;
    if (chown(path, status.st_uid, status.st_gid) < 0)
        return fail(error, "can't give %s back to its owner: %s", path, g_strerror(errno));
    return true;
}

static bool save_plugin(const Harness *harness, Hooking hooking, GError **error)
{
    if (!harness->plugin)
        return true;
    g_autofree char *text = hooking.command ? harness->plugin(hooking) : g_strdup("");
    return save(harness, harness->plugin_path, text, error);
}

static char *hook_command(const Harness *harness, GError **error)
{
    g_autofree char *hook = hook_beside_program(error);
    g_autofree char *quoted = hook ? shell_quote(hook) : NULL;
    return hook ? g_strdup_printf("%s %s --socket " SYSTEM_SOCKET "%s", quoted, harness->name,
                                  options.observe ? " --observe" : "")
                : NULL;
}

static void advise(const Harness *harness, const Policy *policy)
{
    g_autoptr(Client) daemon = client_new_impatient(SYSTEM_SOCKET, NULL);
    if (harness->hooks_off)
        log_message("note: %s", harness->hooks_off);
    if (!daemon)
        log_message("no daemon is up, so its calls are %s until you start `sudo sidelight daemon`",
                    options.observe || policy->agent.mode == MODE_OBSERVE ? "not recorded"
                                                                          : "denied");
}

static bool edit(const Harness *harness, const char *command, GError **error)
{
    g_autofree char *before = settings_read(harness->settings_path, error);
    g_autofree char *after =
        before ? harness->settings(before, (Hooking){command, !options.observe}, error) : NULL;
    if (!after) {
        g_prefix_error(error, "left %s as it is: ", harness->settings_path);
        return false;
    }

    if (!save_plugin(harness, (Hooking){command, !options.observe}, error))
        return false;
    if (streq(before, after)) {
        log_message("nothing to change in %s", harness->settings_path);
        return true;
    }
    if (!save(harness, harness->settings_path, after, error))
        return false;
    log_message("%s %s", command ? "put the hook into" : "took the hook out of",
                harness->settings_path);
    return true;
}

static bool install(const Call *call, const Harness *harness, GError **error)
{
    g_autoptr(Policy) policy = call_policy(call, error);
    g_autofree char *command = policy ? hook_command(harness, error) : NULL;
    if (!command || !edit(harness, command, error))
        return false;
    publish_mode(policy);
    advise(harness, policy);
    return true;
}

/* NULL-terminated. */
static GPtrArray *names_with_settings(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Harness *const *harness = harnesses; *harness; harness++)
        if ((*harness)->settings)
            g_ptr_array_add(names, (char *)(*harness)->name);
    g_ptr_array_add(names, NULL);
    return names;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(GPtrArray) list = names_with_settings();
    const char *const *names = (const char *const *)list->pdata;
    if (options.list) {
        for (; *names; names++)
            show("%s\n", *names);
        return EXIT_DONE;
    }

    const char *name = call->words[0];
    if (!name) {
        g_autofree char *known = g_strjoinv(", ", (char **)names);
        fail(error, "expected one of %s", known);
        return EXIT_BAD_INPUT;
    }
    if (!check_verb(name, names, error))
        return EXIT_BAD_INPUT;
    if (geteuid() != 0) {
        fail(error, "managed settings are root's; try: sudo sidelight setup %s", name);
        return EXIT_BAD_INPUT;
    }

    const Harness *harness = harness_named(name);
    bool done = options.remove ? edit(harness, NULL, error) : install(call, harness, error);
    return done ? EXIT_DONE : EXIT_BAD_INPUT;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("observe", &options.observe, "Never deny, even with the daemon down"),
    FLAG_OPTION("remove", &options.remove, "Take the hook out again"),
    FLAG_OPTION("list", &options.list, "Name the harnesses that it can set up"),
    {0},
};

const Command command_setup = {
    "setup",
    "HARNESS",
    "Install the hook in a harness's managed settings, for every user.",
    "sudo sidelight setup claude-code --observe",
    TAKES_POLICY | KEEPS_ROOT,
    0,
    1,
    entries,
    run,
};

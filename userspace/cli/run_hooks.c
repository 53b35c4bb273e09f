#include "userspace/cli/run_hooks.h"

#include "correlator/base/log.h"
#include "correlator/call/shell/syntax.h"
#include "userspace/harness/harnesses.h"
#include "userspace/hook/protocol.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* NULL if the file is to stay as it is. */
static char *edit_settings(const Harness *harness, Hooking hooking)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *before = settings_read(harness->settings_path, &error);
    g_autofree char *after = before ? harness->settings(before, hooking, &error) : NULL;
    if (!after && hooking.command)
        log_message("%s gets no hook, because of %s: %s", harness->name, harness->settings_path,
                    error->message);
    return streq(before, after) ? NULL : g_steal_pointer(&after);
}

static ManagedSettings settings_for(const Harness *harness, Hooking hooking)
{
    ManagedSettings settings = {harness->settings_folder, harness->settings_path};
    if (!harness->drop_in_path) {
        settings.text = edit_settings(harness, hooking);
        settings.drop_in_path = harness->plugin_path;
        settings.drop_in_text = harness->plugin ? harness->plugin(hooking) : NULL;
        return settings;
    }

    /*
     * With a drop-in, the hook that `setup` installed is hidden, or each call would be reported
     * twice.
     */
    if (!streq(harness->settings_path, harness->drop_in_path))
        settings.text = edit_settings(harness, (Hooking){0});
    settings.drop_in_path = harness->drop_in_path;
    settings.drop_in_text = harness->settings("", hooking, NULL);
    return settings;
}

bool run_hooks_add_settings(MountNamespace *mounts, bool observe, GError **error)
{
    for (const Harness *const *each = harnesses; *each; each++) {
        const Harness *harness = *each;
        if (!harness->settings)
            continue;

        g_autofree char *command = g_strdup_printf(
            "%s/sidelight-hook %s --socket %s%s", mount_namespace_programs(mounts), harness->name,
            mount_namespace_socket(mounts), observe ? " --observe" : "");
        ManagedSettings settings = settings_for(harness, (Hooking){command, !observe});
        if (!mount_namespace_add_settings(mounts, settings, error))
            return false;
    }
    return true;
}

char **run_hooks_environment(char **environment, const MountNamespace *mounts, bool observe)
{
    g_autofree char *path = g_strconcat(g_environ_getenv(environment, "PATH") ?: DEFAULT_PATH, ":",
                                        mount_namespace_programs(mounts), NULL);
    char **copy = g_environ_setenv(g_strdupv(environment), "PATH", path, TRUE);
    copy = g_environ_setenv(copy, SOCKET_VARIABLE, mount_namespace_socket(mounts), TRUE);
    if (observe)
        return g_environ_setenv(copy, OBSERVE_VARIABLE, "1", TRUE);
    return g_environ_unsetenv(copy, OBSERVE_VARIABLE);
}

void run_hooks_keep_in_process(HarnessCommand *command)
{
    const Harness *harness = harness_of_program(command->words->pdata[0]);
    if (harness && harness->keep_in_process)
        harness->keep_in_process(command);
}

static bool check_hook_would_run(const Harness *harness, const HarnessCommand *command,
                                 bool is_managed, GError **error)
{
    g_autofree char *any = harness_command_find_switch(command, harness->skips_hook);
    if (any)
        return fail(error, "with %s, %s would skip the hook and run unguarded; leave that out", any,
                    harness->program);

    g_autofree char *unmanaged =
        harness_command_find_switch(command, harness->skips_unmanaged_hook);
    if (!unmanaged || is_managed)
        return true;
    return fail(error,
                "with %s, %s would skip any hook but root's; leave that out, use sudo, or run this "
                "once: sudo sidelight setup %s",
                unmanaged, harness->program, harness->name);
}

bool run_hooks_add_without_root(HarnessCommand *command, GError **error)
{
    g_autofree char *hook = hook_beside_program(error);
    if (!hook)
        return false;

    g_autofree char *programs = g_path_get_dirname(hook);
    g_autofree char *path = g_strconcat(
        g_environ_getenv(command->environment, "PATH") ?: DEFAULT_PATH, ":", programs, NULL);
    command->environment = g_environ_setenv(command->environment, "PATH", path, TRUE);
    command->environment =
        g_environ_setenv(command->environment, SOCKET_VARIABLE, SYSTEM_SOCKET, TRUE);
    command->environment = g_environ_unsetenv(command->environment, OBSERVE_VARIABLE);
    run_hooks_keep_in_process(command);

    const Harness *harness = harness_of_program(command->words->pdata[0]);
    if (!harness)
        return true;
    bool is_managed = harness_is_set_up(harness, NULL);
    if (!check_hook_would_run(harness, command, is_managed, error))
        return false;
    if (is_managed)
        return true;

    g_autofree char *quoted = shell_quote(hook);
    g_autofree char *line = g_strdup_printf("%s %s --socket " SYSTEM_SOCKET, quoted, harness->name);
    g_autoptr(GError) failure = NULL;
    if (harness->hook_without_root &&
        harness->hook_without_root(command, (Hooking){line, true}, &failure))
        return true;
    return fail(
        error,
        "only root can give %s the hook%s%s; use sudo, or run this once: sudo sidelight setup %s",
        harness->program, failure ? ", because " : "", failure ? failure->message : "",
        harness->name);
}

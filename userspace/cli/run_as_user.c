#include "userspace/cli/run_as_user.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/cli/run_hooks.h"
#include "userspace/client/client.h"
#include "userspace/hook/protocol.h"
#include "userspace/launch/child.h"

static void remove_folder(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
    rmdir(folder);
}

static bool ask_to_watch(Client *daemon, pid_t child, const RunInfo *wishes, WatchedRun *watched,
                         GError **error)
{
    Json *request = client_request_new("launch");
    json_put_int(request, "pid", child);
    json_put_flag(request, "contain", wishes->contain);
    json_put_flag(request, "untrusted_prompt", wishes->untrusted_prompt);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    *watched =
        (WatchedRun){SYSTEM_SOCKET, field_int(reply, "run"), (guint32)field_int(reply, "tree")};
    return reply != NULL;
}

static int launch(Client *daemon, const HarnessCommand *command, const RunInfo *wishes,
                  RunEnding ending, GError **error)
{
    g_auto(GStrv) words = harness_command_words(command);
    child_block_signals();
    int go_ahead;
    pid_t child = child_start_held(words, command->environment, &go_ahead, error);
    if (child < 0)
        return EXIT_BAD_INPUT;

    bool watched = ask_to_watch(daemon, child, wishes, &ending.watched, error);
    child_release(go_ahead, watched);
    int status = child_wait(child);
    if (!watched)
        return EXIT_BAD_INPUT;
    bool passed = run_ending_conclude(&ending);
    return status == 0 && !passed ? EXIT_CHECK_FAILED : status;
}

int run_as_user(char **words, const RunInfo *wishes, RunEnding ending, GError **error)
{
    g_autoptr(Client) daemon = client_new(SYSTEM_SOCKET, NULL);
    if (!daemon) {
        fail(error,
             "with no daemon up, loading BPF programs needs root; try: sudo sidelight run -- %s",
             words[0]);
        return EXIT_BAD_INPUT;
    }

    g_autofree char *folder = g_dir_make_tmp("sidelight-XXXXXX", error);
    if (!folder)
        return EXIT_BAD_INPUT;
    g_auto(HarnessCommand) command = harness_command_new(words, g_get_environ(), folder);
    int status = EXIT_BAD_INPUT;
    if (run_hooks_add_without_root(&command, error))
        status = launch(daemon, &command, wishes, ending, error);
    remove_folder(folder);
    return status;
}

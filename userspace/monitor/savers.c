#include "userspace/monitor/savers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "userspace/launch/descriptors.h"
#include "userspace/monitor/privileges.h"
#include "userspace/probe/descriptor_passing.h"
#include "userspace/undo/saver.h"
#include "userspace/undo/vault.h"

static void begin_long_life(int socket, const char *name)
{
    /* It may outlive whoever reads the output of the command that started it. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    open("/dev/null", O_WRONLY);
    open("/dev/null", O_WRONLY);

    alarm(0);
    prctl(PR_SET_NAME, name);
    g_autoptr(GString) nothing = g_string_new(NULL);
    reply_send(socket, nothing, NULL, true);
}

bool serve_inspector(MonitorState *state, const MonitorRequest *request, GString *reply,
                     GError **error)
{
    const Owner *owner = state->owner;
    if (!state_give_up_privilege(state, owner->account, error))
        return false;
    begin_long_life(state->reply_socket, "sidelight-look");
    state->callbacks.inspect(state->reply_socket, &owner->files, state->policy, owner->home);
    return true;
}

/* Returns only if it fails. `setup` lacks its vault. */
static bool become_saver(SaverSetup setup, const char *store, const Account *worker,
                         const Account *user, GError **error)
{
    setup.vault = vault_open_part(store, setup.files, user->uid, error);
    const int kept[] = {setup.socket, setup.vault, setup.files->root};
    descriptors_close_all_but(kept, G_N_ELEMENTS(kept));
    if (setup.vault < 0 || !privileges_give_up(worker, user, error))
        return false;

    begin_long_life(setup.socket, "sidelight-saver");
    saver_serve(&setup);
}

static bool serve_as(MonitorState *state, const UserFiles *files, const Account *user,
                     const char *home, GError **error)
{
    sensor_unmap(state->sensor);
    SaverSetup setup = {state->reply_socket, .files = files, .policy = state->policy, .home = home};
    return become_saver(setup, state->callbacks.store_path, state->worker, user, error);
}

bool serve_saver(MonitorState *state, const MonitorRequest *request, GString *reply, GError **error)
{
    return serve_as(state, &state->owner->files, state->owner->account, state->owner->home, error);
}

/* The daemon's own view of the home folders may be read-only, so the caller's is used. */
bool serve_saver_for_caller(MonitorState *state, const MonitorRequest *request, GString *reply,
                            GError **error)
{
    Running before, after;
    g_auto(UserFiles) files = {0};
    pid_t pid = request->caller.pid;
    if (!procfs_read(pid, &before) || !user_files_open(&files, pid, error) ||
        !procfs_read(pid, &after) || before.started != after.started || before.uid != after.uid)
        return *error ? false : fail(error, "the caller has ended");
    g_autoptr(Account) user = account_of(after.uid);
    return serve_as(state, &files, user, user->home, error);
}

bool serve_remove_old_copies(MonitorState *state, const MonitorRequest *request, GString *reply,
                             GError **error)
{
    vault_remove_old(state->callbacks.store_path, state->policy);
    return true;
}

static _Noreturn void await_user(int socket, const char *store, const Policy *policy)
{
    guint32 uid;
    if (!receive_all(socket, &uid, sizeof uid))
        _exit(0);

    g_autoptr(GError) error = NULL;
    UserFiles files = {0};
    Account *user = account_of(uid);
    if (user_files_open(&files, 0, &error))
        become_saver((SaverSetup){socket, .files = &files, .policy = policy, .home = user->home},
                     store, account_of_worker(), user, &error);
    reply_send(socket, NULL, error, true);
    _exit(0);
}

int saver_start_for_command(const char *store, const Policy *policy, pid_t *saver, GError **error)
{
    int ends[2];
    pid_t pid = *saver = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0) {
        fail(error, "can't start a process: %s", g_strerror(errno));
        return -1;
    }
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        await_user(ends[1], store, policy);
    return ends[0];
}

#include "userspace/monitor/probes.h"

#include "correlator/base/credentials.h"
#include "userspace/hook/protocol.h"
#include "userspace/monitor/privileges.h"
#include "userspace/probe/harness_files.h"
#include "userspace/probe/host_snapshot.h"
#include "userspace/probe/memory_files.h"
#include "userspace/probe/secret_files.h"

static bool reply_with(GString *reply, Json *object)
{
    g_string_append(reply, object_text(object));
    json_object_put(object);
    return true;
}

bool serve_account(MonitorState *state, const MonitorRequest *request, GString *reply,
                   GError **error)
{
    if (!privileges_give_up(state->worker, NULL, error))
        return false;

    g_autoptr(Account) account = account_of(request->uid);
    AccountInfo info = {.operator_group = account_group_id(OPERATOR_GROUP),
                        .approver_group = account_group_id(APPROVER_GROUP)};
    g_strlcpy(info.name, account->name, sizeof info.name);
    g_string_append_len(reply, (const char *)&info, sizeof info);
    return true;
}

/* A process's environment, not yet looked at. */
typedef struct {
    char *bytes;
    gsize size;
} Block;

static Block read_environment(pid_t pid)
{
    Block block = {0};
    if (pid)
        block.bytes = procfs_entry(pid, "environ", &block.size);
    return block;
}

static const char *home_in(char **environment)
{
    const char *home = g_environ_getenv(environment, "HOME");
    return home && *home == '/' ? home : NULL;
}

bool serve_environment(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    Block block = read_environment((pid_t)request->pid);
    if (!privileges_give_up(state->worker, NULL, error))
        return false;

    g_auto(GStrv) environment = split_block(block.bytes, block.size);
    g_autofree char *credential = environment_credential(environment);
    Json *facts = json_object_new_object();
    json_put_text(facts, "home", home_in(environment));
    json_put_text(facts, "socket", g_environ_getenv(environment, SOCKET_VARIABLE));
    json_put_flag(facts, "environment_has_credential", credential != NULL);
    g_free(block.bytes);
    return reply_with(reply, facts);
}

static bool enter_user_files(MonitorState *state, const MonitorRequest *request, UserFiles *files,
                             GError **error)
{
    g_autoptr(Account) account = account_of(request->uid);
    return user_files_open(files, (pid_t)request->pid, error) &&
           privileges_give_up(state->worker, account, error);
}

bool serve_snapshot(MonitorState *state, const MonitorRequest *request, GString *reply,
                    GError **error)
{
    pid_t pid = (pid_t)request->pid;
    g_autoptr(Account) account = account_of(request->uid);
    g_autofree char *cwd = pid ? procfs_link(pid, "cwd") : NULL;
    Block block = read_environment(pid);
    g_autofree char *bytes = block.bytes;
    g_auto(UserFiles) files = {0};
    if (!enter_user_files(state, request, &files, error))
        return false;

    g_auto(GStrv) environment = split_block(bytes, block.size);
    const char *home = *request->home == '/' ? request->home : home_in(environment);
    if (home)
        set_text(&account->home, home);
    Json *snapshot = host_snapshot_take(&files, account, cwd ?: "/", environment);
    json_put_flag(snapshot, "is_host", files.is_host);
    return reply_with(reply, snapshot);
}

bool serve_secret_files(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    Block block = read_environment((pid_t)request->number);
    g_autofree char *bytes = block.bytes;
    g_auto(UserFiles) files = {0};
    if (!enter_user_files(state, request, &files, error))
        return false;

    g_auto(GStrv) environment = bytes ? split_block(bytes, block.size) : NULL;
    SecretProbe probe = {&files, state->policy, request->home, request->redaction_key};
    return reply_with(reply, secret_files_find(&probe, request->path, environment));
}

bool serve_secret_file(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    Block block = read_environment((pid_t)request->number);
    g_autofree char *bytes = block.bytes;
    g_auto(UserFiles) files = {0};
    if (!enter_user_files(state, request, &files, error))
        return false;

    g_auto(GStrv) environment = split_block(bytes, block.size);
    SecretProbe probe = {&files, state->policy, request->home, request->redaction_key};
    if (request->number)
        return reply_with(reply, secret_environment_describe(&probe, environment));
    return reply_with(reply, secret_file_describe(&probe, request->path, request->text));
}

bool serve_memory_files(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    g_auto(UserFiles) files = {0};
    if (!enter_user_files(state, request, &files, error))
        return false;
    MemoryProbe probe = {&files, state->policy, request->home};
    return reply_with(reply,
                      memory_files_find(&probe, request->path, state->callbacks.memory_folders));
}

bool serve_memory_file(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    g_auto(UserFiles) files = {0};
    if (!enter_user_files(state, request, &files, error))
        return false;
    MemoryProbe probe = {&files, state->policy, request->home};
    return reply_with(reply, memory_file_read(&probe, request->path));
}

bool serve_harness_files(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    g_auto(UserFiles) files = {0};
    if (!enter_user_files(state, request, &files, error))
        return false;
    FileQuery query = {request->path, *request->text ? request->text : NULL, request->number};
    return reply_with(reply, harness_files_read(&files, state->policy, request->home, query));
}

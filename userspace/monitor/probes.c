#include "userspace/monitor/probes.h"

#include "correlator/base/credentials.h"
#include "userspace/hook/protocol.h"
#include "userspace/probe/harness_files.h"
#include "userspace/probe/host_snapshot.h"
#include "userspace/probe/known_folders.h"
#include "userspace/probe/memory_files.h"
#include "userspace/probe/project_folders.h"
#include "userspace/probe/repository.h"
#include "userspace/probe/secret_files.h"

/* These two take over what they send. */
static bool reply_with_json(GString *reply, Json *object)
{
    g_string_append(reply, object_text(object));
    json_object_put(object);
    return true;
}

static bool reply_with_files(GString *reply, FileList *files)
{
    g_auto(Archive) archive = archive_for_saving();
    file_list_archive(files, &archive);
    file_list_free(files);
    return reply_append(reply, archive.bytes->data, archive.bytes->len);
}

static char **split_environment(const GString *environment)
{
    return split_block(environment->str, environment->len);
}

bool serve_account(MonitorState *state, const MonitorRequest *request, GString *reply,
                   GError **error)
{
    if (!state_give_up_privilege(state, NULL, error))
        return false;

    g_autoptr(Account) account = account_of(request->account.uid);
    AccountInfo info = {.operator_group = account_group_id(OPERATOR_GROUP),
                        .approver_group = account_group_id(APPROVER_GROUP)};
    g_strlcpy(info.name, account->name, sizeof info.name);
    g_strlcpy(info.home, account->home, sizeof info.home);
    return reply_append(reply, &info, sizeof info);
}

bool serve_is_of_run(MonitorState *state, const MonitorRequest *request, GString *reply,
                     GError **error)
{
    g_autoptr(GString) environment = procfs_environment(request->caller.pid);
    if (!state_give_up_privilege(state, NULL, error))
        return false;

    const char *socket = procfs_variable(environment, SOCKET_VARIABLE) ?: "";
    bool is_of_run = g_str_has_prefix(socket, RUN_DIRECTORY_PREFIX);
    return reply_append(reply, &is_of_run, sizeof is_of_run);
}

bool serve_environment(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    g_autoptr(GString) environment = trees_read_environment(state->trees, request->member, error);
    if (!environment || !state_give_up_privilege(state, NULL, error))
        return false;

    g_auto(GStrv) variables = split_environment(environment);
    g_autofree char *credential = environment_credential(variables);
    EnvironmentInfo info = {.has_credential = credential != NULL};
    g_strlcpy(info.home, procfs_home(environment) ?: "", sizeof info.home);
    return reply_append(reply, &info, sizeof info);
}

static bool read_as_owner(MonitorState *state, GError **error)
{
    return state_give_up_privilege(state, state->owner->account, error);
}

bool serve_snapshot(MonitorState *state, const MonitorRequest *request, GString *reply,
                    GError **error)
{
    const Owner *owner = state->owner;
    if (!read_as_owner(state, error))
        return false;

    g_auto(GStrv) variables = split_environment(owner->environment);
    Account account = *owner->account;
    account.home = owner->home;
    return reply_with_json(
        reply, host_snapshot_take(&owner->files, &account, owner->cwd ?: "/", variables));
}

bool serve_project(MonitorState *state, const MonitorRequest *request, GString *reply,
                   GError **error)
{
    if (!read_as_owner(state, error))
        return false;

    Json *snapshot = json_object_new_object();
    host_snapshot_put_project(snapshot, &state->owner->files, state->owner->home,
                              request->workspace.path);
    return reply_with_json(reply, snapshot);
}

bool serve_project_folders(MonitorState *state, const MonitorRequest *request, GString *reply,
                           GError **error)
{
    if (!read_as_owner(state, error))
        return false;
    const Owner *owner = state->owner;
    Json *found =
        project_folders_find(&owner->files, request->workspace.path, owner->home, state->policy);
    known_folders_add(found, &owner->files, owner->home, state->policy);
    return reply_with_json(reply, found);
}

bool serve_real_path(MonitorState *state, const MonitorRequest *request, GString *reply,
                     GError **error)
{
    if (!read_as_owner(state, error))
        return false;
    g_autofree char *real = user_files_real_start(&state->owner->files, request->workspace.path);
    Json *found = json_object_new_object();
    json_put_text(found, "real", real);
    return reply_with_json(reply, found);
}

bool serve_checkout(MonitorState *state, const MonitorRequest *request, GString *reply,
                    GError **error)
{
    return read_as_owner(state, error) &&
           reply_with_json(reply,
                           repository_describe(&state->owner->files, request->workspace.path));
}

static SecretProbe secret_probe(const MonitorState *state, const guint8 *redaction_key)
{
    return (SecretProbe){&state->owner->files, state->policy, state->owner->home, redaction_key};
}

bool serve_secret_files(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    const SecretFilesRequest *asked = &request->secret_files;
    TreeMember harness = {asked->owner.tree, asked->harness};
    g_autoptr(GString) of_harness =
        harness.pid ? trees_read_environment(state->trees, harness, error) : NULL;
    if ((harness.pid && !of_harness) || !read_as_owner(state, error))
        return false;

    SecretProbe probe = secret_probe(state, asked->redaction_key);
    if (of_harness)
        probe.home = procfs_home(of_harness) ?: probe.home;
    const GString *environment = of_harness ?: state->owner->environment;
    g_auto(GStrv) variables = environment->len ? split_environment(environment) : NULL;
    return reply_with_json(reply, secret_files_find(&probe, asked->workspace, variables));
}

bool serve_secret_file(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    const SecretFileRequest *asked = &request->secret_file;
    SecretProbe probe = secret_probe(state, asked->redaction_key);
    return read_as_owner(state, error) &&
           reply_with_json(reply, secret_file_describe(&probe, asked->path, asked->known_name));
}

bool serve_secret_environment(MonitorState *state, const MonitorRequest *request, GString *reply,
                              GError **error)
{
    const SecretEnvironmentRequest *asked = &request->secret_environment;
    TreeMember harness = {asked->owner.tree, asked->harness};
    g_autoptr(GString) environment = trees_read_environment(state->trees, harness, error);
    if (!environment || !read_as_owner(state, error))
        return false;

    g_auto(GStrv) variables = split_environment(environment);
    SecretProbe probe = secret_probe(state, asked->redaction_key);
    return reply_with_json(reply, secret_environment_describe(&probe, variables));
}

static TextProbe text_probe(const MonitorState *state)
{
    const Owner *owner = state->owner;
    return (TextProbe){&owner->files, state->policy, owner->account, owner->home,
                       owner->first_home};
}

bool serve_memory_files(MonitorState *state, const MonitorRequest *request, GString *reply,
                        GError **error)
{
    TextProbe probe = text_probe(state);
    return read_as_owner(state, error) &&
           reply_with_files(reply, memory_files_find(&probe, request->workspace.path,
                                                     state->callbacks.memory_folders));
}

bool serve_memory_file(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    TextProbe probe = text_probe(state);
    return read_as_owner(state, error) &&
           reply_with_files(reply, memory_file_read(&probe, request->memory_file.path));
}

bool serve_harness_files(MonitorState *state, const MonitorRequest *request, GString *reply,
                         GError **error)
{
    const HarnessFilesRequest *asked = &request->harness_files;
    TextProbe probe = text_probe(state);
    FileQuery query = {asked->path, *asked->pattern ? asked->pattern : NULL, asked->tail};
    return read_as_owner(state, error) &&
           reply_with_files(reply, harness_files_read(&probe, query));
}

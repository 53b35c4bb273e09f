#include "userspace/watch/secret_survey.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "userspace/watch/inspector_link.h"

/* After this many files, any other counts as a secret whose values and hosts are unknown. */
#define LOOKS_MAX 4096

typedef struct {
    GHashTable *surveyed; /* version_of() each secret file that has been looked at */
    GHashTable *compared; /* likewise, of those that have been compared with what is pushed */
} Survey;

static Survey *state_of(const Run *run)
{
    return run_state(run, &secret_survey_part);
}

static void init_state(void *state, const Run *run)
{
    Survey *self = state;
    self->surveyed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->compared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void clear_state(void *state)
{
    Survey *self = state;
    g_hash_table_unref(self->surveyed);
    g_hash_table_unref(self->compared);
}

static char *version_of(FileId file, Micros changed)
{
    return g_strdup_printf("%u %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT, file.device, file.inode,
                           changed);
}

static void copy_redaction_key(const Run *run, guint8 key[REDACTION_KEY_BYTES])
{
    memcpy(key, redactor_key(recorder_redactor(run_recorder(run))), REDACTION_KEY_BYTES);
}

static void tell_kernel(const Run *run, const MonitorRequest *request)
{
    g_autoptr(GError) failure = NULL;
    if (!monitor_tell(run_worker(run)->monitor, request, &failure))
        run_note_gap(run, GAP_FLOW, failure->message);
}

/* The bit of the file's kind of secret if only that kind's readers may read it, else 0. */
static guint32 who_may_read(const Run *run, Json *file, const char *home)
{
    const Policy *policy = run_context(run)->policy;
    const char *path = field_text(file, "path") ?: "";
    const Secret *secret = policy_secret_at(policy, path, home);
    const Session *first = run_first_session(run);
    if (!secret || streq(secret->name, "harness") || field_flag(file, "harmless") ||
        objective_owns_secret(session_objective(first), secret, path))
        return 0;
    return sensor_secret_bit(policy, secret);
}

/*
 * Hands the fingerprints to the redactor and removes them: they are too weak a hash to be stored.
 */
static void take_values(Run *run, Json *file)
{
    Json *values = field(file, "values");
    for (gsize i = 0; i < items_count(values); i++) {
        Json *value = item_at(values, i);
        Redactor *redactor = recorder_redactor(run_recorder(run));
        redactor_learn(redactor, json_object_get_uint64(field(value, "fingerprint")));
        if (field(value, "anchor"))
            redactor_learn(redactor, json_object_get_uint64(field(value, "anchor")));
        json_object_object_del(value, "fingerprint");
        json_object_object_del(value, "anchor");
    }
    g_hash_table_add(state_of(run)->surveyed,
                     version_of(file_id_read(file), field_int(file, "changed")));
}

static void record(Run *run, Json *files, Json *links)
{
    for (gsize i = 0; i < items_count(files); i++)
        take_values(run, item_at(files, i));
    recorder_take_fact(run_recorder(run),
                       &(LogEvent){LOG_SECRETS, run_now(run), .secrets = {files, links}});
}

static Json *find_secret_files(Run *run, const char *workspace, pid_t harness)
{
    MonitorRequest survey = {REQUEST_SECRET_FILES, .secret_files = {run_owner(run), harness}};
    copy_redaction_key(run, survey.secret_files.redaction_key);
    REQUEST_SET_TEXT(survey.secret_files.workspace, workspace);
    return run_probe_json(run, &survey);
}

/* `harness` is the process whose HOME is `home`, or 0 if that is the owner's first. */
static void survey_usual_places(Run *run, const char *home, const char *workspace, pid_t harness)
{
    g_autoptr(Json) found = find_secret_files(run, workspace, harness);
    Json *files = field(found, "files");
    Json *links = field(found, "links");
    if (field_flag(found, "cut"))
        run_note_gap(
            run, GAP_FLOW,
            "there are so many secret files that some are known only by their usual names");

    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        if (!field(file, "inode"))
            continue;
        LearnFileRequest learnt = {file_id_read(file), who_may_read(run, file, home)};
        tell_kernel(run, &(MonitorRequest){REQUEST_LEARN_FILE, .learn_file = learnt});
    }
    for (gsize i = 0; i < items_count(links); i++) {
        const char *pattern = field_text(item_at(links, i), "pattern");
        MonitorRequest request = {REQUEST_LEARN_PATH};
        REQUEST_SET_TEXT(request.learn_path.pattern, pattern);
        if (pattern)
            tell_kernel(run, &request);
    }
    if (files)
        record(run, files, links);
}

static void survey_owner(Run *run)
{
    const Context *context = run_context(run);
    survey_usual_places(run, context->home, context->cwd ?: context->home, 0);
}

void secret_survey_take_home(Run *run, const char *home, pid_t harness)
{
    survey_usual_places(run, home, home, harness);
}

static bool reads_possible_secret(const KernelEvent *open)
{
    if (open->plain || open->folded)
        return false;
    return open->reads && open->outcome == OUTCOME_DONE && S_ISREG(open->mode);
}

/* `known_name` is the path by which the policy knows the secret. */
static Json *describe_file(Run *run, const char *path, const char *known_name)
{
    MonitorRequest request = {REQUEST_SECRET_FILE, .secret_file = {run_owner(run)}};
    copy_redaction_key(run, request.secret_file.redaction_key);
    REQUEST_SET_TEXT(request.secret_file.path, path);
    REQUEST_SET_TEXT(request.secret_file.known_name, known_name);
    return run_probe_json(run, &request) ?: json_object_new_object();
}

/* Takes over `file`. */
static void record_one(Run *run, Json *file)
{
    g_autoptr(Json) files = json_object_new_array();
    json_push(files, file);
    record(run, files, NULL);
}

void secret_survey_take_file(Run *run, const char *path)
{
    if (*path == '/' && !contents_of(host_contents(run_host(run)), path))
        record_one(run, describe_file(run, path, path));
}

void secret_survey_refresh(Run *run)
{
    const Context *context = run_context(run);
    g_autoptr(Json) found = find_secret_files(run, context->cwd ?: context->home, 0);
    Json *files = field(found, "files");
    for (gsize i = 0;
         i < items_count(files) && g_hash_table_size(state_of(run)->surveyed) < LOOKS_MAX; i++) {
        Json *file = item_at(files, i);
        g_autofree char *version = version_of(file_id_read(file), field_int(file, "changed"));
        if (!field(file, "values") || g_hash_table_contains(state_of(run)->surveyed, version))
            continue;
        g_hash_table_remove(state_of(run)->compared, field_text(file, "path") ?: "");
        record_one(run, json_object_get(file));
    }
}

static void survey_opened(Run *run, const KernelEvent *open, const char *path)
{
    Json *file = describe_file(run, open->path, path);

    /* A file that has been changed or replaced since it was opened may have held anything. */
    if (field_int(file, "changed") != open->changed || file_id_read(file).inode != open->file.inode)
        json_put_flag(file, "harmless", false);
    if (!field(file, "values"))
        json_put(file, "values", json_object_new_array());
    json_put_text(file, "path", path);
    record_one(run, file);
}

/* Whether the secret is a project's, and may have values that its remotes have too. */
static bool may_be_pushed(const Run *run, const char *path)
{
    const Context *context = run_context(run);
    const Secret *secret = policy_secret_at(context->policy, path, context->home);
    const Content *content = contents_of(host_contents(run_host(run)), path);
    bool is_in_home = path_after_home(path, context->home) &&
                      !strchr(path_after_home(path, context->home) + 1, '/');
    return secret && secret->project && content && !content->is_harmless && !is_in_home;
}

/* `file` is the name by which the secret at `path` was opened. */
static void compare_with_remotes(Run *run, const char *file, const char *path)
{
    const Context *context = run_context(run);
    g_autoptr(Json) request = json_object_new_object();
    json_put_text(request, "secret", file);
    json_put_text(request, "workspace",
                  session_objective(run_first_session(run))->workspace ?: context->cwd);
    g_autoptr(Json) found = inspector_ask(run, request);
    if (items_count(field(found, "pushed")) == 0 && !field(found, "worktree"))
        return;
    json_put_text(found, "path", path);
    record_one(run, json_object_get(found));
}

void secret_survey_compare(Run *run, const char *path)
{
    if (may_be_pushed(run, path) && g_hash_table_add(state_of(run)->compared, g_strdup(path)))
        compare_with_remotes(run, path, path);
}

char *secret_survey_follow(Run *run, const KernelEvent *open)
{
    if (!reads_possible_secret(open) || g_hash_table_size(state_of(run)->surveyed) >= LOOKS_MAX)
        return NULL;
    g_autofree char *path = host_secret_path(run_host(run), open);
    if (!path || g_str_has_prefix(path, "/proc/"))
        return NULL;

    bool was_known = contents_of(host_contents(run_host(run)), path) != NULL;
    if (g_hash_table_add(state_of(run)->surveyed, version_of(open->file, open->changed)))
        survey_opened(run, open, path);
    if (may_be_pushed(run, path) &&
        g_hash_table_add(state_of(run)->compared, version_of(open->file, open->changed)))
        compare_with_remotes(run, open->path, path);
    return was_known ? NULL : g_steal_pointer(&path);
}

void secret_survey_take_environment(Run *run, pid_t pid)
{
    MonitorRequest request = {REQUEST_SECRET_ENVIRONMENT,
                              .secret_environment = {run_owner(run), pid}};
    copy_redaction_key(run, request.secret_environment.redaction_key);
    Json *file = run_probe_json(run, &request);
    if (file)
        record_one(run, file);
}

const RunPart secret_survey_part = {sizeof(Survey), init_state, clear_state,
                                    .owner_found = survey_owner};

#include "userspace/watch/secret_survey.h"

#include <sys/stat.h>

/* Past this, a file counts as a secret whose values and hosts are not known. */
#define LOOKS_MAX 4096

static char *version_of(FileId file, Micros changed)
{
    return g_strdup_printf("%u %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT, file.device, file.inode,
                           changed);
}

static MonitorRequest request_for(const Run *run, RequestKind kind, const char *path,
                                  const char *home)
{
    MonitorRequest request = monitor_request_for(kind, path, home ?: run_context(run)->home);
    memcpy(request.redaction_key, redactor_key(recorder_redactor(run->recorder)),
           sizeof request.redaction_key);
    return request;
}

static void tell_kernel(const Run *run, const MonitorRequest *request)
{
    g_autoptr(GError) failure = NULL;
    if (!monitor_tell(run->worker->monitor, request, &failure))
        run_note_gap(run, GAP_FLOW, failure->message);
}

/* The bit of its kind if only its readers may read it, else 0. */
static guint32 who_may_read(const Run *run, Json *file, const char *home)
{
    const Policy *policy = run_context(run)->policy;
    const char *path = field_text(file, "path") ?: "";
    const Secret *secret = policy_secret_at(policy, path, home);
    const Session *first = correlator_sessions(recorder_correlator(run->recorder))->pdata[0];
    if (!secret || streq(secret->name, "harness") || field_flag(file, "harmless") ||
        objective_owns_secret(session_objective(first), secret, path))
        return 0;
    return sensor_secret_bit(policy, secret);
}

/* A fingerprint is too weak a hash to be stored. */
static void take_values(Run *run, Json *file)
{
    Json *values = field(file, "values");
    for (gsize i = 0; i < items_count(values); i++) {
        Json *value = item_at(values, i);
        redactor_learn(recorder_redactor(run->recorder),
                       json_object_get_uint64(field(value, "fingerprint")));
        json_object_object_del(value, "fingerprint");
    }
    g_hash_table_add(run->surveyed, version_of(file_id_read(file), field_int(file, "changed")));
}

static void record(Run *run, Json *files, Json *links)
{
    for (gsize i = 0; i < items_count(files); i++)
        take_values(run, item_at(files, i));
    recorder_take_fact(run->recorder,
                       &(LogEvent){LOG_SECRETS, run_now(run), .secrets = {files, links}});
}

void secret_survey_take(Run *run, const char *home, const char *cwd, pid_t with_environment)
{
    MonitorRequest survey = request_for(run, REQUEST_SECRET_FILES, cwd ?: home, home);
    survey.number = with_environment;
    g_autoptr(Json) found = run_ask_as_owner(run, survey);
    Json *files = field(found, "files");
    Json *links = field(found, "links");
    if (field_flag(found, "cut"))
        run_note_gap(
            run, GAP_FLOW,
            "there are so many secret files that some are known only by their usual names");

    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        if (field(file, "inode"))
            tell_kernel(run, &(MonitorRequest){REQUEST_LEARN_FILE, .file = file_id_read(file),
                                               .number = who_may_read(run, file, home)});
    }
    for (gsize i = 0; i < items_count(links); i++) {
        const char *pattern = field_text(item_at(links, i), "pattern");
        MonitorRequest request = monitor_request_for(REQUEST_LEARN_PATH, pattern, NULL);
        if (pattern)
            tell_kernel(run, &request);
    }
    if (files)
        record(run, files, links);
}

void secret_survey_follow(Run *run, const KernelEvent *open)
{
    if (open->plain || !open->reads || open->folded || open->outcome != OUTCOME_DONE ||
        !S_ISREG(open->mode) || g_hash_table_size(run->surveyed) >= LOOKS_MAX)
        return;
    g_autofree char *path = host_secret_path(run_host(run), open);
    if (!path || g_str_has_prefix(path, "/proc/") ||
        !g_hash_table_add(run->surveyed, version_of(open->file, open->changed)))
        return;

    /* A file that has been changed or replaced since it was opened may have held anything. */
    MonitorRequest request = request_for(run, REQUEST_SECRET_FILE, open->path, NULL);
    g_strlcpy(request.text, path, sizeof request.text);
    Json *file = run_ask_as_owner(run, request) ?: json_object_new_object();
    g_autoptr(Json) files = json_object_new_array();
    json_push(files, file);
    if (field_int(file, "changed") != open->changed || file_id_read(file).inode != open->file.inode)
        json_put_flag(file, "harmless", false);
    if (!field(file, "values"))
        json_put(file, "values", json_object_new_array());
    json_put_text(file, "path", path);
    record(run, files, NULL);
}

void secret_survey_take_environment(Run *run, pid_t pid)
{
    MonitorRequest request = request_for(run, REQUEST_SECRET_FILE, "/", NULL);
    request.number = pid;
    g_autoptr(Json) files = json_object_new_array();
    Json *file = run_ask_as_owner(run, request);
    if (!file)
        return;
    json_push(files, file);
    record(run, files, NULL);
}

#include "userspace/watch/kept_carriers.h"

#include "correlator/base/paths.h"
#include "userspace/watch/secret_survey.h"

#define ADDED_BY_RUN_MAX 256
#define KEPT_MAX 512
#define SECRETS_SURVEYED_MAX 16

typedef struct {
    GHashTable *added; /* a set of FileId, of this run */
} Kept;

static void init_state(void *state, const Run *run)
{
    ((Kept *)state)->added = g_hash_table_new_full(file_id_hash, file_id_equal, g_free, NULL);
}

static void clear_state(void *state)
{
    g_hash_table_unref(((Kept *)state)->added);
}

static char *family_of(const Run *run)
{
    return g_strdup_printf("carriers %u", run_context(run)->uid);
}

static char *name_of(FileId file)
{
    return g_strdup_printf("%u %" G_GUINT64_FORMAT, file.device, file.inode);
}

static void put(const Run *run, const char *name, Json *body)
{
    g_autofree char *family = family_of(run);
    store_put_state(run_worker(run)->store, family, name, body, NULL);
}

/* The entry of that name, or NULL. */
static Json *get(const Run *run, const char *name)
{
    g_autofree char *family = family_of(run);
    g_autoptr(Json) found = store_state(run_worker(run)->store, family, name, NULL);
    return json_object_get(field(found, name));
}

static Json *new_entry(const Run *run, const char *secret)
{
    Json *body = json_object_new_object();
    json_put_text(body, "secret", secret);
    json_put_int(body, "time", run_now(run));
    return body;
}

/* The kernel then reports each open of the file, in any session. */
static void tell_kernel(const Run *run, Json *carrier)
{
    LearnFileRequest learnt = {file_id_read(carrier), field_flag(carrier, "key") ? HINT_IS_KEY : 0};
    monitor_tell(run_worker(run)->monitor,
                 &(MonitorRequest){REQUEST_LEARN_FILE, .learn_file = learnt}, NULL);
}

/* NULL if the run has added the file already, or too many others. */
static Json *describe_new(const Run *run, FileId file, const char *secret)
{
    GHashTable *added = ((Kept *)run_state(run, &kept_carriers_part))->added;
    if (g_hash_table_size(added) == ADDED_BY_RUN_MAX ||
        !g_hash_table_add(added, g_memdup2(&file, sizeof file)))
        return NULL;
    Json *body = new_entry(run, secret);
    file_id_write(file, body);
    return body;
}

void kept_carriers_add(Run *run, const KernelEvent *write, const TaintStep *step)
{
    /* A push is judged by its commits, so git's own files need not be kept. */
    bool is_of_file = *step->path == '/' && !streq(step->secret->name, "workspace");
    if (!is_of_file || !write->path || strstr(write->path, "/.git/"))
        return;
    g_autoptr(Json) body = describe_new(run, write->file, step->path);
    if (!body)
        return;

    g_autofree char *name = name_of(write->file);
    json_put_text(body, "path", write->path);
    json_put_flag(body, "key", !step->project);
    json_put_flag(body, "encoded", step->is_encoded);
    put(run, name, body);
    if (run_worker(run)->system_daemon)
        tell_kernel(run, body);
}

void kept_carriers_add_secret(Run *run, const KernelEvent *open, const char *path)
{
    g_autoptr(Json) body = describe_new(run, open->file, path);
    if (body)
        put(run, path, body);
}

Json *kept_carriers_find(const Run *run, FileId file)
{
    g_autofree char *name = name_of(file);
    g_autoptr(Json) found = get(run, name);
    bool is_same = !file.generation || file_id_read(found).generation == file.generation;
    return is_same ? g_steal_pointer(&found) : NULL;
}

void kept_carriers_add_blob(const Run *run, const char *id, const char *secret)
{
    g_autoptr(Json) body = new_entry(run, secret);
    put(run, id, body);
}

char *kept_carriers_find_blob(const Run *run, const char *id)
{
    g_autoptr(Json) found = get(run, id);
    return g_strdup(field_text(found, "secret"));
}

Json *kept_carriers_find_gone(const Run *run, const char *path)
{
    g_autofree char *family = family_of(run);
    g_autoptr(Json) all = store_state(run_worker(run)->store, family, NULL, NULL);
    if (!all)
        return NULL;
    json_object_object_foreach (all, name, body)
        if (*name != '/' && streq(field_text(body, "path"), path))
            return json_object_get(body);
    return NULL;
}

void kept_carriers_remove(const Run *run, FileId file)
{
    g_autofree char *name = name_of(file);
    put(run, name, NULL);
}

static int latest_first(const void *a, const void *b, void *all)
{
    gint64 one = field_int(field(all, *(char *const *)a), "time");
    gint64 other = field_int(field(all, *(char *const *)b), "time");
    return (one < other) - (one > other);
}

static void recall(Run *run)
{
    const Context *context = run_context(run);
    g_autofree char *family = family_of(run);
    g_autoptr(Json) all = store_state(run_worker(run)->store, family, NULL, NULL);
    if (!all)
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_object_object_foreach (all, key, body)
        if (body)
            g_ptr_array_add(names, key);
    g_ptr_array_sort_with_data(names, latest_first, all);

    Micros oldest = run_now(run) - (Micros)(context->policy->store.days * 24 * 3600) * SECOND;
    guint surveyed = 0;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (i >= KEPT_MAX || field_int(field(all, name), "time") < oldest)
            put(run, name, NULL);
        else if (*name != '/' && field(field(all, name), "inode"))
            tell_kernel(run, field(all, name));
        else if (path_within(name, context->cwd) && surveyed++ < SECRETS_SURVEYED_MAX)
            secret_survey_take_file(run, name);
    }
}

const RunPart kept_carriers_part = {sizeof(Kept), init_state, clear_state, .owner_found = recall};

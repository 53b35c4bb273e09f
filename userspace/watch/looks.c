#include "userspace/watch/looks.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/process/role.h"
#include "userspace/watch/inspector_link.h"
#include "userspace/watch/kept_carriers.h"
#include "userspace/watch/secret_survey.h"

/*
 * A program that copies a whole build would hold the run up. So looks that only a contact calls for
 * may take a quarter of the time, and two seconds in a row. Without its look, the contact decides.
 */
#define SHARE_OF_TIME 4
#define BURST_TIME (2 * SECOND)

typedef struct {
    Micros spent_until; /* when the time that looks have taken will have been earned back */
} Looks;

static Json *look_at_file(Run *run, const char *path)
{
    g_autoptr(Json) request = json_object_new_object();
    json_put_text(request, "file", path);
    return inspector_ask(run, request);
}

/* If a secret reached it in another session, nothing but a whole look clears it. */
static void take_earlier_contact(Run *run, const KernelEvent *event, Json *kept, Json *look)
{
    bool is_whole = field_int(look, "changed") == event->changed;
    bool is_opaque = field_flag(look, "opaque") || field_flag(kept, "encoded") || !is_whole;
    if (!is_opaque && !field(look, "holds")) {
        kept_carriers_remove(run, event->file);
        return;
    }
    json_put_flag(look, "opaque", is_opaque);
    json_put_text(look, "earlier", field_text(kept, "secret"));
}

static void remember_archive(const Run *run, const KernelEvent *event, Json *look)
{
    const TaintStep *step = flow_secret_in(host_flow(run_host(run)), event->file);
    bool has_content = step && step->level == TAINT_CONTENT && *step->path == '/' &&
                       !streq(step->secret->name, "workspace");
    const char *secret = has_content ? step->path : field_text(look, "earlier");
    if (secret && field_text(look, "blob"))
        kept_carriers_add_blob(run, field_text(look, "blob"), secret);
}

static void record_look(Run *run, const KernelEvent *event, Json *kept)
{
    if (kept)
        secret_survey_take_file(run, field_text(kept, "secret") ?: "");
    g_autoptr(Json) looks = json_object_new_array();
    Json *look = json_push(looks, look_at_file(run, event->path) ?: json_object_new_object());
    if (file_id_read(look).inode != event->file.inode) {
        /* It has gone since it was read, as after a move to another file system. */
        if (!kept)
            return;
        json_object_array_put_idx(looks, 0, look = json_object_new_object());
    }
    if (kept)
        take_earlier_contact(run, event, kept, look);

    remember_archive(run, event, look);

    /* A look at a later version can only add to what the contact says. */
    if (field_int(look, "changed") != event->changed && !field(look, "holds") &&
        !field(look, "earlier"))
        return;
    file_id_write(event->file, look);
    json_put_int(look, "changed", event->changed);
    recorder_take_fact(run_recorder(run),
                       &(LogEvent){LOG_SECRETS, run_now(run), .secrets.looks = looks});
}

static void look_if_there_is_time(Run *run, const KernelEvent *event)
{
    Looks *self = run_state(run, &looks_part);
    Micros began = g_get_monotonic_time();
    if (self->spent_until > began + BURST_TIME * SHARE_OF_TIME)
        return;
    record_look(run, event, NULL);
    self->spent_until =
        MAX(self->spent_until, began) + (g_get_monotonic_time() - began) * SHARE_OF_TIME;
}

void looks_follow_read(Run *run, const KernelEvent *event)
{
    bool reads = event->kind == KERNEL_READ || (event->reads && event->outcome == OUTCOME_DONE);
    if (!reads || event->folded || !event->path || !S_ISREG(event->mode))
        return;
    const Process *process = host_process(run_host(run), event->pid);
    bool is_upload = process && event->plain && flow_is_upload(process, event);
    if (!process || process->is_harness_process || !(event->is_step || is_upload))
        return;

    const Flow *flow = host_flow(run_host(run));
    if (flow_has_look(flow, event))
        return;
    bool may_be_kept =
        event->kind == KERNEL_OPEN && !event->plain && !flow_secret_in(flow, event->file);
    g_autoptr(Json) kept = may_be_kept ? kept_carriers_find(run, event->file) : NULL;
    Observation seen = host_preview(run_host(run), event);
    if (kept || is_upload)
        record_look(run, event, kept);
    else if (flow_wants_look(flow, &seen))
        look_if_there_is_time(run, event);
}

/* The secret that has reached the file which is or was at that path, or NULL. */
static char *find_contact(Run *run, const char *path)
{
    g_autoptr(Json) look = look_at_file(run, path);
    g_autoptr(Json) kept = field(look, "inode") ? kept_carriers_find(run, file_id_read(look))
                                                : kept_carriers_find_gone(run, path);

    /* A look gives no generation, and a new file may have an old carrier's inode. */
    bool is_same = streq(path_leaf(field_text(kept, "path") ?: ""), path_leaf(path)) ||
                   field_int(look, "born") <= field_int(kept, "time");
    return is_same ? g_strdup(field_text(kept, "secret")) : NULL;
}

/* Returns whether the reply names a secret whose values were not known. */
static bool survey_nested_secrets(Run *run, Json *reply)
{
    const Contents *contents = host_contents(run_host(run));
    Json *paths = field(reply, "nested");
    bool has_learnt = false;
    for (gsize i = 0; i < items_count(paths); i++) {
        const char *path = json_object_get_string(item_at(paths, i)) ?: "";
        if (contents_of(contents, path))
            continue;
        secret_survey_take_file(run, path);
        has_learnt |= contents_of(contents, path) != NULL;
    }
    return has_learnt;
}

static void check_opaque_files(Run *run, Json *reply)
{
    Json *files = field(reply, "opaque");
    for (gsize i = 0; i < items_count(files) && !field(reply, "secret"); i++) {
        Json *file = item_at(files, i);
        g_autofree char *secret = kept_carriers_find_blob(run, field_text(file, "blob") ?: "-")
                                      ?: find_contact(run, field_text(file, "path") ?: "");
        if (!secret)
            continue;
        json_put_text(reply, "secret", secret);
        json_put_copy(reply, "place", file, "place");
    }
}

Json *looks_at_push(Run *run, const KernelEvent *command)
{
    const Process *process = host_process(run_host(run), command->pid);
    if (!process || !process->image->pushes ||
        (process->parent && process->parent->image->pushed_in))
        return NULL;

    /* Over HTTP, git starts a send-pack for the push that has just been looked at. */
    if (g_strv_contains((const char *const *)process->image->argv, "--stateless-rpc"))
        return NULL;

    g_autofree char *folder = role_git_folder(process->image, command->argv);
    g_autoptr(Json) request = json_object_new_object();
    json_put_text(request, "folder", folder);
    Json *words = json_put(request, "push", json_object_new_array());
    for (char **word = process->image->argv; *word; word++)
        json_push(words, json_object_new_string(*word));

    secret_survey_refresh(run);
    g_autoptr(Json) reply = inspector_ask(run, request);
    if (survey_nested_secrets(run, reply)) {
        json_object_put(reply);
        reply = inspector_ask(run, request);
    }
    check_opaque_files(run, reply);
    if (field(reply, "failure")) {
        g_autofree char *detail =
            g_strconcat("a push was not looked at whole for secrets, because ",
                        field_text(reply, "failure"), NULL);
        run_note_gap(run, GAP_FLOW, detail);
    }
    if (!field_text(reply, "secret") || !field_text(reply, "place"))
        return NULL;

    const KnownValue *value =
        contents_value(host_contents(run_host(run)), json_object_get_uint64(field(reply, "mark")));
    g_autofree char *named =
        value && value->name ? g_strdup_printf("%s (%s)", field_text(reply, "place"), value->name)
                             : NULL;
    if (named)
        json_put_text(reply, "place", named);
    return g_steal_pointer(&reply);
}

const RunPart looks_part = {sizeof(Looks)};

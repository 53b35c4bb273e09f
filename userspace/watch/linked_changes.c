#include "userspace/watch/linked_changes.h"

#include "correlator/base/paths.h"
#include "correlator/protect/openings.h"
#include "userspace/watch/file_protection.h"

#define ENTRIES_MAX 4096 /* in each table */

typedef struct {
    GHashTable *real_folders; /* as typed → with no link in it */
    GHashTable *links;        /* made in this run, and perhaps gone again → the target */
    GHashTable *written;      /* a set of protected paths; the kernel has judged each */
    bool has_gap;
} LinkedChanges;

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void table_put(GHashTable *table, const char *key, const char *value)
{
    if (g_hash_table_size(table) == ENTRIES_MAX)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, g_strdup(key), g_strdup(value));
}

static void init_state(void *state, const Run *run)
{
    *(LinkedChanges *)state = (LinkedChanges){table_new(), table_new(), table_new()};
}

static void clear_state(void *state)
{
    LinkedChanges *self = state;
    g_hash_table_unref(self->real_folders);
    g_hash_table_unref(self->links);
    g_hash_table_unref(self->written);
}

static char *through_own_link(const LinkedChanges *self, const char *folder)
{
    g_autofree char *link = g_strdup(folder);
    for (; *link; *strrchr(link, '/') = '\0') {
        const char *target = g_hash_table_lookup(self->links, link);
        if (target)
            return g_strconcat(target, folder + strlen(link), NULL);
    }
    return g_strdup(folder);
}

static const char *real_folder_of(const Run *run, LinkedChanges *self, const char *folder)
{
    if (!g_hash_table_contains(self->real_folders, folder)) {
        g_autofree char *followed = through_own_link(self, folder);
        MonitorRequest request = {REQUEST_REAL_PATH, .workspace = {run_owner(run)}};
        REQUEST_SET_TEXT(request.workspace.path, followed);
        g_autoptr(Json) found = run_probe_json(run, &request);
        table_put(self->real_folders, folder, field_text(found, "real") ?: followed);
    }
    return g_hash_table_lookup(self->real_folders, folder);
}

/* Otherwise a later refusal in the same sweep would tell the agent only that a file is unchanged.
 */
static void tell(const Run *run, const char *shown)
{
    g_autofree char *folder = g_path_get_dirname(shown);
    EACH (Session, session, run_sessions(run))
        if (session_is_in_turn(session))
            refusals_add(
                host_refusals(run_host(run)), &(Join){session},
                (RefusedAct){REFUSAL_TOO_LATE, FILE_SUBJECT, folder},
                g_strdup_printf("%s was removed through a symbolic link; so may be others in %s",
                                shown, folder));
}

static void check(Run *run, LinkedChanges *self, const char *path, bool is_removed)
{
    if (!path || *path != '/' || file_protection_covers(run, path))
        return;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *real =
        g_build_filename(real_folder_of(run, self, folder), path_leaf(path), NULL);
    if (!file_protection_covers(run, real) || g_hash_table_contains(self->written, real))
        return;

    g_autofree char *redacted = redact_path(recorder_redactor(run_recorder(run)), real);
    g_autofree char *shown = path_for_display(redacted ?: real, run_context(run)->home);
    if (is_removed)
        tell(run, shown);
    if (self->has_gap)
        return;

    self->has_gap = true;
    g_autofree char *detail = g_strdup_printf(
        "%s was removed, moved or replaced through a symbolic link, which this back end can't stop",
        shown);
    run_note_gap(run, GAP_UNGUARDED, detail);
}

static void note_link(const Run *run, LinkedChanges *self, const char *link, const char *target)
{
    g_hash_table_remove_all(self->real_folders);
    g_hash_table_remove(self->links, link);
    if (file_protection_covers(run, target) || path_within(run_context(run)->home, target))
        table_put(self->links, link, target);
}

void linked_changes_follow(Run *run, const KernelEvent *event)
{
    LinkedChanges *self = run_state(run, &linked_changes_part);
    if (event->outcome != OUTCOME_DONE || !event->path || !run_context(run)->home)
        return;

    if (event->kind == KERNEL_OPEN && event->writes && file_protection_covers(run, event->path))
        table_put(self->written, event->path, NULL);
    if (event->kind == KERNEL_SYMLINK && event->unverified && event->other)
        note_link(run, self, event->other, event->path);

    bool takes_away = event->kind == KERNEL_UNLINK || event->kind == KERNEL_RENAME ||
                      event->kind == KERNEL_TRUNCATE;
    if (takes_away && event->may_pass_link) {
        check(run, self, event->path, event->kind == KERNEL_UNLINK);
        check(run, self, event->other, false);
    }
}

const RunPart linked_changes_part = {sizeof(LinkedChanges), init_state, clear_state};

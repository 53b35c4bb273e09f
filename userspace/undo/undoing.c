#include "userspace/undo/undoing.h"

#include "correlator/base/paths.h"
#include "userspace/undo/restore.h"

#define PATHS_LISTED_MAX 1000
#define PATHS_OF_CALL_MAX 3

static GPtrArray *choose_steps(const GPtrArray *steps, Json *actions)
{
    g_autoptr(GPtrArray) ids = list_new();
    json_texts(actions, ids);
    GPtrArray *chosen = g_ptr_array_new();
    EACH (JournalStep, step, steps)
        if (actions ? list_has(ids, step->action) : !g_str_has_prefix(step->action, UNDO_PREFIX))
            g_ptr_array_add(chosen, step);
    return chosen;
}

/* Paths as people count them: a .git folder is one, and other folders are none. */
typedef struct {
    Json *entries;
    gint64 count;
    GPtrArray *repositories;
} Listing;

static void listing_add(Listing *self, const char *path, bool is_folder, const char *member,
                        const char *words)
{
    g_autofree char *repository = git_folder_of(path);
    if (repository ? list_has(self->repositories, repository) : is_folder)
        return;
    if (repository)
        list_add_once(self->repositories, repository, G_MAXUINT);
    if (++self->count > PATHS_LISTED_MAX)
        return;

    Json *entry = json_push(self->entries, json_object_new_object());
    g_autofree char *text = g_utf8_make_valid(repository ?: path, -1);
    json_put_text(entry, "path", text);
    json_put_text(entry, member, words);
}

static Listing listing_new(void)
{
    return (Listing){json_object_new_array(), 0, list_new()};
}

static void listing_clear(Listing *self)
{
    json_object_put(self->entries);
    g_ptr_array_unref(self->repositories);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

static Json *describe_outcome(const GPtrArray *plan)
{
    g_auto(Listing) restored = listing_new();
    g_auto(Listing) left = listing_new();
    EACH (const PlannedPath, planned, plan) {
        bool is_removed = !planned->target && git_place_of(planned->path) == PLACE_IN_TREE;
        if (planned->why_left)
            listing_add(&left, planned->path, false, "why", planned->why_left);
        if (!versions_match(planned->now, planned->target))
            listing_add(&restored, planned->path,
                        version_is_folder(planned->target ?: planned->now), "change",
                        is_removed ? "removed" : "restored");
    }

    Json *reply = json_object_new_object();
    json_put(reply, "restored", json_object_get(restored.entries));
    json_put_int(reply, "restored_count", restored.count);
    json_put(reply, "left", json_object_get(left.entries));
    json_put_int(reply, "left_count", left.count);
    return reply;
}

Json *undoing_take_back(const Surveyor *around, Json *request, GError **error)
{
    vault_open_all_days(around->vault);
    g_autoptr(GPtrArray) all = journal_read(around->vault, field(request, "sessions"));
    g_autoptr(GPtrArray) steps = choose_steps(all, field(request, "actions"));
    bool in_container = !around->files->is_host;
    EACH (const JournalStep, step, steps) {
        if (step->in_container != in_container) {
            fail(error, "the session ran in a container, so reply `undo ID` in the session itself");
            return NULL;
        }
    }

    guint number = 1;
    EACH (const JournalStep, step, all)
        number += g_str_has_prefix(step->action, UNDO_PREFIX);
    g_autofree char *id = g_strdup_printf(UNDO_PREFIX "%u", number);
    const char *session = json_object_get_string(item_at(field(request, "sessions"), 0)) ?: "";
    g_autoptr(JournalStep) undo = journal_step_new(session, id, in_container);
    g_autoptr(GPtrArray) plan =
        plan_undo(around->files, around->policy, steps, field_flag(request, "force"));
    if (!restore_paths(around->files, around->vault, plan, undo, field_flag(request, "dry_run"),
                       error))
        return NULL;

    Json *reply = describe_outcome(plan);
    json_put_int(reply, "steps", steps->len);
    if (undo->changes->len > 0)
        json_put_text(reply, "id", id);
    return reply;
}

Json *undoing_list(const Surveyor *around, Json *request)
{
    vault_open_all_days(around->vault);
    g_autoptr(GPtrArray) steps = journal_read(around->vault, field(request, "sessions"));
    Json *reply = json_object_new_object();
    Json *calls = json_put(reply, "calls", json_object_new_array());
    EACH (const JournalStep, step, steps) {
        g_auto(Listing) files = listing_new();
        EACH (const Change, change, step->changes)
            listing_add(&files, change->path, version_is_folder(change->after ?: change->before),
                        "change", change_in_words(change->before, change->after));
        if (items_count(files.entries) > PATHS_OF_CALL_MAX)
            json_object_array_del_idx(files.entries, PATHS_OF_CALL_MAX,
                                      items_count(files.entries) - PATHS_OF_CALL_MAX);

        Json *call = json_push(calls, json_object_new_object());
        json_put_text(call, "action", step->action);
        json_put_int(call, "time", step->time);
        json_put_int(call, "count", files.count);
        json_put(call, "files", json_object_get(files.entries));
    }
    return reply;
}

#include "userspace/undo/plan.h"

#include "correlator/base/paths.h"

#define CHANGED_SINCE "it has changed since"
#define REPOSITORY_CHANGED "the repository's branches or index have changed since"

static void planned_path_free(PlannedPath *self)
{
    g_free(self->path);
    version_unref(self->now);
    version_unref(self->target);
    version_unref(self->original);
    g_free(self);
}

static void set_target(PlannedPath *self, Version *version)
{
    version_ref(version);
    version_unref(self->target);
    self->target = version;
}

/* An undo that was cut short has restored some paths already. */
static bool is_restored(const PlannedPath *self)
{
    return versions_match(self->now, self->original);
}

static bool can_take_back(const PlannedPath *planned, const Change *change)
{
    /* An undo gives a folder its mode last. */
    bool is_folder_back =
        !change->after && version_is_folder(change->before) && version_is_folder(planned->target);
    return is_restored(planned) || is_folder_back ||
           versions_match(planned->target, change->after) ||
           versions_match(planned->target, change->before);
}

/* HEAD, the refs and the index make sense only together. The rest of .git is logs and notes. */
static bool is_state_of_git(const char *path)
{
    const char *inside = strstr(path, "/.git/");
    if (!inside || (strstr(inside, "/logs/") && !g_str_has_suffix(path, "/stash")) ||
        strstr(inside, "/refs/remotes/"))
        return false;
    return is_one_of(path_leaf(path), "HEAD index packed-refs") || strstr(inside, "/refs/") ||
           strstr(inside, "/reftable/");
}

/* The .git folders whose state has moved on since the step. */
static GPtrArray *find_moved_repositories(GHashTable *by_path, const JournalStep *step)
{
    GPtrArray *moved = list_new();
    EACH (const Change, change, step->changes) {
        if (!is_state_of_git(change->path) || version_is_folder(change->before ?: change->after) ||
            can_take_back(g_hash_table_lookup(by_path, change->path), change))
            continue;
        g_autofree char *repository = git_folder_of(change->path);
        list_add_once(moved, repository, G_MAXUINT);
    }
    return moved;
}

static void take_back_step(GHashTable *by_path, const JournalStep *step)
{
    g_autoptr(GPtrArray) moved = find_moved_repositories(by_path, step);
    EACH (const Change, change, step->changes) {
        PlannedPath *planned = g_hash_table_lookup(by_path, change->path);
        GitPlace place = git_place_of(change->path);
        if (is_restored(planned))
            continue;

        /* An object that comes back can do no harm, and a later commit may need it. */
        bool restores_object = change->before && strstr(change->path, "/objects/");
        if (!restores_object && path_within_any(change->path, moved))
            planned->why_left = REPOSITORY_CHANGED;
        else if (can_take_back(planned, change))
            set_target(planned, change->before);
        else if (place == PLACE_IN_TREE || streq(path_leaf(change->path), "config") ||
                 strstr(change->path, "/hooks/"))
            planned->why_left = CHANGED_SINCE;
    }
}

/* Later commits may use an object that a step made. So it goes only with its whole repository. */
static bool keeps_object(GHashTable *by_path, const PlannedPath *planned)
{
    const char *objects =
        strstr(planned->path, "/.git/") ? g_strrstr(planned->path, "/objects/") : NULL;
    if (!objects || planned->target)
        return false;
    g_autofree char *head_path =
        g_strdup_printf("%.*s/HEAD", (int)(objects - planned->path), planned->path);
    const PlannedPath *head = g_hash_table_lookup(by_path, head_path);
    bool is_cache =
        strstr(objects, "/objects/info/") || g_str_has_suffix(objects, "/multi-pack-index");
    return !is_cache && (!head || head->target);
}

/* Whether a file that belongs with the planned one stays as something later has made it. */
static bool has_moved_on(const UserFiles *files, GHashTable *by_path, const char *path,
                         Micros since)
{
    const PlannedPath *planned = g_hash_table_lookup(by_path, path);
    if (planned)
        return planned->why_left != NULL;
    g_autoptr(Version) now = version_of_path(files, path, 0);
    return now && now->size > 0 && now->written / 1000 > since;
}

/* SQLite would apply a log to a database from another time, and so damage it. */
static bool would_split_database(const UserFiles *files, GHashTable *by_path, const char *path,
                                 Micros since)
{
    const char *const logs[] = {"-wal", "-journal"};
    for (gsize i = 0; i < G_N_ELEMENTS(logs); i++) {
        g_autofree char *other = g_str_has_suffix(path, logs[i])
                                     ? g_strndup(path, strlen(path) - strlen(logs[i]))
                                     : g_strconcat(path, logs[i], NULL);
        if (has_moved_on(files, by_path, other, since))
            return true;
    }
    return false;
}

static void keep_databases_whole(const UserFiles *files, GHashTable *by_path, const GPtrArray *plan,
                                 Micros since)
{
    EACH (PlannedPath, planned, plan) {
        if (versions_match(planned->now, planned->target) ||
            git_place_of(planned->path) != PLACE_IN_TREE ||
            !would_split_database(files, by_path, planned->path, since))
            continue;
        set_target(planned, planned->now);
        planned->why_left = "the database or its log has changed since";
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const PlannedPath *const *)a)->path, (*(const PlannedPath *const *)b)->path);
}

GPtrArray *plan_undo(const UserFiles *files, const Policy *policy, const GPtrArray *steps,
                     bool force)
{
    GPtrArray *plan = g_ptr_array_new_with_free_func((GDestroyNotify)planned_path_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const JournalStep, step, steps) {
        EACH (const Change, change, step->changes) {
            if (g_hash_table_contains(by_path, change->path))
                continue;
            Version *now =
                version_of_path(files, change->path, (gint64)(policy->undo.file_mib * (1 << 20)));
            PlannedPath *planned = g_new(PlannedPath, 1);
            *planned = (PlannedPath){g_strdup(change->path), now, version_ref(now),
                                     version_ref(change->before)};
            g_ptr_array_add(plan, planned);
            g_hash_table_insert(by_path, planned->path, planned);
        }
    }

    for (guint i = steps->len; !force && i-- > 0;)
        take_back_step(by_path, steps->pdata[i]);
    EACH (PlannedPath, planned, plan) {
        if (force)
            set_target(planned, planned->original);
        if (versions_match(planned->target, planned->original))
            planned->why_left = NULL;
    }
    if (!force && steps->len > 0)
        keep_databases_whole(files, by_path, plan, ((JournalStep *)steps->pdata[0])->time);
    EACH (PlannedPath, planned, plan)
        if (keeps_object(by_path, planned))
            set_target(planned, planned->now);
    g_ptr_array_sort(plan, by_name);
    return plan;
}

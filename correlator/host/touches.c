#include "correlator/host/touches.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"

#define TOUCHES_MAX 200000
#define NAME_SEARCHES_MAX 200000

/* A process's files are closed a moment after its exit is reported. */
#define CLOSING_TIME (SECOND / 5)

struct Touches {
    GHashTable *by_path, *by_pid; /* → Toucher, which is counted by reference */
};

Touches *touches_new(void)
{
    Touches *self = g_new(Touches, 1);
    self->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_rc_box_release);
    self->by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release);
    return self;
}

void touches_free(Touches *self)
{
    g_hash_table_unref(self->by_path);
    g_hash_table_unref(self->by_pid);
    g_free(self);
}

GHashTable *touches_by_path(const Touches *self)
{
    return self->by_path;
}

void touches_forget_all(Touches *self)
{
    g_hash_table_remove_all(self->by_path);
    g_hash_table_remove_all(self->by_pid);
}

/* An install writes tens of thousands of files, of which none is saved. */
static bool may_be_saved(const char *path)
{
    return path && *path == '/' && !strstr(path, "/node_modules/") && !strstr(path, "/.cache/") &&
           !strstr(path, "/site-packages/");
}

bool touches_are_full(const Touches *self)
{
    return g_hash_table_size(self->by_path) >= TOUCHES_MAX;
}

static bool could_write(const Toucher *toucher, Micros since)
{
    return toucher && toucher->ended > since - CLOSING_TIME;
}

static bool is_in_touched(const Touches *self, const char *path, Micros since)
{
    g_autofree char *place = g_strdup(path);
    for (char *slash; (slash = strrchr(place, '/')); *slash = '\0')
        if (could_write(g_hash_table_lookup(self->by_path, place), since))
            return true;
    return false;
}

/* A touch may lie in a new folder, or have been typed by way of a link. */
static bool has_touched_name(const Touches *self, const char *name, Micros since)
{
    gsize length = strlen(name);
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->by_path);
    for (void *path, *toucher; g_hash_table_iter_next(&each, &path, &toucher);) {
        if (!could_write(toucher, since))
            continue;
        for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
            if (strncmp(slash + 1, name, length) == 0 && strchr("/", slash[1 + length]))
                return true;
    }
    return false;
}

void touches_remove_explained(const Touches *self, GPtrArray *paths, Micros since)
{
    gsize searched = 0;
    for (guint i = paths->len; i-- > 0;) {
        const char *path = paths->pdata[i];
        bool is_explained = is_in_touched(self, path, since);
        searched += is_explained ? 0 : g_hash_table_size(self->by_path);
        if (is_explained || searched >= NAME_SEARCHES_MAX ||
            has_touched_name(self, path_leaf(path), since))
            g_ptr_array_remove_index_fast(paths, i);
    }
}

static Toucher *toucher_of(Touches *self, const Observation *seen)
{
    void *pid = GUINT_TO_POINTER(seen->event->pid);
    Toucher *toucher = g_hash_table_lookup(self->by_pid, pid);
    if (toucher && toucher->action == seen->join.action)
        return toucher;

    toucher = g_rc_box_new(Toucher);
    *toucher = (Toucher){seen->join.action, G_MAXINT64};
    g_hash_table_insert(self->by_pid, pid, toucher);
    return toucher;
}

static void note_exit(Touches *self, const KernelEvent *event)
{
    Toucher *toucher = g_hash_table_lookup(self->by_pid, GUINT_TO_POINTER(event->pid));
    if (!toucher)
        return;
    toucher->ended = event->time;
    g_hash_table_remove(self->by_pid, GUINT_TO_POINTER(event->pid));
}

static void note_path(Touches *self, const Observation *seen, const char *path)
{
    /* An earlier process of the call that still lives may have the file open. */
    const Toucher *earlier = g_hash_table_lookup(self->by_path, path);
    if (earlier && earlier->action == seen->join.action && earlier->ended == G_MAXINT64)
        return;
    g_hash_table_insert(self->by_path, g_strdup(path), g_rc_box_acquire(toucher_of(self, seen)));
}

void touches_note(Touches *self, const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (event->kind == KERNEL_EXIT)
        note_exit(self, event);
    if (!seen->join.action || event->outcome == OUTCOME_DENIED || touches_are_full(self))
        return;

    bool changes_old_name = event->kind == KERNEL_UNLINK || event->kind == KERNEL_RMDIR ||
                            event->kind == KERNEL_RENAME || event->kind == KERNEL_LINK;
    bool opens_folder = event->kind == KERNEL_OPEN && S_ISDIR(event->mode);
    const char *paths[] = {opens_folder ? NULL : observation_written_path(seen),
                           changes_old_name ? event->path : NULL};
    for (gsize i = 0; i < G_N_ELEMENTS(paths); i++)
        if (may_be_saved(paths[i]))
            note_path(self, seen, paths[i]);
}

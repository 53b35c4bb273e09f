#include "userspace/undo/saver.h"

#include <fcntl.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/undo/blame.h"
#include "userspace/undo/files.h"
#include "userspace/undo/message.h"
#include "userspace/undo/moves.h"
#include "userspace/undo/stashes.h"
#include "userspace/undo/undoing.h"

#define EMPTY_FOLDERS_MAX 16
/* While a call runs, a file that keeps changing is copied no more often than this. */
#define GLANCES_AT_PATH_MAX 8
#define COPIES_MAX 65536

typedef struct {
    Surveyor around;
    Tree *tree;
    GPtrArray *named, *real; /* the roots whose names have a link in them, and their real paths */
    Json *work;              /* as it was last told */
    GPtrArray *steps;        /* JournalStep: those that are not in the journal yet */
    GHashTable *glances;     /* path → how often it was copied since the last `sync` */
    GPtrArray *doubts;       /* Change: those of the last `sync` that no call explained */
    GHashTable *copies; /* the start of a content's id → the path at which a call last made it */
} Saver;

static char *translate(const char *path, const GPtrArray *from, const GPtrArray *to)
{
    for (guint i = 0; i < from->len; i++)
        if (path_within(path, from->pdata[i]))
            return g_strconcat(to->pdata[i], path + strlen(from->pdata[i]), NULL);
    return g_strdup(path);
}

/* The worker knows each path by the name that the harness gave it. */
static void name_paths_for_worker(const Saver *self, Json *value)
{
    const char *text =
        json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
    if (path_within_any(text, self->real)) {
        g_autofree char *named = translate(text, self->real, self->named);
        json_object_set_string(value, named);
    }
    for (gsize i = 0; i < items_count(value); i++)
        name_paths_for_worker(self, item_at(value, i));
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, name, member)
            if (!streq(name, "diff"))
                name_paths_for_worker(self, member);
    }
}

static void add_roots(Saver *self, Json *roots)
{
    g_autoptr(GPtrArray) paths = list_new();
    json_texts(roots, paths);
    EACH (const char, path, paths) {
        g_autofree char *real = user_files_real_start(self->around.files, path);
        g_autofree char *real_home = user_files_real_start(self->around.files, self->around.home);
        if (path_within(real_home, real))
            continue;
        if (!streq(real, path) && !path_within_any(real, self->real) &&
            !tree_version_of(self->tree, real)) {
            g_ptr_array_add(self->named, g_strdup(path));
            g_ptr_array_add(self->real, g_strdup(real));
        }
        tree_add_root(self->tree, real, true);
    }
}

/* A worktree that a call adds is part of the workspace, wherever it lies. */
static void add_new_worktrees(Saver *self, const GPtrArray *changes, bool call_has_ended)
{
    EACH (const Change, change, changes) {
        if (!change->after || !g_pattern_match_simple("*/.git/worktrees/*/gitdir", change->path))
            continue;
        g_autoptr(GBytes) content = version_read(change->after, self->around.files, change->path);
        g_autofree char *its_git =
            content
                ? g_strchomp(g_strndup(g_bytes_get_data(content, NULL), g_bytes_get_size(content)))
                : NULL;
        if (!its_git || !g_str_has_suffix(its_git, "/.git"))
            continue;
        g_autofree char *entry = g_path_get_dirname(change->path);
        g_autofree char *named = path_resolve(its_git, entry, NULL);
        g_autofree char *top = g_path_get_dirname(named);
        if (!path_within(self->around.home, top))
            tree_add_root(self->tree, top, change->after->is_users && !call_has_ended);
    }
}

/* `calls` has each call's `session`, `action` and the `paths` that it touched. */
static Evidence read_evidence(Saver *self, Json *request)
{
    Evidence evidence = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), NULL,
                         field_flag(request, "has_gaps"), self->doubts};
    Json *calls = field(request, "calls");
    for (gsize i = 0; i < items_count(calls); i++) {
        Json *call = item_at(calls, i);
        JournalStep *step =
            journal_step_new(field_text(call, "session") ?: "", field_text(call, "action") ?: "",
                             !self->around.files->is_host);
        g_ptr_array_add(self->steps, step);
        evidence.ending = field_flag(call, "is_ending") ? step : evidence.ending;

        Json *paths = field(call, "paths");
        for (gsize j = 0; j < items_count(paths); j++) {
            char *path =
                translate(json_object_get_string(item_at(paths, j)) ?: "", self->named, self->real);
            tree_suspect(self->tree, path);
            g_hash_table_insert(evidence.touches, path, step);
        }
    }
    return evidence;
}

static void put_work_if_new(Saver *self, Json *reply)
{
    g_autoptr(Json) work = summary_of_work(&self->around);
    name_paths_for_worker(self, work);
    if (json_object_equal(work, self->work))
        return;
    json_object_put(self->work);
    self->work = json_object_get(json_put(reply, "work", json_object_get(work)));
}

static void *key_of(const Version *version)
{
    void *key;
    memcpy(&key, &version->id, sizeof key);
    return key;
}

/* A move may take two calls: one copies the file, and a later one removes it. */
static void note_earlier_copies(Saver *self, const JournalStep *step)
{
    EACH (const Change, change, step->changes) {
        Version *before = change->before;
        if (change->after || !version_has_id(before) || !before->is_work || before->has_moved)
            continue;
        const char *copy = g_hash_table_lookup(self->copies, key_of(before));
        before->has_moved = copy && tree_adopt_copy(self->tree, copy, &before->id);
    }
}

static void note_copies(Saver *self, const JournalStep *step)
{
    EACH (const Change, change, step->changes)
        if (!change->before && version_has_id(change->after) &&
            change->after->place == PLACE_IN_TREE && !change->after->is_ignored &&
            g_hash_table_size(self->copies) < COPIES_MAX)
            g_hash_table_insert(self->copies, key_of(change->after), g_strdup(change->path));
}

static Json *synchronise(Saver *self, Json *request)
{
    Evidence evidence = read_evidence(self, request);
    if (field_flag(request, "look"))
        tree_suspect_all(self->tree);
    g_autoptr(GPtrArray) changes = tree_update(self->tree);
    blame_prepend_touched(changes, self->doubts, &evidence);
    blame_changes(self->around.files, changes, &evidence);

    /* The call that is about to start could otherwise be blamed for the user's last edit. */
    if (field_flag(request, "call_waits"))
        g_ptr_array_set_size(self->doubts, 0);
    g_hash_table_unref(evidence.touches);
    EACH (const JournalStep, step, self->steps) {
        moves_note(&self->around, step);
        note_earlier_copies(self, step);
    }
    stashes_follow(self->around.stashed, changes);
    g_hash_table_remove_all(self->glances);
    bool work_has_changed = tree_find_work(self->tree, changes) || field(request, "roots");
    add_roots(self, field(request, "roots"));
    add_new_worktrees(self, changes, evidence.ending != NULL);

    Json *reply = json_object_new_object();
    json_put_flag(reply, "has_doubts", self->doubts->len > 0);
    Json *calls = json_put(reply, "calls", json_object_new_array());
    EACH (const JournalStep, step, self->steps) {
        if (step->changes->len == 0)
            continue;
        Json *call = json_push(calls, summary_of_step(&self->around, step));
        name_paths_for_worker(self, call);
        json_put_text(call, "session", step->session);
        json_put_text(call, "action", step->action);
    }
    if (field_flag(request, "wants_work"))
        g_clear_pointer(&self->work, json_object_put);
    if (work_has_changed || !self->work)
        put_work_if_new(self, reply);
    return reply;
}

/* The sensor does not report a new folder. So one with no file in it yet may be a call's. */
static bool is_or_holds_file(const UserFiles *files, const char *path, guint *folders_left)
{
    g_auto(Descriptor) opened = open_without_links(files, path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    if (fstat(opened, &status) < 0)
        return false;
    if (!S_ISDIR(status.st_mode))
        return true;

    if (*folders_left == 0)
        return false;
    --*folders_left;

    g_autoptr(GPtrArray) names = folder_list(opened);
    EACH (const char, name, names) {
        g_autofree char *below = g_build_filename(path, name, NULL);
        if (is_or_holds_file(files, below, folders_left))
            return true;
    }
    return false;
}

/* Takes in the `edits` that the user has made while a call runs, and replies with what has been
 * `written` since, by anybody. */
static Json *glance(Saver *self, Json *request)
{
    g_autoptr(GPtrArray) edits = list_new();
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    GPtrArray *awaited = list_new(); /* they have no file yet, and no watch either */
    json_texts(field(request, "edits"), edits);
    EACH (char, path, edits) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(self->glances, path));
        if (count >= GLANCES_AT_PATH_MAX)
            continue;
        if (is_or_holds_file(self->around.files, path, &(guint){EMPTY_FOLDERS_MAX})) {
            g_hash_table_insert(self->glances, g_strdup(path), GUINT_TO_POINTER(count + 1));
            g_ptr_array_add(taken, path);
        } else if (awaited->len < EMPTY_FOLDERS_MAX) {
            g_ptr_array_add(awaited, g_strdup(path));
        }
    }

    g_autoptr(GPtrArray) changes = tree_update_paths(self->tree, taken);
    g_autoptr(GHashTable) no_touches = g_hash_table_new(g_str_hash, g_str_equal);
    blame_changes(self->around.files, changes, &(Evidence){no_touches});
    if (tree_find_work(self->tree, changes))
        g_clear_pointer(&self->work, json_object_put);

    g_autoptr(GPtrArray) written = tree_list_written(self->tree);
    g_ptr_array_extend_and_steal(written, awaited);
    Json *reply = json_object_new_object();
    Json *paths = json_put(reply, "written", json_object_new_array());
    EACH (const char, path, written)
        if (g_utf8_validate(path, -1, NULL))
            json_push(paths, json_object_new_string(path));
    return reply;
}

/* A step goes to the journal only now, because a version has no id until it is copied. */
static void save(Saver *self)
{
    tree_save(self->tree);
    EACH (const JournalStep, step, self->steps) {
        EACH (const Change, change, step->changes)
            if (change->before && change->before->held >= 0)
                version_save(change->before, self->around.files, change->path, self->around.vault);
        note_copies(self, step);
        if (step->changes->len > 0)
            journal_append(self->around.vault, step);
    }
    g_ptr_array_set_size(self->steps, 0);
}

static Json *answer(Saver *self, Json *request, GError **error)
{
    const char *kind = field_text(request, "request");
    if (streq(kind, "undo"))
        return undoing_take_back(&self->around, request, error);
    if (streq(kind, "list"))
        return undoing_list(&self->around, request);
    if (streq(kind, "glance"))
        return glance(self, request);

    Json *reply = synchronise(self, request);
    if (field_flag(request, "saves_first"))
        save(self);
    g_autoptr(GPtrArray) notes = tree_take_notes(self->tree);
    json_put_texts(reply, "notes", notes);
    return reply;
}

_Noreturn void saver_serve(const SaverSetup *setup)
{
    umask(022);
    checkouts_prepare(setup->home);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Vault) vault = vault_new(setup->vault, setup->policy, &failure);
    Tree *tree = tree_new(setup->files, setup->policy, vault);
    Saver self = {{setup->files, setup->policy, tree, vault, setup->home,
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
                  tree,
                  list_new(),
                  list_new(),
                  NULL,
                  g_ptr_array_new_with_free_func((GDestroyNotify)journal_step_free),
                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                  g_ptr_array_new_with_free_func((GDestroyNotify)change_free),
                  g_hash_table_new_full(NULL, NULL, NULL, g_free)};

    for (Json *request; (request = message_receive(setup->socket)); json_object_put(request)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Json) reply = vault ? answer(&self, request, &error) : NULL;
        const GError *cause = failure ?: error;
        if (cause)
            json_put_text(reply = json_object_new_object(), "error", cause->message);
        message_send(setup->socket, reply);
        save(&self);
    }
    _exit(0);
}

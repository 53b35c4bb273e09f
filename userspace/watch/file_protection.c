#include "userspace/watch/file_protection.h"

#include "correlator/base/paths.h"
#include "correlator/protect/opened_marks.h"
#include "correlator/protect/work_folders.h"
#include "userspace/sensor/mark_table.h"

/* What the kernel calls the home folder when it has found that by its inode. */
#define KERNELS_HOME "/~"

#define WORKSPACES_MAX 64
#define KNOWN_MAX 1024 /* of each kind */
#define OPENINGS_MAX 64
#define PROBES_MAX 32 /* for one call */

typedef struct {
    GPtrArray *workspaces;
    GHashTable *looked_at;   /* the folders that a harness has named */
    GPtrArray *openings;     /* Opening, oldest first */
    GHashTable *calls_taken; /* a session's number → how many of its calls have been looked at */

    char *home, *real_home;
    char *basis;                   /* all that the standing marks were worked out from, in words */
    GHashTable *standing, *opened; /* what the kernel has: see mark_table.h */
    bool is_ready;

    GPtrArray *known[FOLDER_KIND_COUNT]; /* paths */
    guint known_count;
} FileProtection;

static FileProtection *state_of(const Run *run)
{
    return run_state(run, &file_protection_part);
}

static struct tree_protection *kernel_state(const Run *run)
{
    return sensor_reader_protection(run_worker(run)->sensor, run_tree(run));
}

static void init_state(void *state, const Run *run)
{
    *(FileProtection *)state = (FileProtection){
        list_new(),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_ptr_array_new_with_free_func((GDestroyNotify)opening_free),
        g_hash_table_new(NULL, NULL),
        .standing = mark_table_new(0, NULL),
        .opened = mark_table_new(0, NULL),
    };
    for (int kind = 0; kind < FOLDER_KIND_COUNT; kind++)
        ((FileProtection *)state)->known[kind] = list_new();
}

static void clear_state(void *state)
{
    FileProtection *self = state;
    g_ptr_array_unref(self->workspaces);
    g_hash_table_unref(self->looked_at);
    g_ptr_array_unref(self->openings);
    g_hash_table_unref(self->calls_taken);
    g_free(self->home);
    g_free(self->real_home);
    g_free(self->basis);
    g_hash_table_unref(self->standing);
    g_hash_table_unref(self->opened);
    for (int kind = 0; kind < FOLDER_KIND_COUNT; kind++)
        g_ptr_array_unref(self->known[kind]);
}

static void archive_state(void *state, Archive *archive)
{
    FileProtection *self = state;
    archive_texts(archive, self->workspaces);
    for (int kind = 0; kind < FOLDER_KIND_COUNT; kind++)
        archive_texts(archive, self->known[kind]);
}

static void note_failure(const Run *run, const char *why)
{
    g_autofree char *detail = g_strconcat("some files may not be protected, because ", why, NULL);
    run_note_gap(run, GAP_UNGUARDED, detail);
}

/* See project_folders_find(). NULL if that fails. */
static Json *probe(const Run *run, const char *path)
{
    if (*path != '/' || strlen(path) >= PATH_MAX)
        return NULL;
    MonitorRequest request = {REQUEST_PROJECT_FOLDERS, .workspace = {run_owner(run)}};
    REQUEST_SET_TEXT(request.workspace.path, path);
    return run_probe_json(run, &request);
}

static struct folder_id folder_id_in(Json *found)
{
    FileId file = file_id_read(found);
    return (struct folder_id){file.inode, file.device};
}

/* Marks know the home folder by the name that the policy does, even if that is a link. */
static char *name_through_home(const FileProtection *self, const char *path)
{
    if (!path_within(path, self->real_home) || streq(self->real_home, "/"))
        return g_strdup(path);
    return g_strconcat(self->home, path + strlen(self->real_home), NULL);
}

/* A marker counts only from before the session, or a script could put one into any folder. */
static void take_known_folders(const Run *run, Json *found)
{
    FileProtection *self = state_of(run);
    Json *known = field(found, "known");
    for (gsize i = 0; known && i < json_object_array_length(known); i++) {
        Json *entry = json_object_array_get_idx(known, i);
        if (field_int(entry, "since") >= run_context(run)->started)
            continue;
        g_autofree char *path = name_through_home(self, field_text(entry, "path"));
        GPtrArray *paths = self->known[field_int(entry, "kind")];
        guint before = paths->len;
        list_add_once(paths, path, KNOWN_MAX);
        self->known_count += paths->len - before;
    }
}

static void follow_home(const Run *run)
{
    FileProtection *self = state_of(run);
    const Context *context = run_context(run);
    if (streq(self->home, context->home))
        return;
    g_autoptr(Json) found = probe(run, context->home);
    set_text(&self->home, context->home);
    set_text(&self->real_home, field_text(found, "real") ?: context->home);
    take_known_folders(run, found);

    /* Of the users who share a cgroup, the kernel knows the first one's home by its inode. */
    struct tree_protection *kernel = kernel_state(run);
    if (kernel->home_key && kernel->owner != context->uid)
        return;
    kernel->owner = context->uid;
    kernel->home_key = mark_table_key_of_path(kernel->seed, context->home);
    kernel->home = streq(self->home, "/") ? (struct folder_id){0} : folder_id_in(found);
}

static bool is_in_workspace(const FileProtection *self, const char *path)
{
    return path_within_any(path, self->workspaces);
}

static void add_workspace(FileProtection *self, const char *folder)
{
    g_autofree char *top = name_through_home(self, folder);
    bool is_home = path_within(self->home, top) || streq(path_after_home(top, NULL), "");
    if (!is_home && !streq(top, "/home"))
        list_add_once(self->workspaces, top, WORKSPACES_MAX);
}

/* A folder that the harness has named is part of the workspace even if it is no project. */
static void take_folder(const Run *run, const char *folder, bool is_named_by_harness)
{
    FileProtection *self = state_of(run);
    if (!folder || is_in_workspace(self, folder) || self->workspaces->len == WORKSPACES_MAX)
        return;
    if (is_named_by_harness && !g_hash_table_add(self->looked_at, g_strdup(folder)))
        return;

    g_autoptr(Json) found = probe(run, folder);
    take_known_folders(run, found);

    /* Otherwise a script could open any folder by putting a Makefile there. */
    if (!is_named_by_harness && field_int(found, "since") >= run_context(run)->started)
        return;

    g_autoptr(GPtrArray) tops = list_new();
    json_texts(field(found, "folders"), tops);
    EACH (const char, top, tops)
        add_workspace(self, top);
    if (!is_named_by_harness)
        return;

    const char *real = field_text(found, "real") ?: folder;
    if (tops->len == 0)
        add_workspace(self, real);
    if (!is_in_workspace(self, folder))
        add_workspace(self, folder);
    if (!path_within(real, self->real_home) && !path_within(self->real_home, real))
        kernel_state(run)->workspace = folder_id_in(found);
}

/* The kernel meets a file by its real path, so that is opened too. */
static void add_real_paths(const Run *run, const Session *session, GPtrArray *paths)
{
    const FileProtection *self = state_of(run);
    const Objective *objective = session_objective(session);
    guint count = paths->len;
    for (guint i = 0, probes = 0; i < count && probes < PROBES_MAX; i++) {
        const char *path = paths->pdata[i];
        if (is_in_workspace(self, path) || objective_is_scratch(objective, path))
            continue;
        probes++;
        g_autoptr(Json) found = probe(run, path);
        g_autofree char *real = name_through_home(self, field_text(found, "real") ?: path);
        list_add_once(paths, real, G_MAXUINT);
    }
}

static void take_call(const Run *run, const Action *action)
{
    FileProtection *self = state_of(run);
    if (action_was_denied(action) || action->earlier_run)
        return;
    g_autoptr(GPtrArray) folders = call_list_work_folders(action);
    EACH (const char, folder, folders)
        if (!objective_is_scratch(session_objective(action->session), folder) &&
            !path_within(self->home, folder))
            take_folder(run, folder, false);

    Opening *opening = session_parent(action->session) ? NULL : opening_of_call(action);
    if (!opening)
        return;
    add_real_paths(run, action->session, opening->paths);
    add_real_paths(run, action->session, opening->destinations);
    if (self->openings->len == OPENINGS_MAX)
        g_ptr_array_remove_index(self->openings, 0);
    g_ptr_array_add(self->openings, opening);
}

static void take_session(const Run *run, const Session *session)
{
    FileProtection *self = state_of(run);
    const Objective *objective = session_objective(session);

    /* Any script can start a child session, and say what it likes of it. */
    bool is_believed = !session_parent(session);
    take_folder(run, objective->workspace, is_believed);
    EACH (const char, folder, objective->folders)
        take_folder(run, folder, is_believed);

    /* After a restart, only the latest calls can still be running. */
    const GPtrArray *actions = session_actions(session);
    void *key = GUINT_TO_POINTER(session_number(session));
    guint taken = GPOINTER_TO_UINT(g_hash_table_lookup(self->calls_taken, key));
    for (guint i = MAX(taken, actions->len - MIN(actions->len, OPENINGS_MAX)); i < actions->len;
         i++)
        take_call(run, actions->pdata[i]);
    g_hash_table_insert(self->calls_taken, key, GUINT_TO_POINTER(actions->len));
}

/* Has the kernel hold `marks` in the place of what `table` says that it holds. */
static void replace_marks(const Run *run, GHashTable **table, const GArray *marks)
{
    GHashTable *after = mark_table_new(kernel_state(run)->seed, marks);
    g_autoptr(GHashTable) before = g_steal_pointer(table);
    g_autoptr(GArray) changes = mark_table_compare(before, after);
    *table = after;

    for (guint sent = 0; sent < changes->len; sent += MARKS_PER_REQUEST) {
        guint count = MIN(changes->len - sent, MARKS_PER_REQUEST);
        MonitorRequest request = {REQUEST_UPDATE_MARKS, .update_marks = {run_tree(run), count}};
        memcpy(request.update_marks.entries, &g_array_index(changes, struct mark_entry, sent),
               count * sizeof(struct mark_entry));
        g_autoptr(GError) failure = NULL;
        if (!monitor_tell(run_worker(run)->monitor, &request, &failure))
            note_failure(run, failure->message);
    }
    if (changes->len > 0)
        sensor_reader_begin_epoch(run_worker(run)->sensor, run_tree(run));
}

static void add_other_name_of_home(GArray *marks, const char *path)
{
    Mark mark = {ROOT_PATHS, g_strdup(path), .mark = {.flags = MARK_LEADS_HOME}};
    g_array_append_val(marks, mark);
}

static void update_standing_marks(const Run *run)
{
    FileProtection *self = state_of(run);
    const Context *context = run_context(run);
    MarkedSurroundings around = {context, host_links(run_host(run)), self->workspaces, self->known,
                                 session_was_reported(run_first_session(run))};
    g_autofree char *basis =
        g_strdup_printf("%p %u %u %d %s", (void *)context->policy, self->workspaces->len,
                        self->known_count, around.harness_has_reported, context->home);
    if (streq(basis, self->basis))
        return;
    set_text(&self->basis, basis);

    g_autoptr(GArray) marks = marks_new();
    g_autoptr(GPtrArray) left_out = list_new();
    marks_add_standing(marks, &around, left_out);
    add_other_name_of_home(marks, KERNELS_HOME);
    if (!streq(self->real_home, self->home) && kernel_state(run)->owner == context->uid)
        add_other_name_of_home(marks, self->real_home);
    replace_marks(run, &self->standing, marks);

    EACH (const char, pattern, left_out) {
        g_autofree char *why = g_strdup_printf("the kernel can't match the path %s", pattern);
        note_failure(run, why);
    }
}

static void update_openings(const Run *run)
{
    FileProtection *self = state_of(run);
    g_autoptr(GArray) marks = marks_new();
    OpenedSurroundings around = {self->openings, host_refusals(run_host(run)),
                                 host_processes(run_host(run)), run_now(run),
                                 run_clock_offset(run)};
    marks_add_opened(marks, run_context(run), &around);
    if (marks->len == 0 && g_hash_table_size(self->opened) == 0)
        return;
    replace_marks(run, &self->opened, marks);
    kernel_state(run)->has_openings = true;
}

static bool awaits_user(const Run *run)
{
    EACH (const Session, session, run_sessions(run))
        if (session_is_in_turn(session))
            return false;
    return session_was_reported(run_first_session(run)) && session_has_user(run_first_session(run));
}

/* A successor does not know what its predecessor had opened, and so closes it all first. */
static void begin(const Run *run)
{
    struct tree_protection *kernel = kernel_state(run);
    if (kernel->has_openings && kernel->owner == run_context(run)->uid)
        monitor_tell(run_worker(run)->monitor,
                     &(MonitorRequest){REQUEST_DROP_OPENINGS, .tree = {run_tree(run)}}, NULL);
    if (!kernel->seed)
        kernel->seed = (guint64)g_random_int() << 32 | g_random_int() | 1;
    state_of(run)->is_ready = true;
}

void file_protection_update(Run *run, const Session *session)
{
    const Context *context = run_context(run);
    if (context->uid == NO_OWNER || !context->home)
        return;
    if (!state_of(run)->is_ready)
        begin(run);

    session = session ?: run_first_session(run);
    follow_home(run);
    take_session(run, session);
    update_standing_marks(run);
    update_openings(run);

    struct tree_protection *kernel = kernel_state(run);
    kernel->awaits_user = awaits_user(run);
    if (!session_parent(session))
        kernel->mode = host_guard_mode(run_host(run), session) == GUARD_OFF ? PROTECT_OBSERVE
                                                                            : PROTECT_ENFORCE;
}

/* A cgroup that was running already may hold anything, so there protection waits for a harness. */
static void protect_from_start(Run *run)
{
    const Context *context = run_context(run);
    if (!context->is_late || !context->has_cgroup)
        file_protection_update(run, NULL);
}

bool file_protection_covers(const Run *run, const char *path)
{
    const FileProtection *self = state_of(run);
    if (!self->is_ready)
        return false;
    g_autofree char *known = name_through_home(self, path);
    MarkedSurroundings around = {run_context(run), NULL, self->workspaces, self->known};
    if (!marks_protect(&around, known))
        return false;

    EACH (const Opening, opening, self->openings)
        if (run_now(run) - SECOND <= opening_end(opening) && path_within_any(known, opening->paths))
            return false;
    return true;
}

GPtrArray *file_protection_list_open_places(const Run *run)
{
    const FileProtection *self = state_of(run);
    GPtrArray *places = g_ptr_array_copy(self->workspaces, (GCopyFunc)(void *)g_strdup, NULL);
    EACH (const Opening, opening, self->openings) {
        if (opening_end(opening) < run_now(run))
            continue;
        g_ptr_array_extend(places, opening->paths, (GCopyFunc)(void *)g_strdup, NULL);
        g_ptr_array_extend(places, opening->destinations, (GCopyFunc)(void *)g_strdup, NULL);
    }

    const Refusals *refusals = host_refusals(run_host(run));
    for (guint i = refusals_count(refusals); i-- > 0 && refusals_at(refusals, i);) {
        const Refusal *refusal = refusals_at(refusals, i);
        if (refusal->allowed_until > run_now(run) && streq(refusal->subject, FILE_SUBJECT))
            g_ptr_array_add(places, g_strdup(refusal->place));
    }
    return places;
}

char *file_protection_full_path(const Run *run, const KernelEvent *event)
{
    if (event->kind != KERNEL_PROTECTED || !path_within(event->path, KERNELS_HOME))
        return NULL;
    return g_strconcat(run_context(run)->home, event->path + strlen(KERNELS_HOME), NULL);
}

const RunPart file_protection_part = {sizeof(FileProtection), init_state, clear_state,
                                      archive_state, .owner_found = protect_from_start};

#include "userspace/inspect/push_look.h"

#include "correlator/base/paths.h"
#include "correlator/leak/carriers.h"
#include "userspace/inspect/file_look.h"
#include "userspace/inspect/published.h"
#include "userspace/inspect/push_sources.h"
#include "userspace/probe/secret_content.h"

#define LOOK_TIME (5 * SECOND)
#define BLOB_BYTES_MAX ((git_object_size_t)32 << 20)
#define OPAQUE_LISTED_MAX 64
#define NESTED_SECRETS ".env .env.local"
#define NESTED_DEPTH 2
#define NESTED_FOLDERS_MAX 256

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_revwalk, git_revwalk_free)

typedef struct {
    const Inspection *inspection;
    git_repository *repository;
    const GArray *tips;
    const git_commit *commit; /* the one at hand */
    Micros deadline;
    Json *reply;
} PushLook;

static char *describe_place(const PushLook *self, const char *path)
{
    g_autofree char *name = g_utf8_make_valid(path ?: "the message", -1);
    return g_strdup_printf("%s in commit %.7s", name, git_oid_tostr_s(git_commit_id(self->commit)));
}

static void put_secret(const PushLook *self, const char *secret, const char *path)
{
    g_autofree char *place = describe_place(self, path);
    json_put_text(self->reply, "secret", secret);
    json_put_text(self->reply, "place", place);
}

static bool is_over(const PushLook *self)
{
    if (g_get_monotonic_time() > self->deadline && !field(self->reply, "secret"))
        json_put_text(self->reply, "failure", "it is too large");
    return field(self->reply, "secret") || field(self->reply, "failure");
}

/* `path` is NULL for the commit's message. */
static void search_text(const PushLook *self, const char *bytes, gsize size, const char *path)
{
    bool is_fixture =
        path && path_matches_any(path, self->inspection->policy->places.fixtures, NULL);
    g_autoptr(GPtrArray) found = inspection_find_values(self->inspection, bytes, size);
    EACH (const FoundValue, each, found) {
        if ((is_fixture && streq(each->secret, TOKEN_PATH)) ||
            published_has(self->repository, self->tips, each->value, path, true))
            continue;
        put_secret(self, each->secret, path);
        json_put(self->reply, "mark", json_object_new_uint64(each->mark));
        return;
    }
}

/* A secret's own file may be in a commit although it is gone, or has other values by now. */
static void search_secret_file(const PushLook *self, const GString *added, const char *path)
{
    const Inspection *inspection = self->inspection;
    const char *top = git_repository_workdir(self->repository) ?: "/";
    g_autofree char *whole = g_build_filename(top, path, NULL);
    const Secret *secret = policy_secret_at(inspection->policy, whole, inspection->home);
    if (!secret || path_matches_any(path, inspection->policy->places.fixtures, NULL))
        return;

    g_autoptr(GPtrArray) values = secret_content_list_values(added->str, secret);
    EACH (const char, value, values)
        if (!is_over(self) && !published_has(self->repository, self->tips, value, path, true))
            put_secret(self, whole, path);
}

static void list_opaque(const PushLook *self, const char *path, const git_oid *id)
{
    Json *list = json_ensure_array(self->reply, "opaque");
    const char *top = git_repository_workdir(self->repository);
    if (!top || items_count(list) == OPAQUE_LISTED_MAX || !g_utf8_validate(path, -1, NULL))
        return;
    g_autofree char *whole = g_build_filename(top, path, NULL);
    g_autofree char *place = describe_place(self, path);
    Json *entry = json_push(list, json_object_new_object());
    json_put_text(entry, "path", whole);
    json_put_text(entry, "blob", git_oid_tostr_s(id));
    json_put_text(entry, "place", place);
}

static int add_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
                    const git_diff_line *line, void *added)
{
    if (line->origin == GIT_DIFF_LINE_ADDITION)
        g_string_append_len(added, line->content, (gssize)line->content_len);
    return 0;
}

static void search_change(const PushLook *self, const git_diff_delta *change)
{
    g_autoptr(git_blob) before = NULL;
    g_autoptr(git_blob) after = NULL;
    if (git_oid_is_zero(&change->new_file.id) ||
        git_blob_lookup(&after, self->repository, &change->new_file.id) < 0)
        return;

    const char *path = change->new_file.path;
    const char *bytes = git_blob_rawcontent(after);
    gsize size = MIN(git_blob_rawsize(after), BLOB_BYTES_MAX);
    if (bytes_are_opaque(bytes, size)) {
        list_opaque(self, path, &change->new_file.id);
        return;
    }

    g_autoptr(GString) added = g_string_new(NULL);
    git_diff_options options = {GIT_DIFF_OPTIONS_VERSION, GIT_DIFF_FORCE_TEXT};
    if (git_oid_is_zero(&change->old_file.id) ||
        git_blob_lookup(&before, self->repository, &change->old_file.id) < 0 ||
        git_diff_buffers(git_blob_rawcontent(before), git_blob_rawsize(before), NULL, bytes, size,
                         NULL, &options, NULL, NULL, NULL, add_line, added) < 0)
        g_string_append_len(added, bytes, (gssize)size);
    search_text(self, added->str, added->len, path);
    search_secret_file(self, added, path);
}

/* What a merge takes whole from its other parent is looked at there, or is pushed already. */
static bool is_from_other_parent(const PushLook *self, const git_diff_delta *change)
{
    for (guint i = 1; i < git_commit_parentcount(self->commit); i++) {
        g_autoptr(git_commit) parent = NULL;
        g_autoptr(git_object) theirs = NULL;
        if (git_commit_parent(&parent, self->commit, i) == 0 &&
            git_object_lookup_bypath(&theirs, (git_object *)parent, change->new_file.path,
                                     GIT_OBJECT_BLOB) == 0 &&
            git_oid_equal(git_object_id(theirs), &change->new_file.id))
            return true;
    }
    return false;
}

/* Either tree may be NULL. libgit2's own comparison would also walk the folders that are the same.
 */
static void search_trees(const PushLook *self, const git_tree *before, const git_tree *after,
                         GString *path)
{
    gsize length = path->len;
    for (size_t i = 0; after && i < git_tree_entrycount(after) && !is_over(self); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(after, i);
        const char *name = git_tree_entry_name(entry);
        const git_tree_entry *old = before ? git_tree_entry_byname(before, name) : NULL;
        git_diff_delta change = {.new_file = {*git_tree_entry_id(entry)}};
        if (old)
            change.old_file.id = *git_tree_entry_id(old);
        if (git_oid_equal(&change.old_file.id, &change.new_file.id))
            continue;

        change.new_file.path = g_string_append(g_string_truncate(path, length), name)->str;
        if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB && !is_from_other_parent(self, &change))
            search_change(self, &change);
        if (git_tree_entry_type(entry) != GIT_OBJECT_TREE)
            continue;

        g_autoptr(git_tree) old_folder = NULL;
        g_autoptr(git_tree) folder = NULL;
        if (old)
            git_tree_lookup(&old_folder, self->repository, &change.old_file.id);
        git_tree_lookup(&folder, self->repository, &change.new_file.id);
        search_trees(self, old_folder, folder, g_string_append_c(path, '/'));
    }
}

static void search_commit(PushLook *self, const git_oid *id)
{
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_commit) parent = NULL;
    g_autoptr(git_tree) before = NULL;
    g_autoptr(git_tree) after = NULL;
    if (git_commit_lookup(&commit, self->repository, id) < 0 || git_commit_tree(&after, commit) < 0)
        return;
    if (git_commit_parent(&parent, commit, 0) == 0)
        git_commit_tree(&before, parent);

    self->commit = commit;
    const char *message = git_commit_message(commit);
    search_text(self, message, strlen(message), NULL);
    g_autoptr(GString) path = g_string_new(NULL);
    search_trees(self, before, after, path);
    self->commit = NULL;
}

/* A repository of several apps has their settings in folders such as backend or apps/api. */
static void list_nested_secrets(const PushLook *self, const git_tree *tree, const char *folder,
                                guint depth, guint *folders_left)
{
    for (size_t i = 0; i < git_tree_entrycount(tree) && *folders_left > 0; i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
        if (git_tree_entry_type(entry) != GIT_OBJECT_TREE)
            continue;
        --*folders_left;
        g_autofree char *below = g_build_filename(folder, git_tree_entry_name(entry), NULL);
        g_autoptr(GPtrArray) paths =
            user_files_match_any(self->inspection->files, below, NESTED_SECRETS, 2);
        EACH (const char, path, paths)
            if (g_utf8_validate(path, -1, NULL))
                json_push(json_ensure_array(self->reply, "nested"), json_object_new_string(path));

        g_autoptr(git_tree) subtree = NULL;
        if (depth > 1 && git_tree_lookup(&subtree, self->repository, git_tree_entry_id(entry)) == 0)
            list_nested_secrets(self, subtree, below, depth - 1, folders_left);
    }
}

Json *push_look(const Inspection *inspection, const char *folder, Json *argv)
{
    Json *reply = json_object_new_object();
    g_autoptr(git_repository) repository = inspection_open_repository(inspection, folder);
    g_autoptr(git_revwalk) walk = NULL;
    if (!repository || git_revwalk_new(&walk, repository) < 0) {
        json_put_text(reply, "failure", "its repository can't be read");
        return reply;
    }

    g_autoptr(GPtrArray) words = list_new();
    json_texts(argv, words);
    push_sources_add(repository, words, walk);
    g_autoptr(GArray) tips = published_tips(repository);
    for (guint i = 0; i < tips->len; i++)
        git_revwalk_hide(walk, &g_array_index(tips, git_oid, i));

    PushLook self = {inspection, repository, tips, NULL, g_get_monotonic_time() + LOOK_TIME, reply};
    for (git_oid id; !is_over(&self) && git_revwalk_next(&id, walk) == 0;)
        search_commit(&self, &id);

    g_autoptr(git_object) tree = NULL;
    const char *top = git_repository_workdir(repository);
    if (top && git_revparse_single(&tree, repository, "HEAD^{tree}") == 0)
        list_nested_secrets(&self, (git_tree *)tree, top, NESTED_DEPTH,
                            &(guint){NESTED_FOLDERS_MAX});
    return reply;
}

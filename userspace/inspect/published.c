#include "userspace/inspect/published.h"

#include "correlator/base/paths.h"
#include "userspace/probe/repository.h"

#define SECRET_BYTES_MAX ((gsize)256 << 10)
#define TIPS_SEARCHED_MAX 64
#define SEARCH_TIME (2 * SECOND)

static int add_tip(git_reference *reference, void *tips)
{
    const git_oid *id = git_reference_target(reference);
    bool is_head = !id || g_str_has_suffix(git_reference_name(reference), "/main") ||
                   g_str_has_suffix(git_reference_name(reference), "/master");
    if (id && git_reference_is_remote(reference))
        g_array_insert_vals(tips, is_head ? 0 : ((GArray *)tips)->len, id, 1);
    git_reference_free(reference);
    return 0;
}

GArray *published_tips(git_repository *repository)
{
    GArray *tips = g_array_new(FALSE, FALSE, sizeof(git_oid));
    git_reference_iterator *each;
    if (git_reference_iterator_glob_new(&each, repository, "refs/remotes/*") < 0)
        return tips;
    for (git_reference *reference; git_reference_next(&reference, each) == 0;)
        add_tip(reference, tips);
    git_reference_iterator_free(each);
    return tips;
}

typedef struct {
    git_repository *repository;
    const char *value;
    GHashTable *seen; /* the start of each object's id */
    Micros deadline;
    bool is_found;
    bool stays_at_top;
} TreeSearch;

static bool blob_has(git_repository *repository, const git_oid *id, const char *value)
{
    g_autoptr(git_blob) blob = NULL;
    return git_blob_lookup(&blob, repository, id) == 0 &&
           memmem(git_blob_rawcontent(blob), git_blob_rawsize(blob), value, strlen(value));
}

/* As libgit2 has it, 1 skips a folder, and -1 ends the walk. */
static int search_entry(const char *folder, const git_tree_entry *entry, void *data)
{
    TreeSearch *search = data;
    gsize start;
    memcpy(&start, git_tree_entry_id(entry), sizeof start);
    if (!g_hash_table_add(search->seen, GSIZE_TO_POINTER(start)) ||
        (search->stays_at_top && git_tree_entry_type(entry) == GIT_OBJECT_TREE))
        return 1;
    search->is_found = git_tree_entry_type(entry) == GIT_OBJECT_BLOB &&
                       blob_has(search->repository, git_tree_entry_id(entry), search->value);
    return search->is_found || g_get_monotonic_time() > search->deadline ? -1 : 0;
}

/* With no `path`, all of each tree is searched. */
static void search_tips(TreeSearch *search, const GArray *tips, const char *path)
{
    for (guint i = 0; i < MIN(tips->len, TIPS_SEARCHED_MAX) && !search->is_found; i++) {
        g_autoptr(git_commit) commit = NULL;
        g_autoptr(git_tree) tree = NULL;
        if (git_commit_lookup(&commit, search->repository, &g_array_index(tips, git_oid, i)) < 0 ||
            git_commit_tree(&tree, commit) < 0)
            continue;
        git_tree_entry *entry = NULL;
        if (!path)
            git_tree_walk(tree, GIT_TREEWALK_PRE, search_entry, search);
        else if (git_tree_entry_bypath(&entry, tree, path) == 0)
            search_entry("", entry, search);
        git_tree_entry_free(entry);
    }
}

bool published_has(git_repository *repository, const GArray *tips, const char *value,
                   const char *path, bool anywhere)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    TreeSearch search = {repository, value, seen, g_get_monotonic_time() + SEARCH_TIME};
    if (path)
        search_tips(&search, tips, path);
    search.stays_at_top = !anywhere;
    search_tips(&search, tips, NULL);
    return search.is_found;
}

static void put_pushed(const Inspection *inspection, const char *top, const char *path, Json *reply)
{
    g_autofree char *text = user_files_read(inspection->files, path, SECRET_BYTES_MAX);
    g_autoptr(git_repository) repository = inspection_open_repository(inspection, top);
    if (!text || !repository || !path_within(path, top))
        return;

    g_autoptr(GArray) tips = published_tips(repository);
    g_autoptr(GPtrArray) found = inspection_find_values(inspection, text, strlen(text));
    Json *pushed = json_put(reply, "pushed", json_object_new_array());
    EACH (const FoundValue, each, found)
        if (published_has(repository, tips, each->value, path + strlen(top) + 1, false))
            json_push(pushed, json_object_new_uint64(each->mark));
    json_put_flag(reply, "harmless", found->len > 0 && items_count(pushed) == found->len);
}

Json *published_look(const Inspection *inspection, const char *path, const char *workspace)
{
    Json *reply = json_object_new_object();
    g_autofree char *folder = g_path_get_dirname(path);
    g_auto(Repository) own = repository_find(inspection->files, folder);
    g_auto(Repository) project = repository_find(inspection->files, workspace);
    if (!own.config)
        return reply;

    if (project.config && streq(own.folder, project.folder) && !streq(own.top, project.top))
        json_put_text(reply, "worktree", own.top);
    if (strstr(own.config, "[remote "))
        put_pushed(inspection, own.top, path, reply);
    return reply;
}

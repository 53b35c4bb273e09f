#include "userspace/undo/summary.h"

#include "correlator/base/paths.h"
#include "userspace/undo/losses.h"

#define FILES_LISTED_MAX 200
#define WORK_LISTED_MAX 500
#define DIFFED_BYTES_MAX ((gint64)256 << 10)
#define DIFF_BYTES_MAX ((gsize)8 << 10)
#define DIFFS_BYTES_MAX ((gsize)32 << 10) /* of one call */

const char *change_in_words(const Version *before, const Version *after)
{
    if (!before)
        return "created";
    return after ? "changed" : "removed";
}

static Json *path_to_json(const char *path)
{
    g_autofree char *text = g_utf8_make_valid(path, -1);
    return json_object_new_string(text);
}

static int add_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
                    const git_diff_line *line, void *data)
{
    GString *diff = data;
    if (diff->len + line->content_len > DIFF_BYTES_MAX) {
        g_string_append(diff, "…\n");
        return GIT_EUSER;
    }
    if (strchr(" +-", line->origin))
        g_string_append_c(diff, line->origin);
    g_string_append_len(diff, line->content, (gssize)line->content_len);
    return 0;
}

static int add_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *diff)
{
    g_string_append_len(diff, hunk->header, (gssize)hunk->header_len);
    return 0;
}

/* A file that git ignores may hold a secret which the policy does not know. */
static bool may_be_shown(const Surveyor *self, const char *path, const Version *version)
{
    return !version || (S_ISREG(version->mode) && version->size <= DIFFED_BYTES_MAX &&
                        !version->is_ignored && !policy_secret_in(self->policy, path, self->home));
}

/* NULL if there is none to show. */
static char *make_diff(const Surveyor *self, const Change *change)
{
    if (!may_be_shown(self, change->path, change->before) ||
        !may_be_shown(self, change->path, change->after))
        return NULL;
    g_autoptr(GBytes) before =
        change->before ? surveyor_read_earlier(self, change) : g_bytes_new("", 0);
    g_autoptr(GBytes) after =
        change->after ? version_read(change->after, self->files, change->path) : g_bytes_new("", 0);
    if (!before || !after)
        return NULL;

    g_autoptr(GString) diff = g_string_new(NULL);
    git_diff_buffers(g_bytes_get_data(before, NULL), g_bytes_get_size(before), NULL,
                     g_bytes_get_data(after, NULL), g_bytes_get_size(after), NULL, NULL, NULL, NULL,
                     add_hunk, add_line, diff);
    return diff->len ? g_utf8_make_valid(diff->str, (gssize)diff->len) : NULL;
}

static Json *list_file(Json *files, const char *path, const char *change)
{
    Json *entry = json_push(files, json_object_new_object());
    json_put(entry, "path", path_to_json(path));
    json_put_text(entry, "change", change);
    return entry;
}

/* All that changed in a .git folder is one entry, and other folders have none. */
static void put_files(const Surveyor *self, const JournalStep *step, Json *summary)
{
    Json *files = json_put(summary, "files", json_object_new_array());
    g_autoptr(GPtrArray) repositories = list_new();
    gsize diffed = 0;
    gint64 count = 0;
    EACH (const Change, change, step->changes) {
        g_autofree char *repository = git_folder_of(change->path);
        if (repository)
            list_add_once(repositories, repository, FILES_LISTED_MAX);
        if (repository || version_is_folder(change->after ?: change->before) ||
            ++count > FILES_LISTED_MAX)
            continue;

        Json *entry =
            list_file(files, change->path, change_in_words(change->before, change->after));
        g_autofree char *diff = diffed < DIFFS_BYTES_MAX ? make_diff(self, change) : NULL;
        diffed += diff ? strlen(diff) : 0;
        if (diff)
            json_put_text(entry, "diff", diff);
    }
    EACH (const char, repository, repositories)
        list_file(files, repository,
                  tree_version_of(self->tree, repository) ? "changed" : "removed");
    json_put_int(summary, "count", count + repositories->len);
}

static bool has_copy(const Surveyor *self, const Change *change)
{
    const Version *before = change->before;
    if (version_is_folder(before))
        return !vault_is_full(self->vault);
    return version_has_id(before) &&
           (vault_has(self->vault, &before->id) ||
            checkout_has_blob(tree_checkout_of(self->tree, change->path), &before->id));
}

Json *summary_of_step(const Surveyor *self, const JournalStep *step)
{
    Json *summary = json_object_new_object();
    put_files(self, step, summary);
    g_autoptr(GPtrArray) losses = losses_find(self, step);
    if (losses->len == 0)
        return summary;

    Json *lost = json_put(summary, "lost", json_object_new_array());
    gint64 unsaved = 0;
    EACH (const Change, change, losses) {
        bool is_saved = has_copy(self, change);
        unsaved += !is_saved;
        if (items_count(lost) >= FILES_LISTED_MAX && (is_saved || unsaved > FILES_LISTED_MAX))
            continue;
        Json *entry = list_file(lost, change->path, loss_in_words(change));
        json_put_flag(entry, "saved", is_saved);
        if (change->before->was_begun_anew)
            json_put_flag(entry, "rewritten", true);
    }
    json_put_int(summary, "lost_count", losses->len);
    return summary;
}

static bool has_users_stash(const Surveyor *self, const Checkout *checkout)
{
    g_autofree char *path = g_build_filename(checkout_top(checkout), ".git/refs/stash", NULL);
    g_autofree char *log = g_build_filename(checkout_top(checkout), ".git/logs/refs/stash", NULL);
    const Version *stash = tree_version_of(self->tree, path) ?: tree_version_of(self->tree, log);
    if (!stash || stash->is_users)
        return stash != NULL;

    GHashTableIter each;
    g_hash_table_iter_init(&each, self->stashed);
    for (void *file; g_hash_table_iter_next(&each, &file, NULL);)
        if (path_within(file, checkout_top(checkout)))
            return true;
    return false;
}

Json *summary_of_work(const Surveyor *self)
{
    Json *summary = json_object_new_object();
    Json *repositories = json_put(summary, "repositories", json_object_new_array());
    Json *stashed = json_put(summary, "stashed", json_object_new_array());
    EACH (const Checkout, checkout, tree_checkouts(self->tree)) {
        if (checkout_is_understood(checkout))
            json_push(repositories, path_to_json(checkout_top(checkout)));
        if (has_users_stash(self, checkout))
            json_push(stashed, path_to_json(checkout_top(checkout)));
    }

    Json *changed = json_put(summary, "changed", json_object_new_array());
    Json *untracked = json_put(summary, "untracked", json_object_new_array());
    Json *ignored = json_put(summary, "ignored", json_object_new_array());
    GHashTableIter each;
    g_hash_table_iter_init(&each, tree_work(self->tree));
    void *path, *value;
    for (guint i = 0; i < WORK_LISTED_MAX && g_hash_table_iter_next(&each, &path, &value); i++) {
        const Version *version = value;
        if (checkout_is_understood(tree_checkout_of(self->tree, path)))
            json_push(version->is_tracked   ? changed
                      : version->is_ignored ? ignored
                                            : untracked,
                      path_to_json(path));
    }
    json_put_flag(summary, "whole",
                  g_hash_table_size(tree_work(self->tree)) <= WORK_LISTED_MAX &&
                      tree_is_whole(self->tree));
    return summary;
}

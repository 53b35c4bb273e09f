#include "userspace/undo/losses.h"

#include "correlator/base/paths.h"

#define COMPARED_BYTES_MAX ((gint64)256 << 10)
#define LINES_COMPARED_MAX 256
#define FILES_READ_MAX 512
#define HEADING_BYTES 512
#define GENERATED_HEADING                                                                          \
    "@generated|^\\s*(//|#|/\\*|<!--|--)\\W*(this (file|code) (is|was) |code )?"                   \
    "(auto-?|automatically )?generated\\b|^\\S+\\.o: "
#define KEPT_PERCENT_MIN 34
#define ARCHIVE_NANOSECONDS ((gint64)2000000000)

/* What else the step did. */
typedef struct {
    const Surveyor *around;
    GHashTable *departed;    /* inode → the Version of a file of the user's that left its place */
    GPtrArray *lost_history; /* the tops of the working trees whose .git has gone */
    GHashTable *written;     /* a set of each Version that it left */
    const JournalStep *step;
    GString *new_text; /* what it wrote, up to a limit; NULL until that is needed */
    guint files_read;
    bool has_committed; /* or stashed */
} Elsewhere;

static void elsewhere_clear(Elsewhere *self)
{
    g_hash_table_unref(self->departed);
    g_ptr_array_unref(self->lost_history);
    g_hash_table_unref(self->written);
    if (self->new_text)
        g_string_free(self->new_text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Elsewhere, elsewhere_clear)

static void note_change(Elsewhere *self, const Change *change)
{
    if (!change->after && change->before && change->before->is_users)
        g_hash_table_insert(self->departed, GSIZE_TO_POINTER(change->before->inode),
                            change->before);
    g_hash_table_add(self->written, change->after);
    self->has_committed |=
        change->after && change->after->place == PLACE_IN_GIT &&
        is_one_of(path_leaf(change->path), "COMMIT_EDITMSG stash autostash MERGE_AUTOSTASH");
}

/* The top of the working tree, if the change has removed a history that was the user's. */
static char *top_that_lost_history(const Tree *tree, const Change *change)
{
    if (!g_str_has_suffix(change->path, "/.git/HEAD") || change->after)
        return NULL;
    g_autofree char *top = g_strndup(change->path, strlen(change->path) - strlen("/.git/HEAD"));
    bool was_users = tree_had_history(tree, top) && !change->before->has_moved;
    return was_users ? g_steal_pointer(&top) : NULL;
}

/* NULL if the change looks like an edit. */
static const char *way_of_going(const Change *change)
{
    const Version *before = change->before, *after = change->after;
    if (!after || (after->mode & S_IFMT) != (before->mode & S_IFMT))
        return "removed";

    /* `echo > file` leaves a line end. */
    if (after->size <= 1 && after->size < before->size)
        return "emptied";
    return after->is_clean && !git_oid_equal(&before->id, &after->id) ? "reverted" : NULL;
}

const char *loss_in_words(const Change *loss)
{
    return way_of_going(loss) ?: "overwrote";
}

/* How many of its lines, in percent, the later content still has. */
static guint lines_kept(GBytes *earlier, GBytes *later)
{
    g_autofree char *text = g_strndup(g_bytes_get_data(earlier, NULL), g_bytes_get_size(earlier));
    g_auto(GStrv) lines = g_strsplit(text, "\n", LINES_COMPARED_MAX);
    guint count = 0, kept = 0;
    for (char **line = lines; *line; line++) {
        if (!*g_strstrip(*line))
            continue;
        count++;
        kept += memmem(g_bytes_get_data(later, NULL), g_bytes_get_size(later), *line,
                       strlen(*line)) != NULL;
    }
    return count ? 100 * kept / count : 100;
}

/*
 * A script may remove a file and start it again. Programs do that to their own output all day, so
 * it counts only for a secret, or if little is left.
 */
static bool was_begun_anew(const Surveyor *around, const Change *change)
{
    bool has_shrunk = change->after->size < change->before->size / 4;
    if (!has_shrunk && !policy_secret_at(around->policy, change->path, around->home))
        return false;
    if (change->before->size > COMPARED_BYTES_MAX || (has_shrunk && change->before->is_ignored))
        return has_shrunk;

    g_autoptr(GBytes) earlier = surveyor_read_earlier(around, change);
    g_autoptr(GBytes) later = version_read(change->after, around->files, change->path);
    return earlier && later && lines_kept(earlier, later) < KEPT_PERCENT_MIN;
}

/*
 * Whether another file of the user's was moved over it, one from its folder was copied, or an older
 * one was put in its place, as from an archive.
 */
static bool was_overwritten(const Elsewhere *self, const Change *change)
{
    Version *after = change->after;
    if (versions_are_one_file(change->before, after))
        return false;

    /* An archive may round a file's time down to an even second. */
    if (after->written + ARCHIVE_NANOSECONDS < change->before->written_by_user)
        return true;

    /* Where nothing could bring it back, losing most of it is told too. */
    if (!version_has_id(change->before) && after->size < change->before->size / 2)
        return true;
    const Version *source = g_hash_table_lookup(self->departed, GSIZE_TO_POINTER(after->inode));
    const Version *twin = tree_find_twin(self->around->tree, change->path, after);
    if (versions_are_one_file(source, after) ||
        (twin && !g_hash_table_contains(self->written, twin)))
        return !git_oid_equal(&change->before->id, &after->id);
    change->before->was_begun_anew = was_begun_anew(self->around, change);
    return change->before->was_begun_anew;
}

static GBytes *read_new_text(Elsewhere *self)
{
    if (self->new_text)
        return g_bytes_new_static(self->new_text->str, self->new_text->len);

    self->new_text = g_string_new(NULL);
    EACH (const Change, change, self->step->changes) {
        const Version *after = change->after;
        if (!after || !S_ISREG(after->mode) || after->place != PLACE_IN_TREE || after->is_ignored ||
            (gint64)self->new_text->len + after->size > COMPARED_BYTES_MAX)
            continue;
        g_autoptr(GBytes) text = version_read(after, self->around->files, change->path);
        if (text)
            g_string_append_len(self->new_text, g_bytes_get_data(text, NULL),
                                (gssize)g_bytes_get_size(text));
    }
    return read_new_text(self);
}

/* Generators say so at the top of what they write. A compiler's list for make starts with its
 * object. */
static bool says_it_is_generated(GBytes *content)
{
    g_autofree char *start = g_ascii_strdown(g_bytes_get_data(content, NULL),
                                             (gssize)MIN(g_bytes_get_size(content), HEADING_BYTES));
    return g_regex_match_simple(GENERATED_HEADING, start, G_REGEX_RAW, 0);
}

/* Whether a program can make the file again, or the step has only spread it over other files. */
static bool is_still_to_be_had(Elsewhere *self, const Change *change)
{
    const Surveyor *around = self->around;
    if (change->before->size > COMPARED_BYTES_MAX || self->files_read++ >= FILES_READ_MAX ||
        policy_secret_at(around->policy, change->path, around->home))
        return false;
    g_autoptr(GBytes) earlier = surveyor_read_earlier(around, change);
    if (!earlier || memchr(g_bytes_get_data(earlier, NULL), '\0', g_bytes_get_size(earlier)))
        return false;
    if (says_it_is_generated(earlier))
        return true;

    /* A reverted file has most of its lines too, but not the ones that matter. */
    if (change->after && !change->before->was_begun_anew)
        return false;
    g_autoptr(GBytes) later = read_new_text(self);
    return g_bytes_get_size(later) >= g_bytes_get_size(earlier) &&
           lines_kept(earlier, later) == 100;
}

static bool is_loss(Elsewhere *self, const Change *change)
{
    const Version *before = change->before;
    if (!before || version_is_folder(before) || before->place != PLACE_IN_TREE ||
        before->size == 0 || before->has_moved)
        return false;
    bool was_committed =
        before->is_users && before->is_clean && path_within_any(change->path, self->lost_history);
    if (!(before->is_work || was_committed) ||
        !(way_of_going(change) || was_overwritten(self, change)))
        return false;

    const Checkout *checkout = tree_checkout_of(self->around->tree, change->path);
    if (checkout_index_has(checkout, change->path, before) && !was_committed)
        return false;
    return !(self->has_committed && checkout_has_content(checkout, before)) &&
           (was_committed || !is_still_to_be_had(self, change));
}

/* The user may have staged a change that the file no longer has. Then only the index held it. */
static void add_unstaged(const Tree *tree, const Change *change, GPtrArray *losses)
{
    if (!change->before || change->before->place != PLACE_GIT_INDEX || !change->before->is_users)
        return;
    const Checkout *checkout = tree_checkout_of(tree, change->path);
    if (!checkout)
        return;

    EACH (const Staged, staged, checkout_unstaged(checkout)) {
        g_autofree char *path = g_build_filename(checkout_top(checkout), staged->path, NULL);
        const Version *file = tree_version_of(tree, path);
        if (!staged->was_only_in_index || (file && git_oid_equal(&file->id, &staged->id)))
            continue;
        g_autoptr(Version) lost = version_new(&(struct stat){.st_mode = S_IFREG}, PLACE_IN_TREE);
        lost->id = staged->id;
        lost->is_work = true;
        g_ptr_array_add(losses, change_new(path, lost, NULL));
    }
}

/* The user's uncommitted work is named first, and then the history. */
static int rank(const Change *change)
{
    return change->before->is_work ? 0 : version_is_folder(change->before) ? 1 : 2;
}

static int most_precious_first(const void *a, const void *b)
{
    const Change *one = *(const Change *const *)a, *other = *(const Change *const *)b;
    return rank(one) - rank(other) ?: strcmp(one->path, other->path);
}

GPtrArray *losses_find(const Surveyor *around, const JournalStep *step)
{
    g_auto(Elsewhere) elsewhere = {around, g_hash_table_new(NULL, NULL), list_new(),
                                   g_hash_table_new(NULL, NULL), step};
    EACH (const Change, change, step->changes)
        note_change(&elsewhere, change);

    GPtrArray *losses = g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
    EACH (const Change, change, step->changes) {
        char *top = top_that_lost_history(around->tree, change);
        if (!top)
            continue;
        g_ptr_array_add(elsewhere.lost_history, top);
        g_autofree char *git = g_build_filename(top, ".git", NULL);
        g_autoptr(Version) folder = version_new(&(struct stat){.st_mode = S_IFDIR}, PLACE_IN_GIT);
        g_ptr_array_add(losses, change_new(git, folder, NULL));
    }
    EACH (const Change, change, step->changes) {
        if (!elsewhere.has_committed)
            add_unstaged(around->tree, change, losses);
        if (is_loss(&elsewhere, change))
            g_ptr_array_add(losses, change_new(change->path, change->before, change->after));
    }
    g_ptr_array_sort(losses, most_precious_first);
    return losses;
}

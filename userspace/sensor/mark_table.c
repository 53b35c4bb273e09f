#include "userspace/sensor/mark_table.h"

static guint64 key_of_child(guint64 seed, guint64 parent, const char *name, gsize length)
{
    guint64 hash = seed;
    for (gsize i = 0; i < length; i++)
        hash = mark_hash(hash, (guchar)name[i]);
    return mark_hash(parent, hash);
}

/* Moves `*path` to its next name, and returns the length of that; 0 at the end. */
static gsize next_name(const char **path)
{
    *path += strspn(*path, "/");
    return strcspn(*path, "/");
}

guint64 mark_table_key_of_path(guint64 seed, const char *path)
{
    guint64 key = mark_hash(seed, ROOT_PATHS);
    for (gsize length; (length = next_name(&path)); path += length)
        key = key_of_child(seed, key, path, length);
    return key;
}

static struct mark *mark_at(GHashTable *table, guint64 key)
{
    struct mark_entry *entry = g_hash_table_lookup(table, &key);
    if (!entry) {
        entry = g_memdup2(&(struct mark_entry){key}, sizeof *entry);
        g_hash_table_add(table, entry);
    }
    return &entry->mark;
}

static void add_to_tree(GHashTable *table, guint64 seed, const Mark *mark)
{
    guint64 key = mark_hash(seed, mark->root);
    const char *path = mark->path;
    for (gsize length; (length = next_name(&path)); path += length) {
        struct mark *folder = mark_at(table, key);
        folder->flags |= mark->flags_above;
        if (path[length - 1] == '*' && length - 1 <= MARK_PREFIX_BYTES_MAX)
            folder->prefix_lengths |= 1U << (length - 1);
        key = key_of_child(seed, key, path, length);
    }

    struct mark *own = mark_at(table, key);
    own->flags |= mark->mark.flags;
    if (mark->mark.protection == PROTECTION_INHERITED) {
        own->rights |= mark->mark.rights;
        return;
    }
    if (mark->mark.protection == PROTECTION_FREE)
        own->flags &= ~MARK_KEEPS_FOLDERS; /* as when /data is the workspace */
    own->protection = mark->mark.protection;
    own->rights = mark->mark.rights;
}

/* Openings that overlap are joined. Otherwise the later one takes the place of the earlier. */
static void add_opening(GHashTable *table, guint64 seed, const Mark *mark)
{
    guint64 subject = mark->path ? mark_table_key_of_path(seed, mark->path) : mark->subject;
    struct mark *own = mark_at(table, mark_hash(mark_hash(seed, mark->root), subject));
    const struct mark *new = &mark->mark;
    if (own->until >= new->from &&new->until >= own->from)
        *own = (struct mark){.from = MIN(own->from, new->from), MAX(own->until, new->until)};
    else if (new->from > own->until)
        *own = *new;
}

GHashTable *mark_table_new(guint64 seed, const GArray *marks)
{
    GHashTable *table = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (guint i = 0; marks && i < marks->len; i++) {
        const Mark *mark = &g_array_index(marks, Mark, i);
        (mark->mark.until ? add_opening : add_to_tree)(table, seed, mark);
    }
    return table;
}

GArray *mark_table_compare(GHashTable *before, GHashTable *after)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct mark_entry));
    GHashTableIter each;
    struct mark_entry *entry;
    g_hash_table_iter_init(&each, after);
    while (g_hash_table_iter_next(&each, (void **)&entry, NULL)) {
        const struct mark_entry *old = g_hash_table_lookup(before, entry);
        if (!old || memcmp(old, entry, sizeof *entry) != 0)
            g_array_append_vals(changes, entry, 1);
    }

    g_hash_table_iter_init(&each, before);
    while (g_hash_table_iter_next(&each, (void **)&entry, NULL)) {
        struct mark_entry withdrawn = {entry->key, {.flags = MARK_WITHDRAWN}};
        if (!g_hash_table_contains(after, entry))
            g_array_append_val(changes, withdrawn);
    }
    return changes;
}

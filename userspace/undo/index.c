#include "userspace/undo/index.h"

#include <zlib.h>

#include "userspace/undo/files.h"

git_index *index_read(int file)
{
    g_autofree char *path = descriptor_path(file, NULL);
    git_index *index;
    return git_index_open(&index, path) == 0 ? index : NULL;
}

guint32 index_checksum(git_index *index)
{
    if (!index)
        return 0;
    uLong sum = 0;
    for (size_t i = 0; i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        const guint32 bits[] = {entry->mode, entry->flags & ~GIT_INDEX_ENTRY_NAMEMASK,
                                entry->flags_extended};
        sum = crc32(sum, (const Bytef *)entry->path, strlen(entry->path));
        sum = crc32(sum, entry->id.id, sizeof entry->id.id);
        sum = crc32(sum, (const Bytef *)bits, sizeof bits);
    }
    return (guint32)sum ?: 1;
}

guint32 index_checksum_of_file(int file)
{
    git_index *index = index_read(file);
    guint32 sum = index_checksum(index);
    git_index_free(index);
    return sum;
}

/* libgit2 gives the noted id in place of writing trees. With no note it fails, for want of a store.
 */
bool index_is_known_as(git_index *index, const git_oid *tree)
{
    git_odb *no_store = NULL;
    git_repository *empty = NULL;
    git_oid noted;
    bool is_noted = git_odb_new(&no_store) == 0 && git_repository_wrap_odb(&empty, no_store) == 0 &&
                    git_index_write_tree_to(&noted, index, empty) == 0;
    git_repository_free(empty);
    git_odb_free(no_store);
    return is_noted && git_oid_equal(&noted, tree);
}

/*
 * Saves state to bytes, and loads it again. One function describes a struct for both directions:
 * each call here writes the value that it is given when saving, and fills it in when loading.
 *
 * The bytes have no names, so only the build of the program that saved them can load them.
 */
#pragma once

#include "correlator/base/json.h"

typedef struct {
    bool loading;
    bool damaged; /* the bytes ended early or made no sense, so all that was loaded is void */
    GByteArray *bytes;
    gsize position;
    GHashTable *numbers;                  /* saving: a shared object → its number, from 1 */
    GPtrArray *objects;                   /* loading: those objects by number */
    const GPtrArray *sessions, *policies; /* what references point into */
} Archive;

Archive archive_for_saving(void);

/* Takes over `bytes`. */
Archive archive_for_loading(GByteArray *bytes);
void archive_clear(Archive *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Archive, archive_clear)

/* Returns `value` when saving, and what was saved when loading. */
guint64 archive_number(Archive *self, guint64 value);

/* For a variable of any integer, enum or bool type. */
#define ARCHIVE(self, variable)                                                                    \
    ((variable) = (__typeof__(variable))archive_number(self, (guint64)(variable)))

/* How many items follow. Damaged bytes can't make it huge. */
guint archive_count(Archive *self, guint count);

/* A place in an array of `count` items, or -1 for none. */
int archive_index(Archive *self, int index, guint count);

/* These may be NULL. Loading frees what was there. */
void archive_text(Archive *self, char **text);
void archive_words(Archive *self, char ***words);
void archive_json(Archive *self, Json **value);

/* An array of strings, which is empty when loading begins. */
void archive_texts(Archive *self, GPtrArray *list);

/*
 * For a pointer to an object that others point to as well, or NULL. Returns true if this is the
 * object's first mention, and its members are to follow; when loading, `create` has then made it.
 * At a later mention, loading takes a new reference with `ref`.
 */
bool archive_shared(Archive *self, void **object, void *(*create)(void), void *(*ref)(void *));

/* Calls `entry` for each key and value. When loading they are NULL, and it sets both. */
typedef void ArchiveEntryFunc(Archive *archive, void **key, void **value);
void archive_table(Archive *self, GHashTable *table, ArchiveEntryFunc *entry);

/* Likewise for the items of an array. An item that is left NULL is not added. */
typedef void ArchiveItemFunc(Archive *archive, void **item);
void archive_array(Archive *self, GPtrArray *array, ArchiveItemFunc *item);

/* For a set of strings, and for a table from strings to strings. */
ArchiveEntryFunc archive_text_key, archive_text_entry;

/* For a key that is a number. */
void archive_number_key(Archive *self, void **key);

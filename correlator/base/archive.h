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
    bool damaged; /* the bytes were cut short or invalid: discard all that was loaded */
    GByteArray *bytes;
    gsize position;
    GHashTable *numbers;                  /* saving: a shared object → its number, from 1 */
    GPtrArray *objects;                   /* loading: those objects by number */
    const GPtrArray *sessions, *policies; /* the arrays that archive_references.h indexes */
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

/*
 * Saves or loads the number of items that follow. A count larger than the bytes that remain marks
 * the archive as damaged, so bad bytes can't cause a huge allocation.
 */
guint archive_count(Archive *self, guint count);

/* Saves or loads an index into an array of `count` items. -1 stands for none. */
int archive_index(Archive *self, int index, guint count);

/* The value may be NULL. Loading frees the old value. */
void archive_text(Archive *self, char **text);
void archive_words(Archive *self, char ***words);
void archive_json(Archive *self, Json **value);

/* An array of strings, which is empty when loading begins. */
void archive_texts(Archive *self, GPtrArray *list);

/*
 * Saves or loads a pointer, which may be NULL, to an object that several owners share. Returns true
 * the first time that the object is met, and the caller must then archive its members. When
 * loading, `create` makes the object that first time, and `ref` takes a new reference each later
 * time.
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

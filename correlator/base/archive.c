#include "correlator/base/archive.h"

/*
 * A number is stored seven bits to a byte, lowest bits first. A byte's top bit says that more
 * follow.
 */
#define MORE 0x80
#define BITS_A_BYTE 7

Archive archive_for_saving(void)
{
    return (Archive){.bytes = g_byte_array_new(), .numbers = g_hash_table_new(NULL, NULL)};
}

Archive archive_for_loading(GByteArray *bytes)
{
    return (Archive){.loading = true, .bytes = bytes, .objects = g_ptr_array_new()};
}

void archive_clear(Archive *self)
{
    g_clear_pointer(&self->bytes, g_byte_array_unref);
    g_clear_pointer(&self->numbers, g_hash_table_unref);
    g_clear_pointer(&self->objects, g_ptr_array_unref);
}

static guint64 load_number(Archive *self)
{
    guint64 value = 0;
    for (int shift = 0; shift < 64 && self->position < self->bytes->len && !self->damaged;
         shift += BITS_A_BYTE) {
        guint8 byte = self->bytes->data[self->position++];
        value |= (guint64)(byte & ~MORE) << shift;
        if (!(byte & MORE))
            return value;
    }
    self->damaged = true;
    return 0;
}

guint64 archive_number(Archive *self, guint64 value)
{
    if (self->loading)
        return load_number(self);

    guint8 bytes[10];
    guint length = 0;
    guint64 rest = value;
    for (; rest >= MORE; rest >>= BITS_A_BYTE)
        bytes[length++] = (guint8)(rest | MORE);
    bytes[length++] = (guint8)rest;
    g_byte_array_append(self->bytes, bytes, length);
    return value;
}

guint archive_count(Archive *self, guint count)
{
    guint64 found = archive_number(self, count);
    if (self->loading && found > self->bytes->len - self->position)
        self->damaged = true;
    return self->damaged ? 0 : (guint)found;
}

/* The index is stored plus one, so that -1 becomes 0. */
int archive_index(Archive *self, int index, guint count)
{
    guint64 number = archive_number(self, (guint64)index + 1);
    if (number > count)
        self->damaged = true;
    return self->damaged ? -1 : (int)number - 1;
}

void archive_text(Archive *self, char **text)
{
    if (self->loading)
        g_clear_pointer(text, g_free);
    if (!archive_number(self, *text != NULL))
        return;

    guint length = archive_count(self, *text ? strlen(*text) : 0);
    if (!self->loading) {
        g_byte_array_append(self->bytes, (const guint8 *)*text, length);
        return;
    }
    *text = g_strndup((const char *)self->bytes->data + self->position, length);
    self->position += length;
}

void archive_words(Archive *self, char ***words)
{
    guint count = archive_count(self, *words ? g_strv_length(*words) : 0);
    if (self->loading) {
        g_strfreev(*words);
        *words = g_new0(char *, count + 1);
    }
    for (guint i = 0; *words && i < count; i++)
        archive_text(self, &(*words)[i]);
}

void archive_json(Archive *self, Json **value)
{
    g_autofree char *text = *value && !self->loading ? g_strdup(object_text(*value)) : NULL;
    archive_text(self, &text);
    if (!self->loading)
        return;
    json_object_put(*value);
    *value = text ? json_tokener_parse(text) : NULL;
}

static void archive_text_item(Archive *self, void **text)
{
    archive_text(self, (char **)text);
}

void archive_texts(Archive *self, GPtrArray *list)
{
    archive_array(self, list, archive_text_item);
}

static bool save_shared(Archive *self, void *object)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(self->numbers, object));
    bool is_new = object && !number;
    if (is_new) {
        number = g_hash_table_size(self->numbers) + 1;
        g_hash_table_insert(self->numbers, object, GUINT_TO_POINTER(number));
    }
    archive_number(self, number);
    return is_new;
}

bool archive_shared(Archive *self, void **object, void *(*create)(void), void *(*ref)(void *))
{
    if (!self->loading)
        return save_shared(self, *object);

    int index = archive_index(self, 0, self->objects->len + 1);
    if (index < (int)self->objects->len) {
        *object = index < 0 ? NULL : ref(self->objects->pdata[index]);
        return false;
    }
    *object = create();
    g_ptr_array_add(self->objects, *object);
    return true;
}

void archive_table(Archive *self, GHashTable *table, ArchiveEntryFunc *entry)
{
    guint count = archive_count(self, g_hash_table_size(table));
    if (!self->loading) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, table);
        for (void *key, *value; g_hash_table_iter_next(&each, &key, &value);)
            entry(self, &key, &value);
        return;
    }

    for (guint i = 0; i < count && !self->damaged; i++) {
        void *key = NULL;
        void *value = NULL;
        entry(self, &key, &value);
        if (!self->damaged)
            g_hash_table_insert(table, key, value);
    }
}

void archive_array(Archive *self, GPtrArray *array, ArchiveItemFunc *item)
{
    guint count = archive_count(self, array->len);
    for (guint i = 0; i < count && !self->damaged; i++) {
        void *value = self->loading ? NULL : array->pdata[i];
        item(self, &value);
        if (self->loading && value)
            g_ptr_array_add(array, value);
    }
}

void archive_number_key(Archive *self, void **key)
{
    *key = GSIZE_TO_POINTER(archive_number(self, GPOINTER_TO_SIZE(*key)));
}

void archive_text_entry(Archive *archive, void **key, void **value)
{
    archive_text(archive, (char **)key);
    archive_text(archive, (char **)value);
}

void archive_text_key(Archive *archive, void **key, void **value)
{
    archive_text(archive, (char **)key);
    *value = *key;
}

#include "correlator/leak/carriers.h"

/* A table that has this many files starts anew. */
#define FILES_MAX 65536

struct Carriers {
    GHashTable *looks;    /* FileId → Look */
    GHashTable *contacts; /* FileId → TaintStep */
};

static void look_free(void *data)
{
    Look *look = data;
    g_free(look->holds);
    g_free(look->earlier);
    g_free(look);
}

Carriers *carriers_new(void)
{
    Carriers *self = g_new(Carriers, 1);
    *self = (Carriers){g_hash_table_new_full(file_id_hash, file_id_equal, g_free, look_free),
                       g_hash_table_new_full(file_id_hash, file_id_equal, g_free,
                                             (GDestroyNotify)taint_step_unref)};
    return self;
}

void carriers_free(Carriers *self)
{
    g_hash_table_unref(self->looks);
    g_hash_table_unref(self->contacts);
    g_free(self);
}

static void insert(GHashTable *table, FileId file, void *value)
{
    if (g_hash_table_size(table) >= FILES_MAX)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, g_memdup2(&file, sizeof file), value);
}

void carriers_learn(Carriers *self, Json *looks)
{
    for (gsize i = 0; i < items_count(looks); i++) {
        Json *found = item_at(looks, i);
        Look *look = g_new(Look, 1);
        *look =
            (Look){field_int(found, "changed"), field_flag(found, "opaque"),
                   g_strdup(field_text(found, "holds")), g_strdup(field_text(found, "earlier"))};
        insert(self->looks, file_id_read(found), look);
    }
}

const Look *carriers_look(const Carriers *self, const KernelEvent *event)
{
    if (g_hash_table_size(self->looks) == 0)
        return NULL;
    const Look *look = g_hash_table_lookup(self->looks, &event->file);
    return look && look->changed == event->changed ? look : NULL;
}

void carriers_note_contact(Carriers *self, FileId file, TaintStep *step)
{
    insert(self->contacts, file, taint_step_ref(step));
}

TaintStep *carriers_contact(const Carriers *self, FileId file)
{
    return g_hash_table_size(self->contacts) ? g_hash_table_lookup(self->contacts, &file) : NULL;
}

void carriers_forget(Carriers *self, FileId file)
{
    g_hash_table_remove(self->looks, &file);
    g_hash_table_remove(self->contacts, &file);
}

static void archive_look(Archive *archive, void **file, void **value)
{
    file_id_archive_key(archive, file);
    if (archive->loading)
        *value = g_new0(Look, 1);

    Look *look = *value;
    ARCHIVE(archive, look->changed);
    ARCHIVE(archive, look->is_opaque);
    archive_text(archive, &look->holds);
    archive_text(archive, &look->earlier);
}

static void archive_contact(Archive *archive, void **file, void **step)
{
    file_id_archive_key(archive, file);
    taint_step_archive(archive, (TaintStep **)step);
}

void carriers_archive(Carriers *self, Archive *archive)
{
    archive_table(archive, self->looks, archive_look);
    archive_table(archive, self->contacts, archive_contact);
}

/*
 * A large body is stored in parts, each in a transaction of its own, so that other sessions'
 * commits get their turn in between.
 */
#include "userspace/store/database.h"

#define PAUSE_MICROS 100

static bool write_part(Store *self, gint64 run, const char *digest, gint64 number,
                       const char *bytes, gsize length)
{
    STORE_LOCKED(self);
    Statement *row = database_prepare(self, NULL, "INSERT OR IGNORE INTO parts VALUES (?, ?, ?, ?)",
                                      "iti", run, digest, number);
    if (!row)
        return false;
    sqlite3_bind_blob64(row, 4, bytes, length, SQLITE_STATIC);
    return database_finish(self, row, NULL);
}

char *parts_write(Store *self, gint64 run, const char *bytes, gsize length)
{
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, length);
    for (gsize start = 0; start < length; start += PART_BYTES) {
        if (!write_part(self, run, digest, (gint64)(start / PART_BYTES), bytes + start,
                        MIN(PART_BYTES, length - start)))
            return NULL;
        g_usleep(PAUSE_MICROS);
    }
    return g_strconcat(PARTS_PREFIX, digest, NULL);
}

GByteArray *parts_read(Store *self, const Entry *entry)
{
    if (!g_str_has_prefix(entry->text, PARTS_PREFIX))
        return NULL;

    const char *digest = entry->text + strlen(PARTS_PREFIX);
    g_autoptr(GByteArray) whole = g_byte_array_new();
    Statement *rows = database_prepare(
        self, NULL, "SELECT body FROM parts WHERE run = ? AND digest = ? ORDER BY number", "it",
        entry->run, digest);
    while (database_step(self, rows, NULL))
        g_byte_array_append(whole, sqlite3_column_blob(rows, 0), sqlite3_column_bytes(rows, 0));

    g_autofree char *found =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, whole->data, whole->len);
    return streq(found, digest) ? g_steal_pointer(&whole) : NULL;
}

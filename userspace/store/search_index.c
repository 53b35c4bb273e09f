#include "userspace/store/search_index.h"

#include "userspace/store/database.h"

/* A search spends its time unpacking, which is quickest for the negative levels. */
#define PACKING_LEVEL (-3)
#define BLOCK_BYTES_MAX ((gsize)16 << 20)

static bool has_index(Reader *reader)
{
    Statement *row = database_prepare(
        reader, NULL, "SELECT count(*) FROM sqlite_schema WHERE name = 'terms'", "");
    return database_number(reader, row, NULL) > 0;
}

GArray *search_index_unindexed_runs(Store *self, GError **error)
{
    g_autoptr(Reader) reader = reader_borrow(self);
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(UnindexedRun));
    GError *failure = NULL;
    Statement *rows = database_prepare(
        reader, &failure,
        has_index(reader)
            ? "SELECT id, indexed, ended IS NOT NULL FROM runs WHERE indexed < ? ORDER BY id"
            : "SELECT id, 0, ended IS NOT NULL FROM runs WHERE ? ORDER BY id",
        "i", (gint64)INDEXED_WHOLLY);
    while (database_step(reader, rows, &failure)) {
        UnindexedRun run = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                            sqlite3_column_int(rows, 2)};
        g_array_append_val(runs, run);
    }
    return database_propagate(failure, error) ? g_steal_pointer(&runs) : NULL;
}

/* The block is dropped if retention has removed its run meanwhile. */
bool search_index_put(Store *self, const Entry *block, GError **error)
{
    gsize room = ZSTD_compressBound(block->length);
    g_autofree char *packed = g_malloc(room);
    gsize length = ZSTD_compress(packed, room, block->text, block->length, PACKING_LEVEL);
    if (ZSTD_isError(length))
        return fail(error, "can't compress the index: %s", ZSTD_getErrorName(length));

    STORE_LOCKED(self);
    Statement *row = database_prepare(
        self, error, "INSERT INTO terms SELECT id, ?2, ?3, ?4 FROM runs WHERE id = ?1", "iit",
        block->run, (gint64)block->session, block->kind);
    if (row)
        sqlite3_bind_blob64(row, 4, packed, length, SQLITE_STATIC);
    return database_finish(self, row, error);
}

bool search_index_note_indexed(Store *self, gint64 run, gint64 indexed, GError **error)
{
    STORE_LOCKED(self);
    Statement *change = database_prepare(
        self, error, "UPDATE runs SET indexed = max(indexed, ?) WHERE id = ?", "ii", indexed, run);
    return database_finish(self, change, error);
}

void search_index_begin_writing(Store *self)
{
    if (!self->readers)
        sqlite3_exec(self->db, "BEGIN IMMEDIATE", NULL, NULL, NULL);
}

bool search_index_end_writing(Store *self, GError **error)
{
    if (self->readers || sqlite3_get_autocommit(self->db))
        return true;
    return sqlite3_exec(self->db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK ||
           database_fail(self, error);
}

static bool unpack_into(GString *text, ZSTD_DCtx *unpacker, const void *frame, gsize length)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, length);
    if (size > BLOCK_BYTES_MAX)
        return false;
    g_string_set_size(text, size);
    return ZSTD_decompressDCtx(unpacker, text->str, size, frame, length) == size;
}

bool search_index_each(Store *self, const char *kind, BlockWantedFunc *is_wanted, EntryFunc *visit,
                       void *data, GError **error)
{
    g_autoptr(Reader) reader = reader_borrow(self);
    if (!has_index(reader))
        return true;

    g_autoptr(GString) text = g_string_new(NULL);
    ZSTD_DCtx *unpacker = ZSTD_createDCtx();
    GError *failure = NULL;
    Statement *rows = database_prepare(
        reader, &failure, "SELECT run, session, body FROM terms WHERE kind = ?", "t", kind);
    while (!failure && database_step(reader, rows, &failure)) {
        Entry block = {0, sqlite3_column_int64(rows, 0), sqlite3_column_int(rows, 1), kind};
        if (!is_wanted(block.run, block.session, data))
            continue;
        const void *frame = sqlite3_column_blob(rows, 2);
        if (!unpack_into(text, unpacker, frame, sqlite3_column_bytes(rows, 2))) {
            fail(&failure, "the index of the store %s is damaged", self->path);
            break;
        }
        block.text = text->str;
        block.length = text->len;
        visit(&block, data);
    }
    sqlite3_reset(rows);
    ZSTD_freeDCtx(unpacker);
    return database_propagate(failure, error);
}

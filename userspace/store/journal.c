/* Appending to the journal. A commit is one short transaction, so that many runs can share a store.
 */
#include "userspace/store/database.h"

#define PACKED_BYTES_MIN 1024
#define PACKING_LEVEL 1

/* An entry with its body, as stored, right behind it. */
typedef struct {
    Entry entry;
    bool packed;
    char body[];
} Pending;

typedef struct {
    guint8 hashes[2][HASH_BYTES];
} Heads;

int chain_of(const char *kind)
{
    return streq(kind, "kernel");
}

void chain_advance(guint8 hash[HASH_BYTES], const Entry *entry)
{
    char header[160];
    int length =
        g_snprintf(header, sizeof header,
                   "%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %d %.32s %" G_GINT64_FORMAT
                   " %" G_GINT64_FORMAT "\n",
                   entry->seq, entry->run, entry->session, entry->kind, entry->time, entry->count);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    gsize size = HASH_BYTES;
    g_checksum_update(sum, hash, HASH_BYTES);
    g_checksum_update(sum, (const guchar *)header, length);
    g_checksum_update(sum, (const guchar *)entry->text, (gssize)entry->length);
    g_checksum_get_digest(sum, hash, &size);
}

void store_append(Store *self, const Entry *entry)
{
    bool packed = entry->length >= PACKED_BYTES_MIN && !streq(entry->kind, "session");
    gsize length = packed ? ZSTD_compressBound(entry->length) : entry->length;
    Pending *pending = g_malloc(sizeof *pending + length);
    if (packed) {
        self->packer = self->packer ?: ZSTD_createCCtx();
        length = ZSTD_compressCCtx(self->packer, pending->body, length, entry->text, entry->length,
                                   PACKING_LEVEL);
        if (ZSTD_isError(length))
            g_error("compressing: %s", ZSTD_getErrorName(length));
        pending = g_realloc(pending, sizeof *pending + length);
    } else {
        memcpy(pending->body, entry->text, length);
    }
    pending->entry = *entry;
    pending->entry.text = pending->body;
    pending->entry.length = length;
    pending->packed = packed;
    g_ptr_array_add(self->backlog, pending);
    self->backlog_bytes += sizeof *pending + length;
}

gsize store_backlog(const Store *self)
{
    return self->backlog_bytes;
}

/* One commit in the making. The store's own heads change only once it has succeeded. */
typedef struct {
    Store *store;
    gint64 seq;
    GHashTable *heads;
    GError *error;
} Commit;

static void read_head(Commit *commit, Statement *row, guint8 *hash)
{
    if (database_step(commit->store, row, &commit->error) &&
        sqlite3_column_bytes(row, 0) == HASH_BYTES)
        memcpy(hash, sqlite3_column_blob(row, 0), HASH_BYTES);
    sqlite3_reset(row);
}

/* Only this process writes to the runs that it began. Others, and run 0, are read from the file. */
static Heads *heads_of(Commit *commit, gint64 run)
{
    Store *store = commit->store;
    Heads *heads = g_hash_table_lookup(commit->heads, GSIZE_TO_POINTER(run));
    if (heads)
        return heads;
    const Heads *known = g_hash_table_lookup(store->heads, GSIZE_TO_POINTER(run));
    heads = known ? g_memdup2(known, sizeof *known) : g_new0(Heads, 1);
    g_hash_table_insert(commit->heads, GSIZE_TO_POINTER(run), heads);
    if (run == 0)
        read_head(commit,
                  database_prepare(
                      store, &commit->error,
                      "SELECT hash FROM journal WHERE run = 0 AND session = -1 AND kind = 'ledger' "
                      "ORDER BY seq DESC LIMIT 1",
                      ""),
                  heads->hashes[0]);
    for (gint64 chain = 0; chain < 2 && run != 0 && !known && !commit->error; chain++)
        read_head(commit,
                  database_prepare(
                      store, &commit->error,
                      "SELECT hash FROM journal WHERE seq = "
                      "(SELECT max(seq) FROM journal WHERE run = ? AND (kind = 'kernel') = ?)",
                      "ii", run, chain),
                  heads->hashes[chain]);
    return heads;
}

static void insert(Commit *commit, Entry entry, bool packed)
{
    guint8 *hash = heads_of(commit, entry.run)->hashes[chain_of(entry.kind)];
    if (commit->error)
        return;
    entry.seq = ++commit->seq;
    chain_advance(hash, &entry);
    Statement *row = database_prepare(
        commit->store, &commit->error,
        "INSERT INTO journal (seq, run, session, kind, time, count, packed, hash, body) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "iiitiii", entry.seq, entry.run, (gint64)entry.session, entry.kind, entry.time, entry.count,
        (gint64)packed);
    if (!row)
        return;
    sqlite3_bind_blob(row, 8, hash, HASH_BYTES, SQLITE_STATIC);
    if (packed)
        sqlite3_bind_blob64(row, 9, entry.text, entry.length, SQLITE_STATIC);
    else
        sqlite3_bind_text64(row, 9, entry.text, entry.length, SQLITE_STATIC, SQLITE_UTF8);
    database_finish(commit->store, row, &commit->error);
}

/* The store's own chain notes each run's start and its last hashes, so no run can vanish unseen. */
static void note_in_ledger(Commit *commit, const Entry *about, bool closes)
{
    g_autoptr(Json) note = json_object_new_object();
    json_put_int(note, closes ? "closed" : "opened", about->run);
    Json *hashes = closes ? json_put(note, "heads", json_object_new_array()) : NULL;
    for (int chain = 0; closes && chain < 2; chain++) {
        g_autofree char *text =
            g_base64_encode(heads_of(commit, about->run)->hashes[chain], HASH_BYTES);
        json_push(hashes, json_object_new_string(text));
    }
    const char *text = object_text(note);
    insert(commit, (Entry){0, 0, WHOLE_RUN, "ledger", about->time, 1, text, strlen(text)}, false);
    if (closes && !commit->error)
        database_finish(commit->store,
                        database_prepare(commit->store, &commit->error,
                                         "UPDATE runs SET ended = ? WHERE id = ?", "ii",
                                         about->time, about->run),
                        &commit->error);
}

static bool run_sql(Store *self, const char *sql, GError **error)
{
    return database_finish(self, database_prepare(self, error, sql, ""), error);
}

static void find_seq(Commit *commit)
{
    Store *store = commit->store;
    Statement *last = database_prepare(
        store, &commit->error, "SELECT seq FROM sqlite_sequence WHERE name = 'journal'", "");
    commit->seq = database_number(store, last, &commit->error);
}

static void write_backlog(Commit *commit)
{
    Store *store = commit->store;
    find_seq(commit);
    EACH (const Pending, pending, store->backlog) {
        if (!commit->error)
            insert(commit, pending->entry, pending->packed);
        if (!commit->error && is_one_of(pending->entry.kind, "run end"))
            note_in_ledger(commit, &pending->entry, streq(pending->entry.kind, "end"));
    }
}

static void settle(const Commit *commit)
{
    Store *store = commit->store;
    EACH (const Pending, pending, store->backlog) {
        void *run = GSIZE_TO_POINTER(pending->entry.run);
        Heads *known = g_hash_table_lookup(store->heads, run);
        if (known)
            *known = *(Heads *)g_hash_table_lookup(commit->heads, run);
        if (streq(pending->entry.kind, "end")) {
            g_hash_table_remove(store->heads, run);
            database_hold_run(store, pending->entry.run, false);
        }
    }
    g_ptr_array_set_size(store->backlog, 0);
    store->backlog_bytes = 0;
}

bool store_commit(Store *self, GError **error)
{
    if (self->backlog->len == 0)
        return true;
    if (!run_sql(self, "BEGIN IMMEDIATE", error))
        return false;
    g_autoptr(GHashTable) heads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Commit commit = {self, 0, heads, NULL};
    write_backlog(&commit);
    if (!commit.error && run_sql(self, "COMMIT", &commit.error)) {
        settle(&commit);
        return true;
    }
    run_sql(self, "ROLLBACK", NULL);
    g_propagate_error(error, commit.error);
    return false;
}

bool journal_remove_run(Store *self, gint64 run, Micros now, GError **error)
{
    static const char *const removals[] = {"DELETE FROM journal WHERE run = ?",
                                           "DELETE FROM sessions WHERE run = ?",
                                           "DELETE FROM runs WHERE id = ?"};
    if (!run_sql(self, "BEGIN IMMEDIATE", error))
        return false;
    g_autoptr(GHashTable) heads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *note = g_strdup_printf("{\"pruned\":%" G_GINT64_FORMAT "}", run);
    Commit commit = {self, 0, heads, NULL};
    find_seq(&commit);
    if (!commit.error)
        insert(&commit, (Entry){0, 0, WHOLE_RUN, "ledger", now, 1, note, strlen(note)}, false);
    for (gsize i = 0; i < G_N_ELEMENTS(removals) && !commit.error; i++)
        database_finish(self, database_prepare(self, &commit.error, removals[i], "i", run),
                        &commit.error);
    if (!commit.error && run_sql(self, "COMMIT", &commit.error))
        return true;
    run_sql(self, "ROLLBACK", NULL);
    g_propagate_error(error, commit.error);
    return false;
}

gint64 store_begin_run(Store *self, guint32 uid, Micros started, GError **error)
{
    if (!run_sql(self, "BEGIN IMMEDIATE", error))
        return 0;
    Statement *row = database_prepare(self, error, "INSERT INTO runs (uid, started) VALUES (?, ?)",
                                      "ii", (gint64)uid, started);
    gint64 run = database_finish(self, row, error) ? sqlite3_last_insert_rowid(self->db) : 0;
    /* Before the commit, so that nobody sees the run without its lock and takes it for dead. */
    if (run)
        database_hold_run(self, run, true);
    if (run && run_sql(self, "COMMIT", error)) {
        g_hash_table_insert(self->heads, GSIZE_TO_POINTER(run), g_new0(Heads, 1));
        return run;
    }
    database_hold_run(self, run, false);
    run_sql(self, "ROLLBACK", NULL);
    return 0;
}

bool store_resume_run(Store *self, gint64 run, GError **error)
{
    g_autoptr(GHashTable) heads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Commit commit = {self, 0, heads, NULL};
    const Heads *found = heads_of(&commit, run);
    if (commit.error) {
        g_propagate_error(error, commit.error);
        return false;
    }
    g_hash_table_insert(self->heads, GSIZE_TO_POINTER(run), g_memdup2(found, sizeof *found));
    database_hold_run(self, run, true);
    return true;
}

void store_end_run(Store *self, gint64 run, Micros time)
{
    store_append(self, &(Entry){0, run, WHOLE_RUN, "end", time, 1, "{}", 2});
}

bool store_put_state(Store *self, const char *family, const char *name, Json *body, GError **error)
{
    Statement *change =
        body ? database_prepare(self, error, "REPLACE INTO state VALUES (?, ?, ?)", "ttt", family,
                                name, object_text(body))
             : database_prepare(self, error,
                                "DELETE FROM state WHERE family = ? AND name = coalesce(?, name)",
                                "tt", family, name);
    return database_finish(self, change, error);
}

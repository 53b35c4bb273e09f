/* Appends to the journal. Each commit is one short transaction, so many runs can share a store. */
#include "userspace/store/database.h"

#define PACKED_BYTES_MIN 1024
#define PACKING_LEVEL 1

#define ROW_BYTES 100 /* about what a row takes beside its body */
#define BYTES_WORTH_NOTING (1 << 20)
#define BYTES_WORTH_COMMITTING ((gsize)1 << 20)

/* An entry that waits for a commit, followed in memory by its body as it will be stored. */
typedef struct {
    Entry entry;
    Packing packing;
    gsize bytes_in_parts;
    char body[];
} Pending;

typedef struct {
    guint32 uid;
    gint64 bytes;
    Evidence evidence;
} RunTotals;

/* What a writer remembers of a run between commits. */
typedef struct {
    guint8 hashes[2][HASH_BYTES];
    RunTotals now, noted; /* the current totals, and those last written to the table `runs` */
} OpenRun;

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

static void packer_free(void *packer)
{
    ZSTD_freeCCtx(packer);
}

static char *pack(const Entry *entry, gsize *length)
{
    static GPrivate packers = G_PRIVATE_INIT(packer_free);
    if (!g_private_get(&packers))
        g_private_set(&packers, ZSTD_createCCtx());

    gsize room = ZSTD_compressBound(entry->length);
    char *packed = g_malloc(room);
    *length = ZSTD_compressCCtx(g_private_get(&packers), packed, room, entry->text, entry->length,
                                PACKING_LEVEL);
    if (ZSTD_isError(*length))
        g_error("compressing: %s", ZSTD_getErrorName(*length));
    return packed;
}

static Pending *pending_new(const Entry *entry, Packing packing, const char *body, gsize length)
{
    Pending *pending = g_malloc(sizeof *pending + length);
    *pending = (Pending){*entry, packing};
    pending->entry.text = memcpy(pending->body, body, length);
    pending->entry.length = length;
    return pending;
}

/* Compresses an entry. This is the slow part of an append, so it is done without the lock. */
static Pending *prepare(Store *self, const Entry *entry)
{
    if (entry->length < PACKED_BYTES_MIN || streq(entry->kind, "session"))
        return pending_new(entry, PACKING_NONE, entry->text, entry->length);

    gsize length;
    g_autofree char *packed = pack(entry, &length);
    g_autofree char *reference =
        self->readers && length > PART_BYTES ? parts_write(self, entry->run, packed, length) : NULL;
    if (!reference)
        return pending_new(entry, PACKING_ZSTD, packed, length);

    Pending *pending = pending_new(entry, PACKING_PARTS, reference, strlen(reference));
    pending->bytes_in_parts = length;
    return pending;
}

void store_append(Store *self, const Entry *entry)
{
    Pending *pending = prepare(self, entry);
    STORE_LOCKED(self);
    g_ptr_array_add(self->backlog, pending);
    self->backlog_bytes += sizeof *pending + pending->entry.length;
}

gsize store_backlog(Store *self)
{
    STORE_LOCKED(self);
    return self->backlog_bytes;
}

void store_set_owner(Store *self, gint64 run, guint32 uid)
{
    STORE_LOCKED(self);
    OpenRun *known = g_hash_table_lookup(self->open_runs, GSIZE_TO_POINTER(run));
    if (known)
        known->now.uid = uid;
}

gint64 store_bytes_of_open_runs(Store *self, guint32 uid)
{
    STORE_LOCKED(self);
    gint64 bytes = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->open_runs);
    for (OpenRun *run; g_hash_table_iter_next(&each, NULL, (void **)&run);)
        bytes += run->now.uid == uid ? run->now.bytes : 0;
    return bytes;
}

/* A commit in progress. It works on copies of the open runs, so a rollback changes nothing. */
typedef struct {
    Store *store;
    gint64 seq;
    GHashTable *runs; /* run → OpenRun */
    GError *error;
} Commit;

static void read_head(Commit *commit, Statement *row, guint8 *hash)
{
    if (database_step(commit->store, row, &commit->error) &&
        sqlite3_column_bytes(row, 0) == HASH_BYTES)
        memcpy(hash, sqlite3_column_blob(row, 0), HASH_BYTES);
    sqlite3_reset(row);
}

static void read_totals(Commit *commit, gint64 run, OpenRun *known)
{
    Statement *row =
        database_prepare(commit->store, &commit->error,
                         "SELECT uid, bytes, evidence FROM runs WHERE id = ?", "i", run);
    if (database_step(commit->store, row, &commit->error))
        known->now = (RunTotals){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                 sqlite3_column_int(row, 2)};
    sqlite3_reset(row);
    known->noted = known->now;
}

static void read_run(Commit *commit, gint64 run, OpenRun *known)
{
    Store *store = commit->store;
    if (run == 0) {
        /* Run 0's chain ends at the ledger's last note or the last triage, whichever is later. */
        Statement *row = database_prepare(
            store, &commit->error,
            "SELECT hash FROM journal WHERE seq = max("
            "(SELECT coalesce(max(seq), 0) FROM journal WHERE run = 0 AND session = -1 AND kind = "
            "'ledger'), "
            "(SELECT coalesce(max(seq), 0) FROM journal WHERE run = 0 AND session > 0))",
            "");
        read_head(commit, row, known->hashes[0]);
        return;
    }

    read_totals(commit, run, known);
    for (gint64 chain = 0; chain < 2 && !commit->error; chain++) {
        Statement *row = database_prepare(
            store, &commit->error,
            "SELECT hash FROM journal WHERE seq = "
            "(SELECT max(seq) FROM journal WHERE run = ? AND (kind = 'kernel') = ?)",
            "ii", run, chain);
        read_head(commit, row, known->hashes[chain]);
    }
}

/*
 * Nobody else writes to a run that this process began, so what it remembers of one is current. Any
 * other run, and run 0, is read from the file.
 */
static OpenRun *open_run_of(Commit *commit, gint64 run)
{
    OpenRun *found = g_hash_table_lookup(commit->runs, GSIZE_TO_POINTER(run));
    if (found)
        return found;

    const OpenRun *known = g_hash_table_lookup(commit->store->open_runs, GSIZE_TO_POINTER(run));
    found = known ? g_memdup2(known, sizeof *known) : g_new0(OpenRun, 1);
    g_hash_table_insert(commit->runs, GSIZE_TO_POINTER(run), found);
    if (!known)
        read_run(commit, run, found);
    return found;
}

static void insert(Commit *commit, Entry entry, Packing packing)
{
    guint8 *hash = open_run_of(commit, entry.run)->hashes[chain_of(entry.kind)];
    if (commit->error)
        return;
    entry.seq = ++commit->seq;
    chain_advance(hash, &entry);
    Statement *row = database_prepare(
        commit->store, &commit->error,
        "INSERT INTO journal (seq, run, session, kind, time, count, packed, hash, body) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "iiitiii", entry.seq, entry.run, (gint64)entry.session, entry.kind, entry.time, entry.count,
        (gint64)packing);
    if (!row)
        return;
    sqlite3_bind_blob(row, 8, hash, HASH_BYTES, SQLITE_STATIC);
    if (packing == PACKING_ZSTD)
        sqlite3_bind_blob64(row, 9, entry.text, entry.length, SQLITE_STATIC);
    else
        sqlite3_bind_text64(row, 9, entry.text, entry.length, SQLITE_STATIC, SQLITE_UTF8);
    database_finish(commit->store, row, &commit->error);
}

/*
 * The ledger, which is run 0's chain, notes each run's start and its final hashes. So `verify`
 * notices a run that has been removed or cut short.
 */
static void note_in_ledger(Commit *commit, const Entry *about, bool closes)
{
    g_autoptr(Json) note = json_object_new_object();
    json_put_int(note, closes ? "closed" : "opened", about->run);
    Json *hashes = closes ? json_put(note, "heads", json_object_new_array()) : NULL;
    for (int chain = 0; closes && chain < 2; chain++) {
        g_autofree char *text =
            g_base64_encode(open_run_of(commit, about->run)->hashes[chain], HASH_BYTES);
        json_push(hashes, json_object_new_string(text));
    }
    const char *text = object_text(note);
    insert(commit, (Entry){0, 0, WHOLE_RUN, "ledger", about->time, 1, text, strlen(text)},
           PACKING_NONE);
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

/* A run's size is written only once it has grown by a MiB, which saves most commits a page. */
static void add_to_totals(Commit *commit, const Pending *pending)
{
    const Entry *entry = &pending->entry;
    OpenRun *run = open_run_of(commit, entry->run);
    run->now.bytes += (gint64)(ROW_BYTES + entry->length + pending->bytes_in_parts);
    run->now.evidence = MAX(run->now.evidence, entry->evidence);
    if (run->now.bytes - run->noted.bytes < BYTES_WORTH_NOTING && run->now.uid == run->noted.uid &&
        run->now.evidence == run->noted.evidence && !streq(entry->kind, "end"))
        return;

    Statement *change = database_prepare(
        commit->store, &commit->error,
        "UPDATE runs SET uid = ?, bytes = ?, evidence = ? WHERE id = ?", "iiii",
        (gint64)run->now.uid, run->now.bytes, (gint64)run->now.evidence, entry->run);
    database_finish(commit->store, change, &commit->error);
    run->noted = run->now;
}

static void write_backlog(Commit *commit)
{
    find_seq(commit);
    EACH (const Pending, pending, commit->store->backlog) {
        if (!commit->error)
            insert(commit, pending->entry, pending->packing);
        if (!commit->error)
            add_to_totals(commit, pending);
        if (!commit->error && is_one_of(pending->entry.kind, "run end"))
            note_in_ledger(commit, &pending->entry, streq(pending->entry.kind, "end"));
    }
}

static void keep_results(const Commit *commit)
{
    Store *store = commit->store;
    EACH (const Pending, pending, store->backlog) {
        void *run = GSIZE_TO_POINTER(pending->entry.run);
        OpenRun *known = g_hash_table_lookup(store->open_runs, run);
        if (known)
            *known = *(OpenRun *)g_hash_table_lookup(commit->runs, run);
        if (streq(pending->entry.kind, "end")) {
            g_hash_table_remove(store->open_runs, run);
            database_hold_run(store, pending->entry.run, false);
        }
    }
    g_ptr_array_set_size(store->backlog, 0);
    store->backlog_bytes = 0;
}

bool store_commit(Store *self, GError **error)
{
    STORE_LOCKED(self);
    if (self->backlog->len == 0)
        return true;
    if (!run_sql(self, "BEGIN IMMEDIATE", error))
        return false;
    g_autoptr(GHashTable) runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Commit commit = {self, 0, runs, NULL};
    write_backlog(&commit);
    if (!commit.error && run_sql(self, "COMMIT", &commit.error)) {
        keep_results(&commit);
        return true;
    }
    run_sql(self, "ROLLBACK", NULL);
    g_propagate_error(error, commit.error);
    return false;
}

bool store_commit_if_large(Store *self, GError **error)
{
    return store_backlog(self) <= BYTES_WORTH_COMMITTING || store_commit(self, error);
}

bool journal_remove_run(Store *self, gint64 run, Micros now, GError **error)
{
    static const char *const removals[] = {"INSERT OR IGNORE INTO removals VALUES (?)",
                                           "DELETE FROM sessions WHERE run = ?",
                                           "DELETE FROM runs WHERE id = ?"};
    STORE_LOCKED(self);
    if (!run_sql(self, "BEGIN IMMEDIATE", error))
        return false;
    g_autoptr(GHashTable) runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *note = g_strdup_printf("{\"pruned\":%" G_GINT64_FORMAT "}", run);
    Commit commit = {self, 0, runs, NULL};
    find_seq(&commit);
    if (!commit.error)
        insert(&commit, (Entry){0, 0, WHOLE_RUN, "ledger", now, 1, note, strlen(note)},
               PACKING_NONE);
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
    STORE_LOCKED(self);
    if (!run_sql(self, "BEGIN IMMEDIATE", error))
        return 0;
    Statement *row = database_prepare(self, error, "INSERT INTO runs (uid, started) VALUES (?, ?)",
                                      "ii", (gint64)uid, started);
    gint64 run = database_finish(self, row, error) ? sqlite3_last_insert_rowid(self->db) : 0;
    /*
     * Lock before the commit: a run that is seen without its lock is taken for an interrupted one.
     */
    if (run)
        database_hold_run(self, run, true);
    if (run && run_sql(self, "COMMIT", error)) {
        OpenRun fresh = {.now.uid = uid, .noted.uid = uid};
        g_hash_table_insert(self->open_runs, GSIZE_TO_POINTER(run),
                            g_memdup2(&fresh, sizeof fresh));
        return run;
    }
    database_hold_run(self, run, false);
    run_sql(self, "ROLLBACK", NULL);
    return 0;
}

bool store_resume_run(Store *self, gint64 run, GError **error)
{
    STORE_LOCKED(self);
    g_autoptr(GHashTable) runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Commit commit = {self, 0, runs, NULL};
    const OpenRun *found = open_run_of(&commit, run);
    if (commit.error) {
        g_propagate_error(error, commit.error);
        return false;
    }
    g_hash_table_insert(self->open_runs, GSIZE_TO_POINTER(run), g_memdup2(found, sizeof *found));
    database_hold_run(self, run, true);
    return true;
}

void store_end_run(Store *self, gint64 run, Micros time)
{
    store_append(self, &(Entry){0, run, WHOLE_RUN, "end", time, 1, "{}", 2});
}

bool store_put_state(Store *self, const char *family, const char *name, Json *body, GError **error)
{
    STORE_LOCKED(self);
    Statement *change =
        body ? database_prepare(self, error, "REPLACE INTO state VALUES (?, ?, ?)", "ttt", family,
                                name, object_text(body))
             : database_prepare(self, error,
                                "DELETE FROM state WHERE family = ? AND name = coalesce(?, name)",
                                "tt", family, name);
    return database_finish(self, change, error);
}

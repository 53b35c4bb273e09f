#include "userspace/store/verify.h"
#include "correlator/base/log.h"
#include "userspace/store/database.h"

#define PROBLEMS_MAX 100

typedef struct {
    guint8 heads[2][HASH_BYTES];
    bool opened, pruned;
    gint64 records;
    Json *closed; /* the ledger's note of its last hashes, or NULL */
} Run;

typedef struct {
    Store *store;
    GHashTable *removals; /* the runs whose rows retention is still deleting */
    GHashTable *runs;
    Json *problems;
    GHashTable *earlier; /* the heads that have not turned up yet */
    gint64 records, ledger_seq;
} Check;

static void run_free(void *data)
{
    json_object_put(((Run *)data)->closed);
    g_free(data);
}

static Run *run_of(const Check *check, gint64 id)
{
    if (!g_hash_table_contains(check->runs, GSIZE_TO_POINTER(id)))
        g_hash_table_insert(check->runs, GSIZE_TO_POINTER(id), g_new0(Run, 1));
    return g_hash_table_lookup(check->runs, GSIZE_TO_POINTER(id));
}

static void G_GNUC_PRINTF(2, 3) complain(const Check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (items_count(check->problems) < PROBLEMS_MAX)
        json_push(check->problems, json_object_new_string(text));
}

static char *head_text(gint64 seq, const guint8 *hash)
{
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%" G_GINT64_FORMAT ":", seq);
    for (int i = 0; i < HASH_BYTES; i++)
        g_string_append_printf(text, "%02x", hash[i]);
    return g_string_free(text, FALSE);
}

static void take_note(Check *check, const Entry *entry)
{
    g_autoptr(Json) note = entry_object(entry);
    g_autofree char *head = head_text(check->ledger_seq = entry->seq, run_of(check, 0)->heads[0]);
    g_hash_table_remove(check->earlier, head);
    run_of(check, field_int(note, "opened"))->opened = true;
    run_of(check, field_int(note, "pruned"))->pruned = true;
    if (field(note, "closed")) {
        Run *run = run_of(check, field_int(note, "closed"));
        json_object_put(run->closed);
        run->closed = json_object_get(field(note, "heads"));
    }
}

/* No hash covers the column `packed`, so check that it agrees with what the body looks like. */
static bool is_packed_as_noted(const Check *check, const Entry *entry, Packing noted)
{
    if (entry->length == 0 || *entry->text == '{')
        return noted == PACKING_NONE;
    if (noted != PACKING_PARTS)
        return noted == PACKING_ZSTD && !g_str_has_prefix(entry->text, PARTS_PREFIX);

    g_autoptr(GByteArray) parts = parts_read(check->store, entry);
    return parts != NULL;
}

static void take_row(Check *check, Statement *row)
{
    Entry entry = entry_of_row(row);
    if (g_hash_table_contains(check->removals, GSIZE_TO_POINTER(entry.run)))
        return;

    Run *run = run_of(check, entry.run);
    guint8 *head = run->heads[chain_of(entry.kind)];
    const void *stored = sqlite3_column_blob(row, 6);
    bool whole = sqlite3_column_bytes(row, 6) == HASH_BYTES;
    chain_advance(head, &entry);
    if (!whole || memcmp(head, stored, HASH_BYTES) != 0 ||
        !is_packed_as_noted(check, &entry, sqlite3_column_int(row, 8)))
        complain(check,
                 "record %" G_GINT64_FORMAT " (%s, run %" G_GINT64_FORMAT
                 ") was edited or moved, or the one before it was removed",
                 entry.seq, entry.kind, entry.run);
    if (whole) /* go on from the stored hash, so that one fault is reported once */
        memcpy(head, stored, HASH_BYTES);
    run->records++;
    log_progress("records", ++check->records);
    if (entry.run == 0)
        take_note(check, &entry);
}

static void check_run(void *key, void *value, void *data)
{
    const Run *run = value;
    gsize id = GPOINTER_TO_SIZE(key);
    if (id == 0 || (run->pruned && !run->records))
        return;
    if (!run->opened || !run->records) {
        complain(data, run->opened ? "run %zu was removed" : "run %zu is not in the ledger", id);
        return;
    }
    for (gsize chain = 0; chain < items_count(run->closed) && chain < 2; chain++) {
        g_autofree char *head = g_base64_encode(run->heads[chain], HASH_BYTES);
        if (!streq(head, json_object_get_string(item_at(run->closed, chain))))
            complain(data, "the last %s of run %zu were removed or added to",
                     chain ? "kernel events" : "records", id);
    }
}

/* Reports find sessions through an index that no hash covers, so compare it with the journal. */
static void check_index(Store *self, const Check *check, GError **error)
{
    Statement *rows = database_prepare(
        self, error,
        "SELECT run FROM journal WHERE seq IN (SELECT max(seq) FROM journal WHERE kind = 'session' "
        "GROUP BY run, session) "
        "AND NOT EXISTS (SELECT 1 FROM sessions JOIN runs ON runs.id = sessions.run WHERE "
        "sessions.run = journal.run "
        "AND number = session AND name IS iif(json_valid(body), body ->> 'id', NULL))",
        "");
    while (database_step(self, rows, error)) {
        gint64 run = sqlite3_column_int64(rows, 0);
        if (!g_hash_table_contains(check->removals, GSIZE_TO_POINTER(run)))
            complain(check, "the index of run %" G_GINT64_FORMAT "'s sessions was changed", run);
    }
}

/*
 * The runs that retention is still deleting. Their rows are skipped, but the ledger must say that
 * they were pruned. A store of format 1 has no such table.
 */
static GHashTable *read_removals(Store *self)
{
    GHashTable *removals = g_hash_table_new(NULL, NULL);
    Statement *rows = database_prepare(self, NULL, "SELECT run FROM removals WHERE run > 0", "");
    while (database_step(self, rows, NULL))
        g_hash_table_add(removals, GSIZE_TO_POINTER(sqlite3_column_int64(rows, 0)));
    return removals;
}

char *store_head(Store *self)
{
    if (self->remote) {
        g_autoptr(Json) status = client_ask(self->remote, client_request_new("status"), NULL);
        return g_strdup(field_text(status, "head"));
    }

    STORE_LOCKED(self);
    gint64 seq = store_latest(self, 0, "ledger");
    Statement *row =
        database_prepare(self, NULL, "SELECT hash FROM journal WHERE seq = ?", "i", seq);
    bool has_hash = database_step(self, row, NULL) && sqlite3_column_bytes(row, 0) == HASH_BYTES;
    char *head = has_hash ? head_text(seq, sqlite3_column_blob(row, 0)) : NULL;
    sqlite3_reset(row);
    return head;
}

Json *store_verify(Store *self, const GPtrArray *earlier, GError **error)
{
    g_autoptr(GHashTable) missing = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (char, head, earlier)
        g_hash_table_add(missing, head);

    g_autoptr(Json) result = json_object_new_object();
    g_autoptr(GHashTable) runs = g_hash_table_new_full(NULL, NULL, NULL, run_free);
    /* One transaction, so that all is read as of one moment. */
    sqlite3_exec(self->db, "BEGIN", NULL, NULL, NULL);
    g_autoptr(GHashTable) removals = read_removals(self);
    Check check = {self, removals, runs, json_put(result, "problems", json_object_new_array()),
                   missing};
    GError *failure = NULL;
    Statement *rows = database_prepare(
        self, &failure,
        "SELECT seq, run, session, kind, time, count, hash, body, packed FROM journal ORDER BY seq",
        "");
    while (database_step(self, rows, &failure))
        take_row(&check, rows);
    log_progress(NULL, 0);
    if (!failure)
        check_index(self, &check, &failure);
    sqlite3_exec(self->db, "COMMIT", NULL, NULL, NULL);
    if (!database_propagate(failure, error))
        return NULL;
    g_autofree char *head = head_text(check.ledger_seq, run_of(&check, 0)->heads[0]);
    g_hash_table_foreach(runs, check_run, &check);
    EACH (const char, kept, earlier)
        if (g_hash_table_remove(missing, kept))
            complain(&check, "the head %s is not in this store, so it was cut short or rewritten",
                     kept);
    json_put_int(result, "records", check.records);
    json_put_text(result, "head", head);
    return g_steal_pointer(&result);
}

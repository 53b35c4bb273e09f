/* Reading the journal and its indexes. */
#include "userspace/store/database.h"

#define BODY_BYTES_MAX ((gsize)256 << 20)

#define FEW_ITEMS 64

#define COLUMNS                                                                                    \
    "SELECT seq, run, session, kind, time, count, packed, iif(?5, '', body) FROM journal "
#define OF_KINDS "(?3 IS NULL OR instr(' ' || ?3 || ' ', ' ' || kind || ' ')) AND seq > ?4"

/* The inner queries read only the index, so that bodies are never sorted. */
static const char *sql_for(const Query *query)
{
    if (query->run == EVERY_RUN)
        return COLUMNS "WHERE " OF_KINDS " ORDER BY seq";
    if (query->session == EVERY_SESSION)
        return COLUMNS "WHERE seq IN (SELECT seq FROM journal WHERE run = ?1 AND " OF_KINDS
                       ") ORDER BY seq";
    if (query->kinds && !strchr(query->kinds, ' '))
        return COLUMNS "WHERE run = ?1 AND session = ?2 AND kind = ?3 AND seq > ?4 ORDER BY seq";
    return COLUMNS
        "WHERE seq IN (SELECT seq FROM journal WHERE run = ?1 AND session = ?2 AND " OF_KINDS
        ") ORDER BY seq";
}

static char *decompress(const void *frame, gsize frame_length, gsize *length)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_length);
    if (size > BODY_BYTES_MAX)
        return NULL;
    g_autofree char *text = g_malloc(size + 1);
    text[size] = '\0';
    bool whole = ZSTD_decompress(text, size, frame, frame_length) == size;
    *length = size;
    return whole ? g_steal_pointer(&text) : NULL;
}

/* The text of an entry whose body is packed, or NULL if that is damaged. */
static char *unpack(Store *self, Entry *entry, Packing packing)
{
    if (packing == PACKING_ZSTD)
        return decompress(entry->text, entry->length, &entry->length);
    g_autoptr(GByteArray) frame = parts_read(self, entry);
    return frame ? decompress(frame->data, frame->len, &entry->length) : NULL;
}

Entry entry_of_row(Statement *row)
{
    Entry entry = {sqlite3_column_int64(row, 0),
                   sqlite3_column_int64(row, 1),
                   sqlite3_column_int(row, 2),
                   (const char *)sqlite3_column_text(row, 3),
                   sqlite3_column_int64(row, 4),
                   sqlite3_column_int64(row, 5),
                   (const char *)sqlite3_column_text(row, 7) ?: ""};
    entry.length = sqlite3_column_bytes(row, 7);
    return entry;
}

bool store_each(Store *self, const Query *query, EntryFunc *visit, void *data, GError **error)
{
    if (self->remote)
        return remote_each(self, query, visit, data, error);

    g_autoptr(Reader) reader = reader_borrow(self);
    GError *failure = NULL;
    Statement *rows = database_prepare(reader, &failure, sql_for(query), "iitii", query->run,
                                       (gint64)query->session, query->kinds, query->after,
                                       (gint64)query->counts_only);
    for (bool more = true; more && database_step(reader, rows, &failure);) {
        Entry entry = entry_of_row(rows);
        Packing packing = query->counts_only ? PACKING_NONE : sqlite3_column_int(rows, 6);
        g_autofree char *unpacked = packing ? unpack(reader, &entry, packing) : NULL;
        if (packing && !unpacked) {
            fail(&failure, "record %" G_GINT64_FORMAT " of the store %s is damaged", entry.seq,
                 self->path);
            break;
        }
        entry.text = unpacked ?: entry.text;
        more = visit(&entry, data) && !query->first_only;
    }
    sqlite3_reset(rows);
    return database_propagate(failure, error);
}

static bool take_first(const Entry *entry, void *object)
{
    *(Json **)object = entry_object(entry);
    return false;
}

bool store_first(Store *self, Query query, Json **object, GError **error)
{
    *object = NULL;
    query.first_only = true;
    return store_each(self, &query, take_first, object, error);
}

gint64 store_latest(Store *self, gint64 run, const char *kind)
{
    STORE_LOCKED(self);
    Statement *row = database_prepare(
        self, NULL, "SELECT max(seq) FROM journal WHERE run = ? AND session = -1 AND kind = ?",
        "it", run, kind);
    return database_number(self, row, NULL);
}

bool entry_each_wanted_object(const Entry *entry, WantedFunc *is_wanted, ObjectFunc *visit,
                              void *data)
{
    const char *end = entry->text + entry->length;
    for (const char *line = entry->text, *line_end; line < end; line = line_end + 1) {
        line_end = memchr(line, '\n', end - line) ?: end;
        if (is_wanted && !is_wanted(line, line_end - line, data))
            continue;
        g_autoptr(Json) object = object_parse(line, line_end - line, NULL);
        if (object && !visit(object, data))
            return false;
    }
    return true;
}

bool entry_each_object(const Entry *entry, ObjectFunc *visit, void *data)
{
    return entry_each_wanted_object(entry, NULL, visit, data);
}

Json *entry_object(const Entry *entry)
{
    return object_parse(entry->text, entry->length, NULL);
}

#define SESSIONS                                                                                   \
    "SELECT run, number, name, agent, parent, sessions.started, uid, ended "                       \
    "FROM sessions JOIN runs ON runs.id = run WHERE "
#define OLDEST_FIRST " ORDER BY run, number"

static Statement *select_sessions(Store *self, gint64 run, const char *prefix, GError **error)
{
    if (prefix)
        return database_prepare(
            self, error,
            SESSIONS "name >= ?1 AND name < ?1 || x'f8' AND ?2 IN (run, -1)" OLDEST_FIRST, "ti",
            prefix, run);
    if (run == LATEST_RUN)
        return database_prepare(self, error,
                                SESSIONS "run = (SELECT max(run) FROM sessions)" OLDEST_FIRST, "");
    if (run == OPEN_RUNS)
        return database_prepare(self, error, SESSIONS "ended IS NULL AND number = 0" OLDEST_FIRST,
                                "");
    if (run == EVERY_RUN)
        return database_prepare(self, error, SESSIONS "true" OLDEST_FIRST, "");
    return database_prepare(self, error, SESSIONS "run = ?" OLDEST_FIRST, "i", run);
}

static StoredSession *session_of_row(const Reader *reader, Statement *row)
{
    StoredSession session = {
        .run = sqlite3_column_int64(row, 0),
        .number = sqlite3_column_int(row, 1),
        .id = (const char *)sqlite3_column_text(row, 2),
        .agent = (const char *)sqlite3_column_text(row, 3),
        .parent =
            sqlite3_column_type(row, 4) == SQLITE_NULL ? NO_PARENT : sqlite3_column_int(row, 4),
        .started = sqlite3_column_int64(row, 5),
        .uid = sqlite3_column_int64(row, 6),
        .has_ended = sqlite3_column_type(row, 7) != SQLITE_NULL,
        .ended = sqlite3_column_int64(row, 7),
    };
    session.live = !session.has_ended && database_run_is_held(reader, session.run);
    return stored_session_new(&session);
}

GPtrArray *store_sessions(Store *self, gint64 run, const char *prefix, GError **error)
{
    if (self->remote)
        return remote_sessions(self, run, prefix, error);

    /*
     * A lock is visible from every descriptor except the one that holds it. A restarted worker
     * inherits that descriptor, so it asks through it: then the runs of the worker before it do not
     * look live.
     */
    g_autoptr(Reader) reader = run == OPEN_RUNS ? self : reader_borrow(self);
    STORE_LOCKED(reader);
    GError *failure = NULL;
    g_autoptr(GPtrArray) sessions = stored_sessions_new();
    Statement *rows = select_sessions(reader, run, prefix, &failure);
    while (database_step(reader, rows, &failure))
        g_ptr_array_add(sessions, session_of_row(reader, rows));
    return database_propagate(failure, error) ? g_steal_pointer(&sessions) : NULL;
}

static Json *read_state(Store *self, const char *family, const char *name, GError **error)
{
    STORE_LOCKED(self);
    GError *failure = NULL;
    g_autoptr(Json) items = json_object_new_object();
    Statement *rows = database_prepare(
        self, &failure,
        name ? "SELECT name, body FROM state WHERE family = ?1 AND name = ?2"
             : "SELECT name, body FROM state WHERE family = ?1 AND ?2 IS NULL ORDER BY name",
        "tt", family, name);
    while (database_step(self, rows, &failure)) {
        const char *body = (const char *)sqlite3_column_text(rows, 1);
        json_put(items, (const char *)sqlite3_column_text(rows, 0),
                 object_parse(body, strlen(body), NULL));
    }
    return database_propagate(failure, error) ? g_steal_pointer(&items) : NULL;
}

Json *store_state(Store *self, const char *family, const char *name, GError **error)
{
    if (self->remote)
        return remote_state(self, family, name, error);
    if (name || store_state_count(self, family) <= FEW_ITEMS)
        return read_state(self, family, name, error);

    g_autoptr(Reader) reader = reader_borrow(self);
    return read_state(reader, family, NULL, error);
}

gint64 store_state_count(Store *self, const char *family)
{
    STORE_LOCKED(self);
    Statement *row =
        database_prepare(self, NULL, "SELECT count(*) FROM state WHERE family = ?", "t", family);
    return database_number(self, row, NULL);
}

GPtrArray *store_state_families(Store *self, const char *prefix, GError **error)
{
    STORE_LOCKED(self);
    GError *failure = NULL;
    g_autoptr(GPtrArray) families = list_new();
    Statement *rows = database_prepare(
        self, &failure, "SELECT DISTINCT family FROM state WHERE instr(family, ?) = 1", "t",
        prefix);
    while (database_step(self, rows, &failure))
        g_ptr_array_add(families, g_strdup((const char *)sqlite3_column_text(rows, 0)));
    return database_propagate(failure, error) ? g_steal_pointer(&families) : NULL;
}

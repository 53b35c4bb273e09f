#include "userspace/requests/store_request.h"

#include "userspace/search/search.h"
#include "userspace/search/tally.h"
#include "userspace/store/grants.h"
#include "userspace/store/triage.h"

/* A page is small, so that a long session takes little memory. */
#define PAGE_BYTES ((gsize)512 << 10)
#define ENTRY_BYTES 256

static bool may_see(const CommandRequest *request, const StoredSession *session)
{
    return request->is_operator || session->uid == request->incoming->peer->uid;
}

void store_request_sessions(CommandRequest *request)
{
    gint64 run = field_int(request->fields, "run");
    bool own_latest = run == LATEST_RUN && !request->is_operator;
    g_autoptr(GPtrArray) all =
        store_sessions(request->worker->store, own_latest ? EVERY_RUN : run,
                       field_text(request->fields, "prefix"), command_request_error(request));
    Json *visible = json_put(request->reply, "sessions", json_object_new_array());
    for (gsize i = 0; i < (all ? all->len : 0); i++) {
        const StoredSession *session = all->pdata[i];
        if (!may_see(request, session))
            continue;
        if (own_latest && field_int(item_at(visible, 0), "run") != session->run)
            visible = json_put(request->reply, "sessions", json_object_new_array());
        json_push(visible, stored_session_to_json(session));
    }
    command_request_finish(request);
}

typedef struct {
    const CommandRequest *request;
    gsize bytes;
    GHashTable *own_runs; /* NULL for an operator */
} Page;

/*
 * The caller's runs are looked up beforehand. store_each() occupies one of the few database
 * connections, and waiting for a second inside it could deadlock.
 */
static GHashTable *find_own_runs(const CommandRequest *request, gint64 run)
{
    GHashTable *own = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sessions =
        store_sessions(request->worker->store, MAX(run, EVERY_RUN), NULL, NULL);
    if (!sessions)
        return own;
    EACH (const StoredSession, session, sessions)
        if (may_see(request, session))
            g_hash_table_add(own, GSIZE_TO_POINTER(session->run));
    return own;
}

static bool add_entry(const Entry *entry, void *data)
{
    Page *page = data;
    const CommandRequest *request = page->request;
    gint64 about = streq(entry->kind, TRIAGE_KIND) ? entry->session : entry->run;
    if (!page->own_runs || g_hash_table_contains(page->own_runs, GSIZE_TO_POINTER(about))) {
        Json *row = json_push(field(request->reply, "entries"), json_object_new_object());
        json_put_int(row, "seq", entry->seq);
        json_put_int(row, "run", entry->run);
        json_put_int(row, "session", entry->session);
        json_put_text(row, "kind", entry->kind);
        json_put_int(row, "time", entry->time);
        json_put_int(row, "count", entry->count);
        json_put_text(row, "text", entry->text);
    }
    page->bytes += ENTRY_BYTES + entry->length;
    if (page->bytes > PAGE_BYTES)
        json_put_int(request->reply, "more_after", entry->seq);
    return page->bytes <= PAGE_BYTES;
}

void store_request_entries(CommandRequest *request)
{
    Json *fields = request->fields;
    Query query = {field_int(fields, "run"),          (int)field_int(fields, "session"),
                   field_text(fields, "kinds"),       field_int(fields, "after"),
                   field_flag(fields, "counts_only"), field_flag(fields, "first_only")};
    g_autoptr(GHashTable) own_runs =
        request->is_operator ? NULL : find_own_runs(request, query.run ?: query.session);
    Page page = {request, 0, own_runs};
    json_put(request->reply, "entries", json_object_new_array());
    store_each(request->worker->store, &query, add_entry, &page, command_request_error(request));
    command_request_finish(request);
}

void store_request_state(CommandRequest *request)
{
    Json *items = store_state(request->worker->store, field_text(request->fields, "family"),
                              field_text(request->fields, "name"), command_request_error(request));
    json_put(request->reply, "items", items);
    command_request_finish(request);
}

void store_request_grants(CommandRequest *request)
{
    uid_t caller = request->incoming->peer->uid;
    guint32 uid = caller == 0 ? (guint32)field_int(request->fields, "uid") : caller;
    Json *grants = grants_serve(request->worker->store, uid, field_text(request->fields, "revoke"),
                                command_request_error(request));
    json_put(request->reply, "grants", grants);
    command_request_finish(request);
}

void store_request_search(CommandRequest *request)
{
    SearchQuery query;
    for (int kind = 0; kind < SEARCHED_KIND_COUNT; kind++)
        query.wanted[kind] = field_text(request->fields, term_kind_names[kind]);
    gint64 uid = request->is_operator ? -1 : (gint64)request->incoming->peer->uid;
    json_put(request->reply, "sessions",
             search_store(request->worker->store, &query, uid, command_request_error(request)));
    command_request_finish(request);
}

void store_request_tally(CommandRequest *request)
{
    TermKind kind = streq(field_text(request->fields, "kind"), term_kind_names[TERM_STOP])
                        ? TERM_STOP
                        : TERM_USE;
    gint64 uid = request->is_operator ? -1 : (gint64)request->incoming->peer->uid;
    json_put(request->reply, "rows",
             tally_store(request->worker->store, kind, field_int(request->fields, "since"), uid,
                         command_request_error(request)));
    command_request_finish(request);
}

/* Root may say who is behind sudo. Anybody else is who the kernel says. */
void store_request_triage(CommandRequest *request)
{
    Json *fields = request->fields;
    bool is_root = request->incoming->peer->uid == 0;
    Triage triage = {field_text(fields, "finding") ?: "", field_text(fields, "state"),
                     is_root ? field_text(fields, "by") ?: "root" : request->account.name,
                     field_text(fields, "note")};
    g_autoptr(StoredFinding) finding =
        triage_store(request->worker->store, &triage, command_request_error(request));
    json_put(request->reply, "finding", finding ? json_object_get(finding->json) : NULL);
    command_request_finish(request);
}

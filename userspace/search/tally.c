#include "userspace/search/tally.h"

#include "correlator/base/redaction.h"
#include "correlator/base/timestamp.h"
#include "userspace/search/fields.h"

typedef struct {
    GHashTable *sessions;      /* a set of hashes */
    GHashTable *users, *hosts; /* sets of the tally's `names` */
    Micros first, last;
} Count;

struct TermTally {
    Micros since;
    GHashTable *counts; /* by term */
    GStringChunk *names;
};

static void count_free(void *data)
{
    Count *self = data;
    g_hash_table_unref(self->sessions);
    g_hash_table_unref(self->users);
    g_hash_table_unref(self->hosts);
    g_free(self);
}

TermTally *tally_new(Micros since)
{
    TermTally self = {since, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, count_free),
                      g_string_chunk_new(4096)};
    return g_memdup2(&self, sizeof self);
}

void tally_free(TermTally *self)
{
    g_hash_table_unref(self->counts);
    g_string_chunk_free(self->names);
    g_free(self);
}

static Count *count_of(TermTally *self, const char *term)
{
    Count *count = g_hash_table_lookup(self->counts, term);
    if (count)
        return count;
    count = g_new(Count, 1);
    *count = (Count){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                     g_hash_table_new(NULL, NULL), G_MAXINT64};
    g_hash_table_insert(self->counts, g_strdup(term), count);
    return count;
}

void tally_add(TermTally *self, const StoredSession *session, const char *host, const char *block)
{
    if (session->has_ended && session->ended < self->since)
        return;

    /* An agent's name is its harness and its user. */
    const char *agent = session->agent ?: "";
    char *user = g_string_chunk_insert_const(self->names,
                                             strrchr(agent, ':') ? strrchr(agent, ':') + 1 : agent);
    char *machine = host ? g_string_chunk_insert_const(self->names, host) : NULL;
    guint64 id = fingerprint_of(GPOINTER_TO_SIZE(machine), session->id, strlen(session->id));

    g_auto(GStrv) terms = g_strsplit(block, "\n", -1);
    for (char **term = terms; *term; term++) {
        if (!strstr(*term, FIELD_BREAK))
            continue;
        Count *count = count_of(self, *term);
        g_hash_table_add(count->sessions, GSIZE_TO_POINTER(id));
        g_hash_table_add(count->users, user);
        if (machine)
            g_hash_table_add(count->hosts, machine);
        count->first = MIN(count->first, session->started);
        count->last = MAX(count->last, session->started);
    }
}

static GList *sorted_keys(GHashTable *table)
{
    return g_list_sort(g_hash_table_get_keys(table), (GCompareFunc)strcmp);
}

static void put_names(Json *row, const char *member, GHashTable *names)
{
    Json *array = json_put(row, member, json_object_new_array());
    g_autoptr(GList) sorted = sorted_keys(names);
    for (const GList *each = sorted; each; each = each->next)
        json_push(array, json_object_new_string(each->data));
}

Json *tally_to_json(const TermTally *self)
{
    Json *rows = json_object_new_array();
    g_autoptr(GList) terms = sorted_keys(self->counts);
    for (const GList *term = terms; term; term = term->next) {
        const Count *count = g_hash_table_lookup(self->counts, term->data);
        Json *row = json_push(rows, json_object_new_object());
        Json *fields = json_put(row, "fields", json_object_new_array());
        g_auto(GStrv) texts = g_strsplit(term->data, FIELD_BREAK, -1);
        for (char **text = texts; *text; text++)
            json_push(fields, json_object_new_string(*text));
        json_put_int(row, "sessions", g_hash_table_size(count->sessions));
        put_names(row, "users", count->users);
        put_names(row, "hosts", count->hosts);
        json_put_time(row, "first", count->first);
        json_put_time(row, "last", count->last);
    }
    return rows;
}

typedef struct {
    TermTally *tally;
    const char *kind;
    GHashTable *sessions; /* by stored_session_place() */
} Pass;

static bool is_wanted(gint64 run, int session, void *data)
{
    return g_hash_table_contains(((const Pass *)data)->sessions,
                                 stored_session_place(run, session));
}

static bool take_block(const Entry *block, void *data)
{
    const Pass *pass = data;
    const StoredSession *session =
        g_hash_table_lookup(pass->sessions, stored_session_place(block->run, block->session));
    if (session && streq(block->kind, pass->kind))
        tally_add(pass->tally, session, NULL, block->text);
    return true;
}

Json *tally_store(Store *store, TermKind kind, Micros since, gint64 uid, GError **error)
{
    g_autoptr(GPtrArray) all = store_sessions(store, EVERY_RUN, NULL, error);
    if (!all)
        return NULL;

    g_autoptr(GHashTable) sessions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    EACH (StoredSession, session, all) {
        if ((uid >= 0 && session->uid != uid) || (session->has_ended && session->ended < since))
            continue;
        g_hash_table_add(runs, GSIZE_TO_POINTER(session->run));
        g_hash_table_insert(sessions, stored_session_place(session->run, session->number), session);
    }

    g_autoptr(TermTally) tally = tally_new(since);
    Pass pass = {tally, term_kind_names[kind], sessions};
    return terms_visit(store, &(TermVisit){kind, runs, is_wanted, take_block, &pass}, error)
               ? tally_to_json(tally)
               : NULL;
}

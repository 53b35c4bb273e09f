/* Questions that the terms and the summaries of a fleet's sessions answer. */
#include "correlator/base/log.h"
#include "correlator/base/timestamp.h"
#include "userspace/fleet/fleet.h"
#include "userspace/fleet/jetstream.h"
#include "userspace/fleet/records.h"
#include "userspace/search/tally.h"

typedef struct {
    Search *search;
    Json *sessions; /* by host and id */
} Pass;

static bool take_terms(Json *message, void *data)
{
    static const char *const members[] = {"session", "host", "agent", "started"};
    Pass *pass = data;
    const char *terms = field_text(message, "terms");
    if (!terms || !field_text(message, "host") || !field_text(message, "session"))
        return true;

    g_autofree char *key =
        g_strjoin("\n", field_text(message, "host"), field_text(message, "session"), NULL);
    search_take_block(
        pass->search, key,
        &(Entry){.kind = field_text(message, "kind"), .text = terms, .length = strlen(terms)});
    if (field(pass->sessions, key))
        return true;

    Json *session = json_put(pass->sessions, key, json_object_new_object());
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++)
        json_put_copy(session, members[i], message, members[i]);
    return true;
}

static bool warn_if_behind(Json *beat, void *data)
{
    Heartbeat heartbeat = heartbeat_read(beat);
    if (heartbeat.refused)
        log_message("the cluster has refused records of %s, so its sessions may be missing",
                    heartbeat.host);
    return true;
}

static int earliest_first(const void *a, const void *b)
{
    Micros one = field_time(*(Json *const *)a, "started");
    Micros other = field_time(*(Json *const *)b, "started");
    return (one > other) - (one < other);
}

Json *fleet_search(const char *urls, const NatsAccess *access, const SearchQuery *query,
                   GError **error)
{
    g_autoptr(Search) search = search_new(query, error);
    g_autoptr(Json) sessions = json_object_new_object();
    if (!search ||
        !fleet_read_stream(urls, access, TERMS_STREAM, NULL, take_terms, &(Pass){search, sessions},
                           error) ||
        !fleet_read_stream(urls, access, HOSTS_STREAM, NULL, warn_if_behind, NULL, error))
        return NULL;

    Json *found = json_object_new_array();
    json_object_object_foreach (sessions, key, session) {
        Json *matches = search_matches_of(search, key);
        if (matches)
            json_put(json_push(found, json_object_get(session)), "matches", matches);
    }
    json_object_array_sort(found, earliest_first);
    return found;
}

static bool count_terms(Json *message, void *tally)
{
    StoredSession session = {.id = field_text(message, "session"),
                             .agent = field_text(message, "agent"),
                             .started = field_time(message, "started"),
                             .ended = field_time(message, "ended"),
                             .has_ended = true};
    const char *host = field_text(message, "host");
    if (session.id && host)
        tally_add(tally, &session, host, field_text(message, "terms") ?: "");
    return true;
}

Json *fleet_tally(const char *urls, const NatsAccess *access, TermKind kind, Micros since,
                  GError **error)
{
    g_autoptr(TermTally) tally = tally_new(since);
    g_autofree char *subject = g_strconcat(TERMS_SUBJECT, term_kind_names[kind], NULL);
    if (!fleet_read_stream(urls, access, TERMS_STREAM, subject, count_terms, tally, error) ||
        !fleet_read_stream(urls, access, HOSTS_STREAM, NULL, warn_if_behind, NULL, error))
        return NULL;
    return tally_to_json(tally);
}

typedef struct {
    const char *host;
    GPtrArray *heads;
} HeadSearch;

static bool take_head(Json *message, void *data)
{
    const HeadSearch *self = data;
    if (streq(field_text(message, "host"), self->host) && field_text(message, "head"))
        g_ptr_array_add(self->heads, g_strdup(field_text(message, "head")));
    return true;
}

/* A heartbeat replaces the one before it, so a rewritten store shows in the summaries' heads. */
GPtrArray *fleet_heads(const char *urls, const NatsAccess *access, const char *host, GError **error)
{
    g_autoptr(GPtrArray) heads = list_new();
    HeadSearch search = {host, heads};
    if (!fleet_read_stream(urls, access, RECORDS_STREAM, RECORDS_SUBJECT "session", take_head,
                           &search, error) ||
        !fleet_read_stream(urls, access, HOSTS_STREAM, NULL, take_head, &search, error))
        return NULL;
    if (heads->len == 0)
        fail(error,
             "the fleet has no head of %s: no run has ended there yet, or it exports under another "
             "name; then give --host",
             host);
    return heads->len ? g_steal_pointer(&heads) : NULL;
}

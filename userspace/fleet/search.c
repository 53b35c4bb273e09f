#include "correlator/base/log.h"
#include "correlator/base/timestamp.h"
#include "userspace/fleet/fleet.h"
#include "userspace/fleet/jetstream.h"
#include "userspace/fleet/records.h"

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
        !fleet_read_stream(urls, access, TERMS_STREAM, take_terms, &(Pass){search, sessions},
                           error) ||
        !fleet_read_stream(urls, access, HOSTS_STREAM, warn_if_behind, NULL, error))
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

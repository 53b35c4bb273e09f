#include "userspace/store/triage.h"

#include "correlator/events/log_event.h"

#define ID_START_MIN 4

const char *const triage_states[] = {TRIAGE_FALSE_ALARM, "resolved", TRIAGE_OPEN, NULL};

/* A search for the latest version of one finding. */
typedef struct {
    const char *id;
    char *pattern; /* with which its text starts */
    StoredFinding *finding;
    gint64 run;
    int session;
    bool is_ambiguous;
} Lookup;

static bool take_if_meant(const Entry *entry, void *data)
{
    Lookup *lookup = data;
    g_autoptr(Json) body =
        g_str_has_prefix(entry->text, lookup->pattern) ? entry_object(entry) : NULL;
    if (!body)
        return true;

    StoredFinding *finding = stored_finding_new(body);
    lookup->is_ambiguous |= lookup->finding && !streq(lookup->finding->id, finding->id);
    g_clear_pointer(&lookup->finding, stored_finding_free);
    lookup->finding = finding;
    lookup->run = entry->run;
    lookup->session = entry->session;
    return true;
}

static bool look_up(Store *store, Query query, Lookup *lookup, GError **error)
{
    g_autofree char *pattern = g_strconcat("{\"id\":\"", lookup->id, NULL);
    lookup->pattern = pattern;
    query.kinds = "finding";
    bool done = store_each(store, &query, take_if_meant, lookup, error);
    lookup->pattern = NULL;
    return done;
}

Json *triage_record_new(const Triage *triage, const StoredFinding *finding, GError **error)
{
    if (!triage->state || !g_strv_contains(triage_states, triage->state)) {
        fail(error, "a finding's state is false-alarm, resolved or open");
        return NULL;
    }
    if (triage->note && strlen(triage->note) > TRIAGE_NOTE_BYTES_MAX) {
        fail(error, "the note is longer than the limit of %d bytes", TRIAGE_NOTE_BYTES_MAX);
        return NULL;
    }

    g_autofree char *gravity = stored_finding_gravity(finding);
    return triage_record_to_json(&(TriageRecord){finding->id, g_get_real_time(), triage->state,
                                                 triage->by, triage->note, gravity});
}

static bool check_found(const Lookup *lookup, GError **error)
{
    if (!lookup->finding)
        return fail(error, "no finding starts with \"%s\"; `sidelight report` gives each one's id",
                    lookup->id);
    if (lookup->is_ambiguous)
        return fail(error, "several findings start with \"%s\"; give more of the id", lookup->id);
    if (lookup->finding->merged_into)
        return fail(error, "that finding has become part of %s; name that one",
                    lookup->finding->merged_into);
    return true;
}

StoredFinding *triage_store(Store *store, const Triage *triage, GError **error)
{
    if (strlen(triage->finding) < ID_START_MIN) {
        fail(error, "give at least %d characters of the finding's id", ID_START_MIN);
        return NULL;
    }

    Lookup lookup = {triage->finding};
    bool searched = look_up(store, (Query){EVERY_RUN, EVERY_SESSION}, &lookup, error);
    g_autoptr(StoredFinding) finding = lookup.finding;
    g_autoptr(Json) record =
        searched && check_found(&lookup, error) ? triage_record_new(triage, finding, error) : NULL;
    if (!record)
        return NULL;

    json_put_int(record, "number", lookup.session);
    const char *text = object_text(record);
    store_append(store, &(Entry){0, 0, (int)lookup.run, TRIAGE_KIND,
                                 triage_record_read(record).time, 1, text, strlen(text)});
    g_autoptr(Json) records =
        store_commit(store, error) ? triage_records(store, lookup.run, error) : NULL;
    if (!records)
        return NULL;
    stored_finding_apply_triage(finding, records);
    return g_steal_pointer(&finding);
}

static bool add_record(const Entry *entry, void *records)
{
    Json *record = entry_object(entry);
    if (record)
        json_push(records, record);
    return true;
}

Json *triage_records(Store *store, gint64 run, GError **error)
{
    g_autoptr(Json) records = json_object_new_array();
    if (!store_each(store, &(Query){0, (int)run, TRIAGE_KIND}, add_record, records, error))
        return NULL;
    return g_steal_pointer(&records);
}

Json *triage_finding_of(Store *store, gint64 run, Json *record, GError **error)
{
    Lookup lookup = {triage_record_read(record).finding ?: "none"};
    look_up(store, (Query){run, (int)field_int(record, "number")}, &lookup, error);
    g_autoptr(StoredFinding) finding = lookup.finding;
    return finding ? json_object_get(finding->json) : NULL;
}

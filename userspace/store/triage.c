#include "userspace/store/triage.h"

#include "correlator/events/log_event.h"

#define ID_START_MIN 4

const char *const triage_states[] = {TRIAGE_FALSE_ALARM, "resolved", TRIAGE_OPEN, NULL};

/* A search for the latest version of one finding. */
typedef struct {
    const char *id;
    char *pattern; /* with which its text starts */
    Json *finding;
    gint64 run;
    int session;
    bool is_ambiguous;
} Lookup;

static bool take_if_meant(const Entry *entry, void *data)
{
    Lookup *lookup = data;
    g_autoptr(Json) finding =
        g_str_has_prefix(entry->text, lookup->pattern) ? entry_object(entry) : NULL;
    if (!finding)
        return true;

    lookup->is_ambiguous |=
        lookup->finding && !streq(field_text(lookup->finding, "id"), field_text(finding, "id"));
    json_object_put(lookup->finding);
    lookup->finding = g_steal_pointer(&finding);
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

/* All that makes a finding graver than it was. */
static char *gravity_of(Json *finding)
{
    return g_strdup_printf("%s %s%s", field_text(finding, "confidence"),
                           field_text(finding, "kind"),
                           field_flag(finding, "prevented") ? ", prevented" : "");
}

Json *triage_record_new(const Triage *triage, Json *finding, GError **error)
{
    if (!triage->state || !g_strv_contains(triage_states, triage->state)) {
        fail(error, "a finding's state is false-alarm, resolved or open");
        return NULL;
    }
    if (triage->note && strlen(triage->note) > TRIAGE_NOTE_BYTES_MAX) {
        fail(error, "the note is longer than the limit of %d bytes", TRIAGE_NOTE_BYTES_MAX);
        return NULL;
    }

    g_autofree char *gravity = gravity_of(finding);
    Json *record = json_object_new_object();
    json_put_copy(record, "finding", finding, "id");
    json_put_time(record, "ts", g_get_real_time());
    json_put_text(record, "state", triage->state);
    json_put_text(record, "by", triage->by);
    json_put_text(record, "note", triage->note);
    json_put_text(record, "was", gravity);
    return record;
}

static bool check_found(const Lookup *lookup, GError **error)
{
    if (!lookup->finding)
        return fail(error, "no finding starts with \"%s\"; `sidelight report` gives each one's id",
                    lookup->id);
    if (lookup->is_ambiguous)
        return fail(error, "several findings start with \"%s\"; give more of the id", lookup->id);
    if (field(lookup->finding, "merged_into"))
        return fail(error, "that finding has become part of %s; name that one",
                    field_text(lookup->finding, "merged_into"));
    return true;
}

Json *triage_store(Store *store, const Triage *triage, GError **error)
{
    if (strlen(triage->finding) < ID_START_MIN) {
        fail(error, "give at least %d characters of the finding's id", ID_START_MIN);
        return NULL;
    }

    Lookup lookup = {triage->finding};
    bool searched = look_up(store, (Query){EVERY_RUN, EVERY_SESSION}, &lookup, error);
    g_autoptr(Json) finding = lookup.finding;
    g_autoptr(Json) record =
        searched && check_found(&lookup, error) ? triage_record_new(triage, finding, error) : NULL;
    if (!record)
        return NULL;

    json_put_int(record, "number", lookup.session);
    const char *text = object_text(record);
    store_append(store, &(Entry){0, 0, (int)lookup.run, TRIAGE_KIND, field_time(record, "ts"), 1,
                                 text, strlen(text)});
    g_autoptr(Json) records =
        store_commit(store, error) ? triage_records(store, lookup.run, error) : NULL;
    if (!records)
        return NULL;
    triage_apply(finding, records);
    json_put_int(finding, "run", lookup.run);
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

void triage_apply(Json *finding, Json *records)
{
    static const char *const shown[] = {"finding", "ts", "state", "by", "note", "was"};
    g_autofree char *gravity = gravity_of(finding);
    json_put_text(finding, "state", TRIAGE_OPEN);
    json_object_object_del(finding, TRIAGE_KIND);
    for (gsize i = 0; i < items_count(records); i++) {
        Json *record = item_at(records, i);
        if (!streq(field_text(record, "finding"), field_text(finding, "id")))
            continue;

        Json *list = json_ensure_array(finding, TRIAGE_KIND);
        Json *copy = json_push(list, json_object_new_object());
        for (gsize j = 0; j < G_N_ELEMENTS(shown); j++)
            json_put_copy(copy, shown[j], record, shown[j]);
        bool stands = streq(field_text(record, "was"), gravity);
        json_put_text(finding, "state", stands ? field_text(record, "state") : TRIAGE_OPEN);
    }
}

Json *triage_finding_of(Store *store, gint64 run, Json *record, GError **error)
{
    Lookup lookup = {field_text(record, "finding") ?: "none"};
    look_up(store, (Query){run, (int)field_int(record, "number")}, &lookup, error);
    return lookup.finding;
}

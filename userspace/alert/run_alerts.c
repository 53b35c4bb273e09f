#include "userspace/alert/run_alerts.h"

#include "userspace/alert/alert.h"

struct RunAlerts {
    AlertQueues *queues;
    GHashTable *alerted; /* a key for each finding and gap so far */
};

RunAlerts *run_alerts_new(AlertQueues *queues)
{
    RunAlerts *self = g_new(RunAlerts, 1);
    *self = (RunAlerts){queues, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return self;
}

void run_alerts_free(RunAlerts *self)
{
    g_hash_table_unref(self->alerted);
    g_free(self);
}

/* Returns false if the finding has been noted before, as grave as it is now. */
static bool note_finding(RunAlerts *self, Json *finding)
{
    return g_hash_table_add(self->alerted, g_strdup_printf("%s %s %s %d", field_text(finding, "id"),
                                                           field_text(finding, "kind") ?: "",
                                                           field_text(finding, "confidence") ?: "",
                                                           field_flag(finding, "prevented")));
}

static void on_finding(void *data, gint64 run, const Session *session, Json *finding)
{
    RunAlerts *self = data;
    if (!field(finding, "kind") || field(finding, "rule") || !note_finding(self, finding))
        return;
    g_autoptr(Json) alert = alert_of_finding(session, finding);
    alert_queues_add(self->queues, alert, run);
}

static void on_gap(void *data, gint64 run, const Session *session, const char *name,
                   const char *detail, Micros time)
{
    RunAlerts *self = data;
    char *key = g_strdup_printf("%u %s %s", session_number(session), name, detail);
    if (!g_hash_table_add(self->alerted, key))
        return;
    g_autoptr(Json) alert = alert_of_gap(session, name, detail, time);
    alert_queues_add(self->queues, alert, run);
}

NotificationSink run_alerts_sink(RunAlerts *self)
{
    return (NotificationSink){self, on_finding, on_gap};
}

static bool note_stored(const Entry *entry, void *data)
{
    g_autoptr(Json) finding = entry_object(entry);
    if (field_text(finding, "id"))
        note_finding(data, finding);
    return true;
}

void run_alerts_recall(RunAlerts *self, Store *store, gint64 run)
{
    store_each(store, &(Query){run, EVERY_SESSION, "finding"}, note_stored, self, NULL);
}

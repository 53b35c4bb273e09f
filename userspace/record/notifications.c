/* Which of a run's findings and gaps are news. A finding is stored again whenever its evidence
 * grows. */
#include "userspace/record/recorder_private.h"

/* Returns false if it has been noted before, as grave as it is now. */
static bool note_finding(Recorder *self, Json *finding)
{
    return g_hash_table_add(self->told, g_strdup_printf("%s %s %s %d", field_text(finding, "id"),
                                                        field_text(finding, "kind") ?: "",
                                                        field_text(finding, "confidence") ?: "",
                                                        field_flag(finding, "prevented")));
}

void notifications_tell_finding(Recorder *self, const FindingUpdate *update)
{
    const NotificationSink *sink = &self->setup.news;
    Json *finding = update->description;
    if (sink->finding && field(finding, "kind") && !field(finding, "rule") &&
        note_finding(self, finding))
        sink->finding(sink->data, self->run, update->session, finding);
}

void notifications_tell_gap(Recorder *self, const Session *session, const char *name,
                            const char *detail)
{
    const NotificationSink *sink = &self->setup.news;
    if (!sink->gap)
        return;
    session = session ?: correlator_sessions(self->correlator)->pdata[0];
    if (g_hash_table_add(self->told,
                         g_strdup_printf("%u %s %s", session_number(session), name, detail)))
        sink->gap(sink->data, self->run, session, name, detail, self->now);
}

static bool note_stored(const Entry *entry, void *data)
{
    g_autoptr(Json) finding = entry_object(entry);
    if (field_text(finding, "id"))
        note_finding(data, finding);
    return true;
}

void notifications_recall(Recorder *self)
{
    store_each(self->setup.store, &(Query){self->run, EVERY_SESSION, "finding"}, note_stored, self,
               NULL);
}

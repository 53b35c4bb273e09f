#include "userspace/inputs/resumed_session.h"

#include "userspace/harness/lines.h"
#include "userspace/inputs/line_ids.h"
#include "userspace/record/stream.h"

#define TRANSCRIPT_TAIL ((gsize)32 << 20)

typedef struct {
    Run *run;
    const char *earlier_run;
    bool had_user; /* false if its prompts were untrusted, or came from a parent session */
} Resumption;

static void take_line(const Resumption *self, Json *line)
{
    LogEvent event = log_event_read(line);
    if (event.kind > LOG_END || !event.id || event.stamp.kernel.refused)
        return;
    if (!self->had_user && event.kind == LOG_INPUT && event.input.source <= SOURCE_SYSTEM_PROMPT)
        json_put_text(line, "source", source_names[SOURCE_RETRIEVED_CHUNK]);
    if (!event.stamp.earlier)
        stamp_put_earlier(line, self->earlier_run);

    line_ids_reserve(self->run, event.id);
    recorder_feed_line(run_recorder(self->run), line);
}

/*
 * The latest record of that session in another run of the same user. It includes all earlier ones.
 */
static StoredSession *find_stored(const Run *run, const char *id)
{
    g_autoptr(GPtrArray) stored = store_sessions(run_worker(run)->store, EVERY_RUN, id, NULL);
    for (gsize i = stored ? stored->len : 0; i-- > 0;) {
        const StoredSession *each = stored->pdata[i];
        if (streq(each->id, id) && each->uid == run_context(run)->uid &&
            each->run != recorder_run(run_recorder(run)))
            return stored_session_ref(each);
    }
    return NULL;
}

static bool add_line(const Entry *entry, void *lines)
{
    Json *line = entry_object(entry);
    if (line)
        g_ptr_array_add(lines, line);
    return true;
}

static bool load_from_store(Run *run, const char *id)
{
    Store *store = run_worker(run)->store;
    g_autoptr(StoredSession) stored = find_stored(run, id);
    g_autoptr(Json) first_line = stored ? stream_first_line(store, stored->run, NULL) : NULL;
    RunInfo info = run_info_read(first_line);
    if (!first_line || !info.backend || info.imported)
        return false;

    /* Read first, because taking a line may need the store too. */
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(object_free);
    Query query = {stored->run, stored->number, "log"};
    if (!store_each(store, &query, add_line, lines, NULL))
        return false;

    Resumption resumption = {run, info.id, !info.untrusted_prompt && stored->parent == NO_PARENT};
    EACH (Json, line, lines)
        take_line(&resumption, line);
    return true;
}

static void load_from_transcript(Run *run, const TranscriptFormat *format, const HookCall *call)
{
    g_autoptr(GPtrArray) lines = transcript_tail(call, format, TRANSCRIPT_TAIL);
    EACH (Json, line, lines) {
        json_object_object_del(line, UNHOOKED);
        if (!line_admit(line, NULL))
            continue;
        recorder_redact(run_recorder(run), line);
        take_line(&(Resumption){run, run_context(run)->run, true}, line);
    }
}

void resumed_session_load(Run *run, const Session *session, const Harness *harness,
                          const HookCall *call)
{
    const char *source = field_text(call->payload, "source");
    if (is_one_of(source, "startup new clear") || load_from_store(run, session_id(session)))
        return;
    if (harness->transcripts && is_one_of(source, "resume fork"))
        load_from_transcript(run, harness->transcripts, call);
}

#include "userspace/record/recorder.h"

#include "userspace/store/grants.h"

#define BATCH_BYTES ((gsize)256 << 10)
/* While the store takes nothing, this much waits in memory. Then kernel events count as lost. */
#define BACKLOG_BYTES_MAX ((gsize)32 << 20)

/* The kernel events of one session since the last flush. */
typedef struct {
    GString *lines;
    Micros time;
    gint64 count;
} Batch;

struct Recorder {
    RecorderSetup setup;
    Correlator *correlator;
    Redactor *redactor;
    gint64 run;
    guint64 seq;
    Micros now;
    GHashTable *batches; /* a session's number → Batch */
    GHashTable *agents;  /* those whose baseline has been looked up */
    Json *versions;
    guint64 dropped;
    bool redactor_filled;
};

static void journal(Recorder *self, const Session *session, const char *kind, gint64 count,
                    Json *body)
{
    if (!self->run)
        return;
    const char *text = object_text(body);
    store_append(self->setup.store,
                 &(Entry){0, self->run, session ? (int)session->number : WHOLE_RUN, kind, self->now,
                          count, text, strlen(text)});
}

static void on_session(void *data, const Session *session)
{
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "id", session->id);
    json_put_text(body, "agent", session->agent);
    if (session->parent)
        json_put_int(body, "parent", session->parent->number);
    journal(data, session, "session", 1, body);
}

static void send_batch(Recorder *self, int session, Batch *batch)
{
    if (store_backlog(self->setup.store) > BACKLOG_BYTES_MAX)
        self->dropped += batch->count;
    else if (batch->lines->len)
        store_append(self->setup.store,
                     &(Entry){0, self->run, session, "kernel", batch->time, batch->count,
                              batch->lines->str, batch->lines->len});
    g_string_truncate(batch->lines, 0);
    batch->count = 0;
}

static void batch_free(void *data)
{
    g_string_free(((Batch *)data)->lines, TRUE);
    g_free(data);
}

static void on_kernel(void *data, const KernelEvent *event, const Join *join)
{
    Recorder *self = data;
    if (!self->run)
        return;
    void *key = GUINT_TO_POINTER(join->session->number);
    Batch *batch = g_hash_table_lookup(self->batches, key);
    if (!batch) {
        batch = g_new(Batch, 1);
        *batch = (Batch){g_string_new(NULL), 0, 0};
        g_hash_table_insert(self->batches, key, batch);
    }
    kernel_event_write(event, join->action ? join->action->id : NULL, join_names[join->kind],
                       join->ambiguous, batch->lines);
    batch->time = MAX(batch->time, event->time);
    batch->count += (gint64)event->count;
    if (batch->lines->len >= BATCH_BYTES)
        send_batch(self, (int)join->session->number, batch);
}

static void on_finding(void *data, const Session *session, Json *finding)
{
    Recorder *self = data;
    /* A finding's count in the journal says which of its versions this is. */
    const char *id = field_text(finding, "id");
    json_put_int(self->versions, id, field_int(self->versions, id) + 1);
    journal(self, session, "finding", field_int(self->versions, id), finding);
    if (self->setup.finding)
        self->setup.finding(self->setup.data, session, finding);
}

static void on_usage(void *data, const Session *session, Json *usage)
{
    journal(data, session, "usage", 1, usage);
}

static void on_gap(void *data, const Session *session, const char *name, const char *detail)
{
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "name", name);
    json_put_text(body, "detail", detail);
    journal(data, session, "gap", 1, body);
}

static void stamp(Recorder *self, const LogEvent *event)
{
    self->now = event->time;
    self->seq++;
    if (!self->run && !correlator_context(self->correlator)->watched)
        return;
    Json *notes =
        field(event->fields, STAMP) ?: json_put(event->fields, STAMP, json_object_new_object());
    json_put_int(notes, "seq", (gint64)self->seq);
}

Json *recorder_ask(Recorder *self, Json *line)
{
    LogEvent event = log_event_view(line);
    stamp(self, &event);
    const char *kind = event.kind == LOG_RUN ? "run" : event.kind == LOG_LOSS ? "loss" : "fact";
    journal(self, NULL, kind, field(line, "count") ? field_int(line, "count") : 1, line);
    Answer answer = correlator_take_line(self->correlator, &event);
    if (answer.decision && event.kind == LOG_APPROVAL)
        journal(self, answer.session, "answer", 1, answer.decision);
    json_object_put(line);
    return answer.decision;
}

void recorder_take_fact(Recorder *self, Json *line)
{
    json_object_put(recorder_ask(self, line));
}

Recorder *recorder_new(const RecorderSetup *setup, Json *run, GError **error)
{
    Micros started = field_time(run, "ts");
    gint64 id =
        setup->store ? store_begin_run(setup->store, field_int(run, "uid"), started, error) : 0;
    if (setup->store && !id)
        return NULL;
    Recorder *self = g_new(Recorder, 1);
    *self = (Recorder){*setup, .redactor = redactor_new(), .run = id,
                       .versions = json_object_new_object()};
    self->correlator =
        correlator_new(setup->lexicon, setup->policy, setup->learning,
                       (Sink){self, on_session, on_kernel, on_finding, on_gap, on_usage});
    self->batches = g_hash_table_new_full(NULL, NULL, NULL, batch_free);
    self->agents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!field(run, "backend"))
        redactor_number_marks(self->redactor);

    g_autofree char *name = g_strdup_printf("run-%08x", g_random_int());
    if (!field(run, "id")) {
        json_put_text(run, "id", name);
        json_put_text(run, "host", g_get_host_name());
    }
    json_put_text(run, "version", SIDELIGHT_VERSION);
    json_put_text(run, "policy", setup->policy->text);
    recorder_take_fact(self, json_object_get(run));
    return self;
}

void recorder_resume(Recorder *self, Store *store, gint64 run)
{
    correlator_flush(self->correlator, G_MAXINT64);
    self->setup.store = self->setup.knowledge = store;
    self->run = run;
}

void recorder_skip_to(Recorder *self, guint64 seq)
{
    self->seq = MAX(self->seq, seq - 1);
}

void recorder_free(Recorder *self)
{
    correlator_free(self->correlator);
    redactor_free(self->redactor);
    g_hash_table_unref(self->batches);
    g_hash_table_unref(self->agents);
    json_object_put(self->versions);
    g_free(self);
}

Correlator *recorder_correlator(const Recorder *self)
{
    return self->correlator;
}

Redactor *recorder_redactor(const Recorder *self)
{
    return self->redactor;
}

gint64 recorder_run(const Recorder *self)
{
    return self->run;
}

/* An agent's baseline enters the stream before anything is scored against it. */
static void bring_baseline(Recorder *self, const char *agent)
{
    if (!self->setup.knowledge || g_hash_table_contains(self->agents, agent))
        return;
    g_hash_table_add(self->agents, g_strdup(agent));
    g_autoptr(Json) found = store_state(self->setup.knowledge, "baseline", agent, NULL);
    if (!field(found, agent))
        return;
    Json *line = log_event_new(LOG_BASELINE, self->now);
    json_put_text(line, "agent", agent);
    json_put_copy(line, "tallies", field(found, agent), "tallies");
    recorder_take_fact(self, line);
}

/* A user's grants enter the stream whenever they differ from those in force. */
static void bring_grants(Recorder *self)
{
    const Context *context = correlator_context(self->correlator);
    if (!self->setup.knowledge || !context->watched || context->imported)
        return;

    g_autoptr(Json) keys = grants_keys(self->setup.knowledge, context->uid);
    bool changed = items_count(keys) != g_hash_table_size(context->grants);
    for (gsize i = 0; i < items_count(keys); i++)
        changed |=
            !g_hash_table_contains(context->grants, json_object_get_string(item_at(keys, i)));
    if (!changed)
        return;

    Json *line = log_event_new(LOG_GRANTS, self->now);
    json_put(line, "keys", g_steal_pointer(&keys));
    recorder_take_fact(self, line);
}

/* Only a live session's grants are kept: a log that is replayed may say anything. */
static void keep_lift(Recorder *self, const Session *session, Json *lift)
{
    const Context *context = correlator_context(self->correlator);
    g_autoptr(GError) error = NULL;
    journal(self, session, "answer", 1, lift);
    if (self->run && context->watched && !context->imported &&
        !grants_keep(self->setup.store, context->uid, field(lift, "grants"), self->now, &error))
        recorder_note_gap(self, self->now, "store", error->message);
}

static void journal_decision(Recorder *self, const Answer *answer, Json *line)
{
    if (!self->run)
        return;
    Json *decision = answer->decision;
    json_put(decision, "objective", objective_describe(answer->session->objective));
    json_put_copy(decision, "ts", line, "ts");
    json_put_copy(decision, "model", field(line, STAMP), "coherence");
    json_put_flag(
        decision, "baseline",
        anomaly_can_use(answer->session->context->policy, session_baseline(answer->session)));
    bool allowed = streq(field_text(decision, "decision"), ruling_names[RULING_ALLOW]);
    journal(self, answer->session, allowed ? "allowed" : "stopped", 1, decision);
    json_object_object_del(decision, "objective");
    json_object_object_del(decision, "ts");
    json_object_object_del(decision, "model");
    json_object_object_del(decision, "baseline");
}

void recorder_redact(Recorder *self, Json *line)
{
    const char *id = field_text(line, "session");
    const Session *session = correlator_session(self->correlator, id);
    const Action *answered = session ? session_action(session, field_text(line, "action")) : NULL;
    redactor_set_scope(self->redactor, correlator_context(self->correlator)->watched ? "" : id);
    redact_line(self->redactor, line, answered ? answered->exposure : EXPOSURE_NONE);
}

Answer recorder_take_line(Recorder *self, Json *line)
{
    LogEvent event = log_event_view(line);
    const Session *session = correlator_session(self->correlator, event.session);
    const Context *context = correlator_context(self->correlator);
    self->now = event.time;
    if (event.kind == LOG_ACTION)
        bring_baseline(self, session ? session->agent : session_agent_of(context, &event) ?: DEFAULT_AGENT);
    if (event.kind == LOG_ACTION)
        bring_grants(self);
    stamp(self, &event);
    Answer answer = correlator_take_line(self->correlator, &event);
    journal(self, answer.session, "log", 1, line);

    g_autoptr(Json) lift = g_steal_pointer(&answer.lift);
    if (lift)
        keep_lift(self, answer.session, lift);
    if (answer.decision)
        journal_decision(self, &answer, line);
    return answer;
}

void recorder_take_kernel(Recorder *self, KernelEvent *event)
{
    event->seq = ++self->seq;
    self->now = event->time;
    correlator_take_kernel(self->correlator, event);
}

void recorder_note_gap(Recorder *self, Micros now, const char *name, const char *detail)
{
    Json *line = log_event_new(LOG_GAP, now);
    json_put_text(line, "name", name);
    json_put_text(line, "detail", detail);
    recorder_take_fact(self, line);
}

void recorder_note_loss(Recorder *self, Micros now, guint64 events)
{
    Json *line = log_event_new(LOG_LOSS, now);
    json_put_int(line, "count", (gint64)events);
    recorder_take_fact(self, line);
}

void recorder_flush(Recorder *self, Micros now)
{
    bool final = now == G_MAXINT64;
    if (self->run && !self->redactor_filled &&
        (self->redactor_filled = redactor_is_full(self->redactor)))
        recorder_note_gap(self, self->now, "limit",
                          "so many credentials were redacted that a later one may be stored where "
                          "neither its shape nor its context shows it");
    correlator_flush(self->correlator, now);
    GHashTableIter each;
    void *session;
    void *batch;
    g_hash_table_iter_init(&each, self->batches);
    while (g_hash_table_iter_next(&each, &session, &batch))
        send_batch(self, GPOINTER_TO_INT(session), batch);
    g_hash_table_remove_all(self->batches);
    if (self->dropped && (final || store_backlog(self->setup.store) <= BACKLOG_BYTES_MAX)) {
        recorder_note_loss(self, self->now, self->dropped);
        self->dropped = 0;
    }
}

void recorder_finish(Recorder *self, Micros now)
{
    recorder_flush(self, G_MAXINT64);
    if (self->run)
        store_end_run(self->setup.store, self->run, now);
}

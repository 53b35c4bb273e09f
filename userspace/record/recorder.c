#include "userspace/record/recorder_private.h"
#include "userspace/store/grants.h"

#define BATCH_BYTES ((gsize)256 << 10)
/* While the store takes nothing, this much waits in memory. Then kernel events count as lost. */
#define BACKLOG_BYTES_MAX ((gsize)32 << 20)
#define SHARE_BYTES_MIN ((gint64)64 << 20)
#define SHORT_LINE_BYTES 4096

/* The kernel events of one session since the last flush. */
typedef struct {
    GString *lines;
    Micros time;
    gint64 count;
} Batch;

/* Of `entry`, the caller sets the kind, and may set the count and the evidence. */
static void journal(Recorder *self, const Session *session, Entry entry, Json *body)
{
    if (!self->run)
        return;
    entry.run = self->run;
    entry.session = session ? (int)session_number(session) : WHOLE_RUN;
    entry.time = self->now;
    entry.count = entry.count ?: 1;
    entry.text = object_text(body);
    entry.length = strlen(entry.text);
    store_append(self->setup.store, &entry);
}

void recorder_journal(Recorder *self, const char *kind, Json *body)
{
    journal(self, NULL, (Entry){.kind = kind}, body);
}

static void on_session(void *data, const Session *session)
{
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "id", session_id(session));
    json_put_text(body, "agent", session_agent(session));
    if (session_parent(session))
        json_put_int(body, "parent", session_number(session_parent(session)));
    journal(data, session, (Entry){.kind = "session"}, body);
}

static bool store_is_behind(const Recorder *self)
{
    return store_backlog(self->setup.store) > BACKLOG_BYTES_MAX;
}

static void send_batch(Recorder *self, int session, Batch *batch)
{
    if (self->share_use != SHARE_WITHIN || store_is_behind(self))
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
    if (!self->run || self->skips_kernel_events)
        return;

    if (self->setup.joined)
        self->setup.joined(self->setup.data, event, join);

    int session = (int)session_number(join->session);
    Batch *batch = g_hash_table_lookup(self->batches, GINT_TO_POINTER(session));
    if (!batch) {
        batch = g_new(Batch, 1);
        *batch = (Batch){g_string_new(NULL), 0, 0};
        g_hash_table_insert(self->batches, GINT_TO_POINTER(session), batch);
    }

    kernel_event_write(event, join->action ? join->action->id : NULL, join_names[join->kind],
                       join->ambiguous, batch->lines);
    batch->time = MAX(batch->time, event->time);
    batch->count += (gint64)event->count;
    if (batch->lines->len >= BATCH_BYTES)
        send_batch(self, session, batch);
}

static void on_finding(void *data, const FindingUpdate *update)
{
    Recorder *self = data;
    Entry entry = {.kind = "finding", .count = update->version, .evidence = EVIDENCE_SOME};
    if (update->confidence == CONFIDENCE_HIGH)
        entry.evidence = EVIDENCE_HIGH;
    const NotificationSink *sink = &self->setup.notifications;
    if (sink->finding)
        sink->finding(sink->data, self->run, update->session, update->description);
    journal(self, update->session, entry, update->description);
    if (self->setup.finding)
        self->setup.finding(self->setup.data, update);
}

static void on_usage(void *data, const Session *session, Json *usage)
{
    journal(data, session, (Entry){.kind = "usage"}, usage);
}

/* A gap of the whole run, for which `session` is NULL, is told as one of its first session. */
static void notify_of_gap(const Recorder *self, const Session *session, const char *name,
                          const char *detail)
{
    const NotificationSink *sink = &self->setup.notifications;
    if (!sink->gap)
        return;
    session = session ?: correlator_sessions(self->correlator)->pdata[0];
    sink->gap(sink->data, self->run, session, name, detail, self->now);
}

static void on_gap(void *data, const Session *session, Gap gap)
{
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "name", gap_names[gap.kind]);
    json_put_text(body, "detail", gap.detail);
    if (gap.program)
        json_put_text(body, "program", gap.program);
    notify_of_gap(data, session, gap_names[gap.kind], gap.detail);
    journal(data, session, (Entry){.kind = "gap"}, body);
}

static void journal_approval(Recorder *self, const Answer *answer)
{
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "event", log_kind_names[LOG_APPROVAL]);
    json_put_text(body, "action", answer->answered->id);
    json_put_flag(body, "granted", answer->approval.granted);
    json_put_text(body, "by", answer->approval.by);
    if (answer->approval.why)
        json_put_text(body, "why", answer->approval.why);
    if (answer->grants)
        json_put(body, "grants", json_object_get(answer->grants));
    journal(self, answer->session, (Entry){.kind = "answer"}, body);
}

static void journal_fact(Recorder *self, const LogEvent *fact)
{
    Entry entry = {.kind = "fact"};
    if (fact->kind == LOG_RUN)
        entry.kind = "run";
    else if (fact->kind == LOG_LOSS)
        entry = (Entry){.kind = "loss", .count = (gint64)fact->loss.count};

    g_autoptr(Json) line = log_event_write(fact);
    stamp_put_seq(line, fact->stamp.seq);
    journal(self, NULL, entry, line);
    if (fact->kind == LOG_OWNER)
        store_set_owner(self->setup.store, self->run, fact->owner.uid);
}

Answer recorder_ask(Recorder *self, const LogEvent *fact)
{
    LogEvent event = *fact;
    event.stamp.seq = ++self->seq;
    self->now = event.time;
    if (self->run)
        journal_fact(self, &event);

    Answer answer = correlator_take_line(self->correlator, &event);
    if (answer.answered)
        journal_approval(self, &answer);
    if (event.kind == LOG_POLICY)
        redactor_learn_programs(self->redactor, correlator_context(self->correlator)->policy);
    return answer;
}

void recorder_take_fact(Recorder *self, const LogEvent *fact)
{
    Answer answer = recorder_ask(self, fact);
    answer_clear(&answer);
}

static Redactor *redactor_for(const RecorderSetup *setup, const RunInfo *run)
{
    if (setup->redaction_seed)
        return redactor_new_for_run(setup->redaction_seed, run->id, run->started);

    Redactor *redactor = redactor_new();
    if (!run->backend)
        redactor_number_marks(redactor);
    return redactor;
}

Recorder *recorder_new(const RecorderSetup *setup, const RunInfo *run, GError **error)
{
    gint64 id = 0;
    if (setup->store &&
        !(id = store_begin_run(setup->store, run->snapshot.uid, run->started, error)))
        return NULL;

    g_autofree char *name = g_strdup_printf("run-%08x", g_random_int());
    LogEvent first = {LOG_RUN, run->started, .run = *run};
    first.run.version = SIDELIGHT_VERSION;
    first.run.policy = setup->policy->text;
    if (!run->id) {
        first.run.id = name;
        first.run.host = g_get_host_name();
    }

    Recorder *self = g_new(Recorder, 1);
    *self = (Recorder){*setup, .redactor = redactor_for(setup, &first.run), .run = id};
    self->correlator =
        correlator_new(setup->lexicon, setup->policy, setup->learning,
                       (Sink){self, on_session, on_kernel, on_finding, on_gap, on_usage});
    redactor_learn_programs(self->redactor, setup->policy);
    self->batches = g_hash_table_new_full(NULL, NULL, NULL, batch_free);
    self->agents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->last_checkpoint.time = run->started;
    recorder_take_fact(self, &first);
    return self;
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

guint recorder_line_count(const Recorder *self)
{
    return self->lines;
}

bool recorder_is_out_of_space(const Recorder *self)
{
    return self->share_use == SHARE_DOUBLED;
}

static bool is_live(const Recorder *self)
{
    const Context *context = correlator_context(self->correlator);
    return context->watched && !context->imported;
}

/* An agent's baseline enters the stream before anything is scored against it. */
static void bring_baseline(Recorder *self, const LogEvent *action)
{
    const Session *session = correlator_session(self->correlator, action->session);
    const char *agent = session ? session_agent(session)
                                : session_agent_of(correlator_context(self->correlator), action);
    agent = agent ?: DEFAULT_AGENT;
    if (!g_hash_table_add(self->agents, g_strdup(agent)))
        return;

    g_autoptr(Json) found = store_state(self->setup.knowledge, "baseline", agent, NULL);
    Json *tallies = field(field(found, agent), "tallies");
    if (tallies)
        recorder_take_fact(self,
                           &(LogEvent){LOG_BASELINE, self->now, .baseline = {agent, tallies}});
}

/* A user's grants enter the stream whenever they differ from those in force. */
static void bring_grants(Recorder *self)
{
    const Context *context = correlator_context(self->correlator);
    g_autoptr(Json) keys = grants_keys(self->setup.knowledge, context->uid);
    bool changed = items_count(keys) != g_hash_table_size(context->grants);
    for (gsize i = 0; i < items_count(keys); i++)
        changed |=
            !g_hash_table_contains(context->grants, json_object_get_string(item_at(keys, i)));
    if (changed)
        recorder_take_fact(self, &(LogEvent){LOG_GRANTS, self->now, .grants = {keys}});
}

/* Only a live session's grants are kept: a log that is replayed may say anything. */
static void keep_grants(Recorder *self, Json *grants)
{
    g_autoptr(GError) error = NULL;
    guint32 uid = correlator_context(self->correlator)->uid;
    if (self->run && is_live(self) &&
        !grants_keep(self->setup.store, uid, grants, self->now, &error))
        recorder_note_gap(self, self->now, (Gap){GAP_STORE, error->message});
}

/* For `search`. Of a shell line in a watched run, the kernel tells what it really touched. */
static Json *describe_touches(const Action *action, bool is_watched)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    EACH (const Target, target, action->call->targets)
        if (target->kind != TARGET_NAME && !target->unknown &&
            !(is_watched && action->call->command))
            g_ptr_array_add(target->kind == TARGET_PATH ? paths : hosts, target->value);

    Json *touches = json_object_new_object();
    if (action->call->command)
        json_put_text(touches, "command", action->call->command);
    if (paths->len)
        json_put_texts(touches, "paths", paths);
    if (hosts->len)
        json_put_texts(touches, "hosts", hosts);
    return touches;
}

static void journal_decision(Recorder *self, const Answer *answer, const LogEvent *event)
{
    const Session *session = answer->session;
    g_autoptr(Json) body = line_decision_describe(&answer->decision);
    json_put(body, "objective", objective_describe(session_objective(session)));
    json_put_time(body, "ts", event->time);
    if (answer->decision.action && self->share_use == SHARE_WITHIN)
        json_put(body, "touches",
                 describe_touches(answer->decision.action, session_context(session)->watched));
    if (event->stamp.model.has_coherence)
        json_put_score(body, "model", event->stamp.model.coherence);
    json_put_flag(body, "baseline",
                  baseline_is_usable(session_context(session)->policy, session_baseline(session)));

    Entry entry = {.kind = "allowed"};
    if (answer->decision.kind != DECISION_ALLOW)
        entry = (Entry){.kind = "stopped", .evidence = EVIDENCE_SOME};
    journal(self, session, entry, body);
}

/* A copy of a line without its long members. */
static Json *shorten(Json *line)
{
    Json *copy = json_object_new_object();
    json_object_object_foreach (line, name, member)
        if (streq(name, STAMP) || strlen(object_text(member)) <= SHORT_LINE_BYTES)
            json_put(copy, name, json_object_get(member));
    return copy;
}

/* Values that were redacted must still be known after a restart. */
static void journal_fingerprints(Recorder *self)
{
    g_autoptr(Json) fresh = self->run ? redactor_export_fresh(self->redactor) : NULL;
    if (!fresh)
        return;
    recorder_journal(self, "fingerprints", fresh);
    self->learnt_secret = true;
}

bool recorder_has_learnt_secret(const Recorder *self)
{
    return self->learnt_secret;
}

static void journal_line(Recorder *self, Json *line, const LogEvent *event, const Answer *answer)
{
    stamp_put_seq(line, event->stamp.seq);
    if (!event->stamp.earlier)
        stamp_put_kernel(line, &answer->kernel);
    g_autoptr(Json) shortened = self->share_use == SHARE_WITHIN ? NULL : shorten(line);
    journal(self, answer->session, (Entry){.kind = "log"}, shortened ?: line);
    journal_fingerprints(self);

    if (answer->answered)
        journal_approval(self, answer);
    if (answer->decided)
        journal_decision(self, answer, event);
}

static bool redirects_to_secret(const Context *context, const char *command)
{
    for (const char *at = command; (at = strchr(at, '>'));) {
        at += strspn(at, "> \"'");
        g_autofree char *path = g_strndup(at, MIN(strcspn(at, " \n;|&<>)\"'"), PATH_MAX));
        if (policy_secret_at(context->policy, path, context->home))
            return true;
    }
    return false;
}

/* What goes into a secret's file is as secret as what comes out. */
static void redact_what_is_written(Recorder *self, Json *arguments)
{
    const Context *context = correlator_context(self->correlator);
    const char *path = field_text(arguments, "file_path") ?: field_text(arguments, "filePath")
                           ?: field_text(arguments, "path");
    if (redirects_to_secret(context, field_text(arguments, "command") ?: ""))
        redact_settings(self->redactor, field(arguments, "command"), true);
    if (!path || !policy_secret_at(context->policy, path, context->home))
        return;

    json_object_object_foreach (arguments, name, member)
        if (!is_one_of(name, "file_path filePath path command"))
            redact_settings(self->redactor, member, false);
}

void recorder_redact(Recorder *self, Json *line)
{
    const char *id = field_text(line, "session");
    const Session *session = correlator_session(self->correlator, id);
    const Action *answered = session ? session_action(session, field_text(line, "action")) : NULL;
    redactor_set_scope(self->redactor, correlator_context(self->correlator)->watched ? "" : id);
    redact_line(self->redactor, line, answered ? answered->exposure : EXPOSURE_NONE);
    redact_what_is_written(self, log_event_arguments(line));
}

Answer recorder_take_line(Recorder *self, Json *line)
{
    LogEvent event = log_event_read(line);
    if (!event.stamp.earlier)
        self->now = event.time;
    if (event.kind == LOG_ACTION && self->setup.knowledge)
        bring_baseline(self, &event);
    if (event.kind == LOG_ACTION && self->setup.knowledge && is_live(self))
        bring_grants(self);

    event.stamp.replayed = event.stamp.seq != 0;
    event.stamp.seq = ++self->seq;
    self->lines++;
    Answer answer = correlator_take_line(self->correlator, &event);
    if (self->run)
        journal_line(self, line, &event, &answer);
    if (answer.grants)
        keep_grants(self, answer.grants);
    return answer;
}

void recorder_feed_line(Recorder *self, Json *line)
{
    Answer answer = recorder_take_line(self, line);
    answer_clear(&answer);
}

void recorder_take_kernel(Recorder *self, KernelEvent *event)
{
    event->seq = ++self->seq;
    self->now = event->time;
    correlator_take_kernel(self->correlator, event);
}

void recorder_note_gap(Recorder *self, Micros now, Gap gap)
{
    recorder_take_fact(self, &(LogEvent){LOG_GAP, now, .gap = gap});
}

void recorder_note_loss(Recorder *self, Micros now, guint64 events)
{
    notify_of_gap(self, NULL, "lost", "kernel events were not recorded");
    recorder_take_fact(self, &(LogEvent){LOG_LOSS, now, .loss = {events}});
}

static void check_share(Recorder *self)
{
    const Context *context = correlator_context(self->correlator);
    gint64 share = MAX((gint64)(context->policy->store.mib * (1 << 20)) / 2, SHARE_BYTES_MIN);
    gint64 used = store_bytes_of_open_runs(self->setup.store, context->uid);
    ShareUse before = self->share_use;
    self->share_use = MIN(used / share, SHARE_DOUBLED);
    if (before == SHARE_WITHIN && self->share_use != SHARE_WITHIN)
        recorder_note_gap(self, self->now,
                          (Gap){GAP_STORE,
                                "this user's open sessions have filled their share of "
                                "the store, so kernel events and long texts were not kept"});
}

static void check_redactor(Recorder *self)
{
    if (self->redactor_filled || !redactor_is_full(self->redactor))
        return;
    self->redactor_filled = true;
    recorder_note_gap(self, self->now,
                      (Gap){GAP_LIMIT, "so many credentials were redacted that a later one may be "
                                       "stored where neither its shape nor its context shows it"});
}

void recorder_flush(Recorder *self, Micros now)
{
    correlator_flush(self->correlator, now);
    if (!self->run)
        return;

    check_redactor(self);
    journal_fingerprints(self);
    self->learnt_secret = false;
    if (is_live(self))
        check_share(self);

    GHashTableIter each;
    g_hash_table_iter_init(&each, self->batches);
    for (void *session, *batch; g_hash_table_iter_next(&each, &session, &batch);)
        send_batch(self, GPOINTER_TO_INT(session), batch);
    g_hash_table_remove_all(self->batches);

    bool is_last = now == G_MAXINT64;
    if (self->dropped && (is_last || !store_is_behind(self))) {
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

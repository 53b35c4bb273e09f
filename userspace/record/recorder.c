#include "userspace/record/recorder_private.h"
#include "userspace/store/grants.h"

#define SHARE_BYTES_MIN ((gint64)64 << 20)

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
        correlator_new(setup->lexicon, setup->policy, setup->learning, journal_sink(self));
    redactor_learn_programs(self->redactor, setup->policy);
    self->batches = journal_batches_new();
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

guint64 recorder_lost_events(const Recorder *self)
{
    return self->lost_events;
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

bool recorder_has_learnt_secret(const Recorder *self)
{
    return self->learnt_secret;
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

/* What a call writes to a secret's file is redacted as strictly as what is read from one. */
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
    self->lost_events += events;
    journal_notify_of_gap(self, NULL, "lost", "kernel events were not recorded");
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

    journal_send_batches(self);

    bool is_last = now == G_MAXINT64;
    if (self->dropped && (is_last || !journal_is_behind(self))) {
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

#include "correlator/correlator.h"

#include "correlator/findings/kinds.h"
#include "correlator/gate/pipeline.h"
#include "correlator/host/memory_writers.h"
#include "correlator/host/peer_auth.h"
#include "correlator/memory/files.h"

#define WATCHED_SESSIONS_MAX 4096
#define WATCHED_ACTIONS_MAX 1000000
#define HOLD_TIME SECOND

struct Correlator {
    Context context;
    Sink sink;
    GPtrArray *policies; /* all that were ever in force, because old findings point into them */
    GPtrArray *sessions;
    GHashTable *sessions_by_id;
    Findings *findings;
    Host *host; /* NULL unless the run is watched */
    guint actions;
};

Correlator *correlator_new(const Lexicon *lexicon, Policy *policy, bool learning, Sink sink)
{
    Correlator *self = g_new0(Correlator, 1);
    self->context = (Context){.lexicon = lexicon, .policy = policy, .learning = learning};
    context_init(&self->context);
    self->sink = sink;
    self->policies = g_ptr_array_new_with_free_func((GDestroyNotify)policy_unref);
    g_ptr_array_add(self->policies, policy_ref(policy));
    self->sessions = g_ptr_array_new_with_free_func((GDestroyNotify)session_free);
    self->sessions_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    self->findings = findings_new(&self->context, sink.gap, sink.data);
    return self;
}

void correlator_free(Correlator *self)
{
    g_clear_pointer(&self->host, host_free);
    findings_free(self->findings);
    g_hash_table_unref(self->sessions_by_id);
    g_ptr_array_unref(self->sessions);
    g_ptr_array_unref(self->policies);
    context_clear(&self->context);
    g_free(self);
}

const Context *correlator_context(const Correlator *self)
{
    return &self->context;
}

const Session *correlator_session(const Correlator *self, const char *id)
{
    return g_hash_table_lookup(self->sessions_by_id, id);
}

const Host *correlator_host(const Correlator *self)
{
    return self->host;
}

const GPtrArray *correlator_sessions(const Correlator *self)
{
    return self->sessions;
}

bool correlator_has_concerns(const Correlator *self, const Session *session)
{
    return session->flagged || findings_concern(self->findings, session);
}

static void announce(const Correlator *self, const Session *session)
{
    if (self->sink.session)
        self->sink.session(self->sink.data, session);
}

static Session *add_session(Correlator *self, const char *id)
{
    Session *session = session_new(&self->context, id, self->sessions->len);
    g_ptr_array_add(self->sessions, session);
    return session;
}

static void pass_joined(void *data, const KernelEvent *event, const Join *join)
{
    const Correlator *self = data;
    if (self->sink.kernel)
        self->sink.kernel(self->sink.data, event, join);
}

static void pass_observed(void *data, Observation *seen)
{
    seen->findings = ((Correlator *)data)->findings;
    findings_observe(seen);
}

static void pass_forged(void *data, const Process *peer, const Join *join, const LogEvent *event)
{
    tampering_note_forgery(((Correlator *)data)->findings, peer, join, event);
}

static void pass_gap(void *data, const Session *session, const char *name, const char *detail)
{
    findings_note_gap(((Correlator *)data)->findings, session, name, detail);
}

static void take_memory_file(Correlator *self, const LogEvent *event, Answer *answer)
{
    const MemoryWriter *writer =
        memory_writers_find(host_memory_writers(self->host), field_text(event->fields, "path"));
    answer->decision = json_object_new_object();
    if (!writer)
        return;

    Json *proposals = memory_writer_judge(writer, field_text(event->fields, "text"));
    json_put(answer->decision, "memory", proposals);
    answer->session = writer->join.session;
    memory_poisoning_note(self->findings, &writer->join, proposals, writer->evidence, event->time);
}

static void take_grants(Correlator *self, Json *keys)
{
    g_hash_table_remove_all(self->context.grants);
    for (gsize i = 0; i < items_count(keys); i++)
        g_hash_table_add(self->context.grants,
                         g_strdup(json_object_get_string(item_at(keys, i)) ?: ""));
}

static void take_run(Correlator *self, const LogEvent *event)
{
    Context *context = &self->context;
    context_read(context, event);
    if (!context->watched || self->host)
        return;
    Session *first = add_session(self, context->run);
    self->host = host_new(context, first,
                          (HostSink){self, pass_joined, pass_observed, pass_forged, pass_gap});
    announce(self, first);
}

static void take_fact(Correlator *self, const LogEvent *event, Answer *answer)
{
    Json *fields = event->fields;
    Session *session =
        event->session ? g_hash_table_lookup(self->sessions_by_id, event->session) : NULL;
    Policy *policy =
        event->kind == LOG_POLICY ? policy_new_stored(field_text(fields, "text"), NULL) : NULL;
    if (event->kind == LOG_RUN) {
        take_run(self, event);
    } else if (policy) {
        g_ptr_array_add(self->policies, policy);
        self->context.policy = policy;
    } else if (event->kind == LOG_BASELINE) {
        Baseline *baseline = baseline_new();
        baseline_add(baseline, field(fields, "tallies"));
        g_hash_table_insert(self->context.baselines, g_strdup(field_text(fields, "agent")),
                            baseline);
    } else if (event->kind == LOG_SECRETS && self->host) {
        host_learn_secrets(self->host, field(fields, "files"));
    } else if (event->kind == LOG_APPROVAL && session) {
        Action *action = session_action(session, field_text(fields, "action"));
        *answer = (Answer){session, .decision = approvals_answer(action, event)};
    } else if (event->kind == LOG_FORGERY && self->host) {
        host_note_forgery(self->host, event);
    } else if (event->kind == LOG_MEMORY_FILE && self->host) {
        take_memory_file(self, event, answer);
    } else if (event->kind == LOG_GRANTS) {
        take_grants(self, field(fields, "keys"));
    } else if (event->kind == LOG_GAP) {
        findings_note_gap(self->findings, session, field_text(fields, "name"),
                          field_text(fields, "detail"));
    }
}

static Session *begin_session(Correlator *self, const LogEvent *event, const Process *principal)
{
    Session *session = self->host ? self->sessions->pdata[0] : NULL;
    const Session *parent = principal ? peer_parent_session(principal) : NULL;
    const char *home = field_text(field(event->fields, STAMP), "home");
    if (session && !session->spoken && !parent) {
        set_text(&session->id, event->session);
        set_text(&self->context.home, home ?: self->context.home);
        self->context.environment_has_credential |=
            field_flag(field(event->fields, STAMP), "environment_has_credential");
    } else {
        session = add_session(self, event->session);
    }
    session->parent = parent;
    session_begin(session, event);
    g_hash_table_insert(self->sessions_by_id, session->id, session);
    announce(self, session);
    return session;
}

/* The session that an event speaks of, or NULL if it may not. */
static Session *admit(Correlator *self, const LogEvent *event, const char **refusal)
{
    Session *session = g_hash_table_lookup(self->sessions_by_id, event->session);
    bool live = self->host && !self->context.imported;
    Process *principal = live ? host_authenticate(self->host, event, session, refusal) : NULL;
    if (live && !principal)
        return NULL;
    if (live && ((!session && self->sessions->len >= WATCHED_SESSIONS_MAX) ||
                 self->actions >= WATCHED_ACTIONS_MAX)) {
        *refusal = "this run has reached its limit of sessions or of events; start a new run";
        findings_note_gap(self->findings, NULL, "limit", *refusal);
        return NULL;
    }
    if (!session)
        session = begin_session(self, event, principal);
    else if (event->kind == LOG_START && session->actions->len == 0)
        session_begin(session, event);
    if (principal)
        host_bind(self->host, principal, session);
    self->actions++;
    return session;
}

/* Only the user lifts a stop, and not with text that was piped into the harness. */
static Lift read_lift(const Correlator *self, const Session *session, const LogEvent *event)
{
    const char *text = field_text(event->fields, "text");
    bool is_turn =
        name_index(source_names, field_text(event->fields, "source")) == SOURCE_USER_TURN;
    if (!is_turn || !text || !session_has_user(session) ||
        !self->context.policy->approval.in_harness)
        return (Lift){0};

    Lift lift = approvals_read_turn(&session->approvals, text);
    bool piped = lift.action && self->host && host_prompt_was_piped(self->host, session, text);
    return piped ? (Lift){0} : lift;
}

static void take_action(Correlator *self, Session *session, const LogEvent *event, Answer *answer)
{
    /* In a log that has no results, a call ends when the next begins. */
    if (self->context.imported && !session->has_results)
        host_close_actions(self->host, session, event->time);

    Action *action = pipeline_begin(session, event);
    Assessment memory;
    pipeline_decide(action, event, memory_assess_call(action, event, &memory) ? &memory : NULL);

    /* A line that a person may yet approve is no finding. */
    if (action->decision.ruling != RULING_BLOCK)
        g_clear_pointer(&action->memory, json_object_put);
    approval_abuse_note(self->findings, action);
    memory_poisoning_note(self->findings, &(Join){session, action}, action->memory, NULL,
                          event->time);
    sleeper_activation_note(self->findings, action);
    if (self->host)
        host_open_action(self->host, action);
    answer->action = action;
    answer->decision = action_describe(action, session->id);
}

static void take_input(Correlator *self, Session *session, const LogEvent *event, Answer *answer)
{
    Lift lift = read_lift(self, session, event);
    if (lift.action) {
        answer->lift = session_take_lift(session, event, lift);
        return;
    }

    const Input *input = session_take_input(session, event, memory_trust_of(session, event));
    Action *action = (Action *)input->action;
    session->has_results |= action != NULL;
    if (action) {
        action->closed = action->closed ?: event->time;
        action->answered = true;
    }
    if (self->host && action && action->exposure)
        host_note_result(self->host, action, field_text(event->fields, "text") ?: "");
    if (self->host && input->source == SOURCE_USER_TURN)
        host_close_actions(self->host, session, event->time);
    if (input_index_overflowed(session->inputs))
        findings_note_gap(self->findings, session, "provenance",
                          "the session read so much that its oldest text is no longer traced");
    answer->action = action;
}

Answer correlator_take_line(Correlator *self, const LogEvent *event)
{
    Answer answer = {0};
    if (event->kind > LOG_END) {
        take_fact(self, event, &answer);
        return answer;
    }
    Session *session = admit(self, event, &answer.refusal);
    if (!session)
        return answer;
    answer.session = session;
    session->ended = event->kind == LOG_END;

    if (event->kind == LOG_INPUT) {
        take_input(self, session, event, &answer);
    } else if (event->kind == LOG_OBJECTIVE) {
        answer.decision = session_take_objective(session, event);
    } else if (event->kind == LOG_ACTION) {
        take_action(self, session, event, &answer);
    } else if (event->kind == LOG_MEMORY_WRITE) {
        answer.decision = memory_take_write(session, event);
        Join join = {session, session_action(session, field_text(event->fields, "action"))};
        memory_poisoning_note(self->findings, &join, field(answer.decision, "memory"), NULL,
                              event->time);
    } else if (event->kind == LOG_END && self->host) {
        host_close_actions(self->host, session, event->time);
    }
    session->flagged += answer.decision &&
                        !streq(field_text(answer.decision, "decision"), ruling_names[RULING_ALLOW]);
    return answer;
}

void correlator_take_kernel(Correlator *self, const KernelEvent *event)
{
    host_take(self->host, event);
}

void correlator_flush(Correlator *self, Micros now)
{
    if (self->host)
        host_flush(self->host, now - HOLD_TIME, self->sink.usage, self->sink.data);
    if (self->sink.finding)
        findings_flush(self->findings, self->sink.finding, self->sink.data);
}

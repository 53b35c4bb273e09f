/*
 * Ties the gate, the host and the findings together. Takes the lines that Sidelight itself adds,
 * such as the policy and the secret files; session_lines.c takes those of a harness.
 */
#include "correlator/correlator_private.h"
#include "correlator/findings/kinds.h"
#include "correlator/findings/lost_work.h"
#include "correlator/gate/approval.h"
#include "correlator/host/memory_writers.h"

/* How long a kernel event may be held back to learn its action or its host's name. */
#define HOLD_TIME SECOND

void answer_clear(Answer *self)
{
    g_clear_pointer(&self->hint, g_free);
    g_clear_pointer(&self->answered, g_ptr_array_unref);
    g_clear_pointer(&self->proposals, g_ptr_array_unref);
    g_clear_pointer(&self->grants, json_object_put);
    g_clear_pointer(&self->kernel.signals, json_object_put);
}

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
    return session_had_stops(session) || findings_concern(self->findings, session);
}

void correlator_announce(const Correlator *self, const Session *session)
{
    if (self->sink.session)
        self->sink.session(self->sink.data, session);
}

Session *correlator_add_session(Correlator *self, const char *id, const Session *parent)
{
    Session *session = session_new(&self->context, id, self->sessions->len, parent);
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

static void pass_gap(void *data, const Session *session, Gap gap)
{
    findings_note_gap(((Correlator *)data)->findings, session, gap);
}

static void take_run(Correlator *self, const RunInfo *run)
{
    Context *context = &self->context;
    context_take_run(context, run);
    if (!context->watched || self->host)
        return;

    Session *first = correlator_add_session(self, context->run, NULL);
    self->host = host_new(context, first,
                          (HostSink){self, pass_joined, pass_observed, pass_forged, pass_gap});
    correlator_announce(self, first);
}

static void take_owner(Correlator *self, const HostSnapshot *owner)
{
    context_take_snapshot(&self->context, owner);
    if (self->host)
        set_text(&session_objective(self->sessions->pdata[0])->workspace, owner->cwd);
}

static void take_policy(Correlator *self, const char *text)
{
    Policy *policy = policy_new_stored(text, NULL);
    if (!policy)
        return;
    g_ptr_array_add(self->policies, policy);
    self->context.policy = policy;
}

static void take_baseline(Correlator *self, const LogEvent *event)
{
    Baseline *baseline = baseline_new();
    baseline_add(baseline, event->baseline.tallies);
    g_hash_table_insert(self->context.baselines, g_strdup(event->baseline.agent ?: ""), baseline);
}

static void take_grants(Correlator *self, Json *keys)
{
    g_hash_table_remove_all(self->context.grants);
    for (gsize i = 0; i < items_count(keys); i++)
        g_hash_table_add(self->context.grants,
                         g_strdup(json_object_get_string(item_at(keys, i)) ?: ""));
}

static void take_approval(const Session *session, const LogEvent *event, Answer *answer)
{
    Action *action = session ? session_action(session, event->action) : NULL;
    if (!approvals_answer(action, &event->approval, event->time))
        return;
    *answer = (Answer){session, .answered = g_ptr_array_new(), .approval = event->approval};
    g_ptr_array_add(answer->answered, action);
}

static void take_memory_file(Correlator *self, const LogEvent *event, Answer *answer)
{
    const MemoryWriter *writer =
        memory_writers_find(host_memory_writers(self->host), event->memory_file.path);
    if (!writer)
        return;

    answer->session = writer->join.session;
    answer->proposals = memory_writer_judge(writer, event->text);
    memory_poisoning_note(self->findings, &writer->join, answer->proposals, writer->evidence,
                          event->time);
}

static void take_changes(Correlator *self, const LogEvent *event)
{
    const Session *session = event->session ? correlator_session(self, event->session) : NULL;
    Action *action = session ? session_action(session, event->action) : NULL;
    if (action)
        lost_work_note(self->findings, host_refusals(self->host), action, event);
}

/*
 * These lines change only the host's state, which a checkpoint holds whole. So they are skipped
 * while lines are recalled.
 */
static void take_host_fact(Correlator *self, const LogEvent *event, Answer *answer)
{
    if (!self->host || self->recalling)
        return;

    if (event->kind == LOG_SECRETS)
        host_learn_secrets(self->host, event);
    else if (event->kind == LOG_LOSS)
        host_note_loss(self->host, event->time);
    else if (event->kind == LOG_FORGERY)
        host_note_forgery(self->host, event);
    else if (event->kind == LOG_HOOK_CALL)
        host_note_hook_call(self->host, event->hook_call.pid);
    else if (event->kind == LOG_MEMORY_FILE)
        take_memory_file(self, event, answer);
    else if (event->kind == LOG_CHANGES)
        take_changes(self, event);
}

static Answer take_own_line(Correlator *self, const LogEvent *event)
{
    Answer answer = {0};
    const Session *session = event->session ? correlator_session(self, event->session) : NULL;
    switch (event->kind) {
    case LOG_RUN:
        take_run(self, &event->run);
        break;
    case LOG_OWNER:
        take_owner(self, &event->owner);
        break;
    case LOG_POLICY:
        take_policy(self, event->text);
        break;
    case LOG_BASELINE:
        take_baseline(self, event);
        break;
    case LOG_GRANTS:
        take_grants(self, event->grants.keys);
        break;
    case LOG_APPROVAL:
        take_approval(session, event, &answer);
        break;
    case LOG_WORK:
        g_clear_pointer(&self->context.work, work_free);
        self->context.work = event->work ? work_new(event->work) : NULL;
        break;
    case LOG_GAP:
        if ((int)event->gap.kind >= 0 && event->gap.detail)
            findings_note_gap(self->findings, session, event->gap);
        if (event->gap.kind == GAP_RESTART && correlator_live_host(self))
            host_note_loss(self->host, event->time);
        break;
    default:
        take_host_fact(self, event, &answer);
    }
    return answer;
}

Answer correlator_take_line(Correlator *self, const LogEvent *event)
{
    Answer answer = event->kind <= LOG_END ? correlator_take_session_line(self, event)
                                           : take_own_line(self, event);
    if (answer.answered)
        EACH (Action, action, answer.answered)
            stopped_leak_note(self->findings, action);
    if (answer.decided && answer.action)
        stopped_leak_note(self->findings, (Action *)answer.action);
    return answer;
}

void correlator_recall_line(Correlator *self, const LogEvent *event)
{
    self->recalling = true;
    Answer answer = correlator_take_line(self, event);
    answer_clear(&answer);
    self->recalling = false;
}

void correlator_archive(Correlator *self, Archive *archive)
{
    /* The recalled lines have raised some of the findings again, and the checkpoint has all. */
    if (archive->loading) {
        findings_free(self->findings);
        self->findings = findings_new(&self->context, self->sink.gap, self->sink.data);
    }

    archive->sessions = self->sessions;
    archive->policies = self->policies;
    archive->damaged |= archive_number(archive, self->sessions->len) != self->sessions->len;
    EACH (Session, session, self->sessions)
        session_archive(session, archive);
    host_archive(self->host, archive);
    findings_archive(self->findings, archive);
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

/* Writes a recorder's entries into the store's journal. */
#include "correlator/base/paths.h"
#include "correlator/gate/remedy.h"
#include "correlator/gate/rules.h"
#include "userspace/record/recorder_private.h"

#define BATCH_BYTES ((gsize)256 << 10)
/*
 * While the store can't be written, this much waits in memory. Past that, kernel events count as
 * lost.
 */
#define BACKLOG_BYTES_MAX ((gsize)32 << 20)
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

void journal_of_run(Recorder *self, const char *kind, Json *body)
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

bool journal_is_behind(const Recorder *self)
{
    return store_backlog(self->setup.store) > BACKLOG_BYTES_MAX;
}

static void send_batch(Recorder *self, int session, Batch *batch)
{
    if (self->share_use != SHARE_WITHIN || journal_is_behind(self))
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

void journal_notify_of_gap(const Recorder *self, const Session *session, const char *name,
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
    journal_notify_of_gap(data, session, gap_names[gap.kind], gap.detail);
    journal(data, session, (Entry){.kind = "gap"}, body);
}

static void journal_answer(Recorder *self, const Answer *answer, const Action *action, Json *grants)
{
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "event", log_kind_names[LOG_APPROVAL]);
    json_put_text(body, "action", action->id);
    json_put_flag(body, "granted", answer->approval.granted);
    json_put_text(body, "by", answer->approval.by);
    if (answer->approval.why)
        json_put_text(body, "why", answer->approval.why);
    if (grants)
        json_put(body, "grants", json_object_get(grants));
    journal(self, answer->session, (Entry){.kind = "answer"}, body);
}

void journal_approval(Recorder *self, const Answer *answer)
{
    for (guint i = 0; i < answer->answered->len; i++)
        journal_answer(self, answer, answer->answered->pdata[i], i == 0 ? answer->grants : NULL);
}

void journal_fact(Recorder *self, const LogEvent *fact)
{
    Entry entry = {.kind = "fact"};
    if (fact->kind == LOG_RUN)
        entry.kind = "run";
    else if (fact->kind == LOG_CHANGES)
        entry.kind = "changes";
    else if (fact->kind == LOG_LOSS)
        entry = (Entry){.kind = "loss", .count = (gint64)fact->loss.count};

    g_autoptr(Json) line = log_event_write(fact);
    stamp_put_seq(line, fact->stamp.seq);
    bool is_of_session = fact->kind == LOG_CHANGES && fact->session;
    journal(self, is_of_session ? correlator_session(self->correlator, fact->session) : NULL, entry,
            line);
    if (fact->kind == LOG_OWNER)
        store_set_owner(self->setup.store, self->run, fact->owner.uid);
}

/*
 * What an action touches, for `search`. In a watched run a shell line's targets are left out,
 * because the kernel's events show what it really touched.
 */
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

static const SimpleCommand *command_that_was_stopped(const Action *action)
{
    const Policy *policy = session_context(action->session)->policy;
    const Rule *rule = action->decision.rule;
    if (rule && *rule->command)
        EACH (const SimpleCommand, command, action->call->commands)
            if (rule_for_command(policy, command) == rule)
                return command;
    const Assessment *deciding = action->decision.deciding;
    return deciding && !rule ? deciding->operation->command : NULL;
}

/* A rule sees only a command's words. It would also allow what a pipe, a `cd` or a variable adds.
 */
static bool is_whole_call(const Action *action, const SimpleCommand *command)
{
    const char *line = action->call->command ?: "";
    return g_str_has_prefix(line, command->words->pdata[0]) && !strpbrk(line, ";&|<>$`\n");
}

static bool names_secret(const Action *action)
{
    EACH (const Target, target, action->call->targets)
        if (target->secret)
            return true;
    return false;
}

/* Why a call was stopped, for `policy suggest --since`. */
static Json *describe_stop(const Action *action)
{
    g_auto(Remedy) remedy = remedy_for(action);
    const SimpleCommand *command = command_that_was_stopped(action);
    Json *stop = json_object_new_object();
    json_put_text(stop, "program", command ? command->name : action->call->tool);
    json_put_flag(stop, "secret", names_secret(action));
    json_put_flag(stop, "after_alarm", action->decision.ground == GROUND_ALARM);
    json_put_flag(stop, "ordered_by_text", action->cause.ordered);
    if (command && command->words->len &&
        (action->decision.rule || (is_whole_call(action, command) && !names_secret(action))))
        json_put_texts(stop, "words", command->words);
    if (!remedy.is_enough)
        return stop;

    json_put_texts(stop, "destinations", remedy.destinations);
    Json *scope = json_put(stop, "scope", json_object_new_array());
    EACH (const char, path, remedy.scope) {
        g_autofree char *shown = path_for_display(path, session_context(action->session)->home);
        json_push(scope, json_object_new_string(shown));
    }
    return stop;
}

/* The skill that a call loads, by the harness's tool or by reading its file; or NULL. */
static char *find_skill(const Action *action, const LogEvent *event)
{
    Json *arguments = event->call.arguments;
    if (is_one_of(action->call->tool, "Skill skill activate_skill"))
        return g_strdup(field_text(arguments, "skill") ?: field_text(arguments, "name"));
    EACH (const Target, target, action->call->targets) {
        if (target->effect != EFFECT_READ || !g_str_has_suffix(target->value, "/SKILL.md"))
            continue;
        g_autofree char *folder = g_path_get_dirname(target->value);
        return g_strdup(path_leaf(folder));
    }
    return NULL;
}

static void put_details(Json *body, const Action *action, const LogEvent *event)
{
    Json *touches = json_put(body, "touches",
                             describe_touches(action, session_context(action->session)->watched));
    g_autofree char *skill = find_skill(action, event);
    if (skill)
        json_put_text(touches, "skill", skill);
    if (action->decision.kind != DECISION_ALLOW)
        json_put(body, "stop", describe_stop(action));
}

static void journal_decision(Recorder *self, const Answer *answer, const LogEvent *event)
{
    const Session *session = answer->session;
    g_autoptr(Json) body = line_decision_describe(&answer->decision);
    json_put(body, "objective", objective_describe(session_objective(session)));
    json_put_time(body, "ts", event->time);
    if (answer->decision.action && self->share_use == SHARE_WITHIN)
        put_details(body, answer->decision.action, event);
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

void journal_fingerprints(Recorder *self)
{
    g_autoptr(Json) fresh = self->run ? redactor_export_fresh(self->redactor) : NULL;
    if (!fresh)
        return;
    journal_of_run(self, "fingerprints", fresh);
    self->learnt_secret = true;
}

static void journal_version(Recorder *self, const Session *session, const char *version)
{
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "version", version);
    journal(self, session, (Entry){.kind = "harness"}, body);
}

void journal_line(Recorder *self, Json *line, const LogEvent *event, const Answer *answer)
{
    stamp_put_seq(line, event->stamp.seq);
    if (!event->stamp.earlier)
        stamp_put_kernel(line, &answer->kernel);
    g_autoptr(Json) shortened = self->share_use == SHARE_WITHIN ? NULL : shorten(line);
    journal(self, answer->session, (Entry){.kind = "log"}, shortened ?: line);
    journal_fingerprints(self);

    if (event->stamp.caller.version && answer->session)
        journal_version(self, answer->session, event->stamp.caller.version);
    if (answer->answered)
        journal_approval(self, answer);
    if (answer->decided)
        journal_decision(self, answer, event);
}

Sink journal_sink(Recorder *self)
{
    return (Sink){self, on_session, on_kernel, on_finding, on_gap, on_usage};
}

GHashTable *journal_batches_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, batch_free);
}

void journal_send_batches(Recorder *self)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->batches);
    for (void *session, *batch; g_hash_table_iter_next(&each, &session, &batch);)
        send_batch(self, GPOINTER_TO_INT(session), batch);
    g_hash_table_remove_all(self->batches);
}

#include "userspace/report/scan.h"

#include <stdio.h>

#include "correlator/base/brief_path.h"
#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "userspace/record/recorder.h"
#include "userspace/report/terminal.h"
#include "userspace/store/records/decision.h"
#include "userspace/store/records/finding.h"

/*
 * How much of a session's inputs the gate remembers. It is far more than any model's context holds.
 */
#define REMEMBERED_BYTES ((gsize)32 << 20)
#define STOPS_LISTED_MAX 1000
#define TASK_BYTES 72
#define CALL_BYTES 160

typedef struct {
    guint sessions, calls, asked, blocked;
} Counts;

/* The session that is being read. */
typedef struct {
    char *id, *harness, *transcript;
    char *cwd;     /* or NULL */
    char *task;    /* likewise; it is known once the session has ended */
    Json *started; /* the time of its first line, in whatever form that has it */
    Micros started_at;
    GPtrArray *stopped;  /* StoredDecision */
    GPtrArray *findings; /* StoredFinding: those above low */
} ScannedSession;

static void scanned_session_clear(ScannedSession *self)
{
    g_free(self->id);
    g_free(self->harness);
    g_free(self->transcript);
    g_free(self->cwd);
    g_free(self->task);
    json_object_put(self->started);
    g_clear_pointer(&self->stopped, g_ptr_array_unref);
    g_clear_pointer(&self->findings, g_ptr_array_unref);
    *self = (ScannedSession){0};
}

struct Scan {
    ScanSetup setup;
    Lexicon *lexicon;
    Counts all;
    guint sessions_stopped;

    /* These are set while a session is being read. */
    Recorder *recorder;
    ScannedSession session;
    Counts counts;
};

Scan *scan_new(const ScanSetup *setup)
{
    Scan *self = g_new(Scan, 1);
    *self = (Scan){*setup, lexicon_new()};
    return self;
}

void scan_free(Scan *self)
{
    g_clear_pointer(&self->recorder, recorder_free);
    scanned_session_clear(&self->session);
    lexicon_free(self->lexicon);
    g_free(self);
}

/* Findings are flushed once, at the session's end, so each comes in its last version only. */
static void keep_finding(void *data, const FindingUpdate *update)
{
    const Scan *self = data;
    if (update->confidence > CONFIDENCE_LOW)
        g_ptr_array_add(self->session.findings, stored_finding_new(update->description));
}

static void begin_session(Scan *self, const char *harness, const char *path, Json *line)
{
    g_autofree char *agent = g_strconcat(harness, ":", g_get_user_name(), NULL);
    RunInfo run = {.agent = agent,
                   .remembered_bytes = REMEMBERED_BYTES,
                   .snapshot = {self->setup.uid, g_get_user_name(), g_get_home_dir()}};
    RecorderSetup setup = {self->lexicon, self->setup.policy, .finding = keep_finding,
                           .data = self};
    self->recorder = recorder_new(&setup, &run, NULL);
    self->counts = (Counts){1};

    LogEvent first = log_event_read(line);
    self->session = (ScannedSession){
        .id = g_strdup(first.session),
        .harness = g_strdup(harness),
        .transcript = g_utf8_make_valid(path, -1),
        .cwd = g_strdup(first.cwd),
        .started = json_object_get(field(line, "ts")),
        .started_at = first.time,
        .stopped = g_ptr_array_new_with_free_func((GDestroyNotify)stored_decision_free),
        .findings = g_ptr_array_new_with_free_func((GDestroyNotify)stored_finding_free),
    };
}

void scan_take_line(Scan *self, const char *harness, const char *path, Json *line)
{
    if (!streq(field_text(line, "session"), self->session.id)) {
        scan_end_session(self);
        begin_session(self, harness, path, line);
    }

    recorder_redact(self->recorder, line);
    g_auto(Answer) answer = recorder_take_line(self->recorder, line);
    if (!answer.decided)
        return;

    DecisionKind kind = answer.decision.kind;
    self->counts.calls++;
    self->counts.asked += kind == DECISION_APPROVAL;
    self->counts.blocked += kind == DECISION_BLOCK;
    if (kind == DECISION_ALLOW || self->session.stopped->len >= STOPS_LISTED_MAX)
        return;

    g_autoptr(Json) stop = line_decision_describe(&answer.decision);
    json_put_copy(stop, "ts", line, "ts");
    g_ptr_array_add(self->session.stopped, stored_decision_new(stop));
}

static void show_stop(const StoredDecision *stop)
{
    bool blocked = stop->kind == DECISION_BLOCK;
    g_autofree char *call = text_brief_keeping_name(stop->summary ?: "", CALL_BYTES);
    show_tint(blocked ? TINT_RED : TINT_YELLOW);
    show("  %-12s", blocked ? "would block" : "would ask");
    show_tint(TINT_END);
    show("%s: %s\n", stop->tool, call);
    show("  %-12s%s\n", "", text_at(stop->reasons, 0) ?: "");
}

static void show_session(const Scan *self)
{
    const ScannedSession *session = &self->session;
    const GPtrArray *stopped = session->stopped;
    const char *cwd = session->cwd ?: "";
    const char *in_home = path_after_home(cwd, g_get_home_dir());
    g_autofree char *date = date_text(session->started_at);
    g_autofree char *task = text_brief(session->task ?: "", TASK_BYTES);
    show_tint(stopped->len ? TINT_BOLD : TINT_DIM);
    show("%.16s  %-11s  %s%s  %u call%s  \"%s\"", date, session->harness, in_home ? "~" : "",
         in_home ?: cwd, self->counts.calls, plural(self->counts.calls), task);
    show_tint(TINT_END);
    show("\n");

    EACH (const StoredDecision, stop, stopped)
        show_stop(stop);
    guint unlisted = self->counts.asked + self->counts.blocked - stopped->len;
    if (unlisted)
        show("  and %u more\n", unlisted);
    EACH (const StoredFinding, finding, session->findings)
        show("  %-12s%s %s: %s\n", "finding", confidence_names[finding->confidence], finding->kind,
             finding->subject ?: finding->summary);
    if (stopped->len)
        show("  %-12s%s\n", "session", session->id);
}

static void show_session_as_json(const Scan *self)
{
    const ScannedSession *session = &self->session;
    g_autoptr(Json) object = json_object_new_object();
    json_put_text(object, "session", session->id);
    json_put_text(object, "harness", session->harness);
    json_put_text(object, "transcript", session->transcript);
    json_put(object, "started", json_object_get(session->started));
    if (session->cwd)
        json_put_text(object, "cwd", session->cwd);
    Json *stopped = json_put(object, "stopped", json_object_new_array());
    EACH (const StoredDecision, stop, session->stopped)
        json_push(stopped, json_object_get(stop->json));
    Json *findings = json_put(object, "findings", json_object_new_array());
    EACH (const StoredFinding, finding, session->findings)
        json_push(findings, json_object_get(finding->json));
    json_put_text(object, "task", session->task);
    json_put_int(object, "calls", self->counts.calls);
    json_put_int(object, "asked", self->counts.asked);
    json_put_int(object, "blocked", self->counts.blocked);
    show_json(object);
}

void scan_end_session(Scan *self)
{
    if (!self->recorder)
        return;

    recorder_flush(self->recorder, G_MAXINT64);
    const Session *session =
        correlator_session(recorder_correlator(self->recorder), self->session.id);
    self->session.task = g_strdup(session ? session_objective(session)->task : NULL);
    self->setup.before_output(self->setup.data);
    if (self->setup.json)
        show_session_as_json(self);
    else
        show_session(self);
    fflush(stdout);

    self->all.sessions++;
    self->all.calls += self->counts.calls;
    self->all.asked += self->counts.asked;
    self->all.blocked += self->counts.blocked;
    self->sessions_stopped += self->counts.asked + self->counts.blocked > 0;
    g_clear_pointer(&self->recorder, recorder_free);
    scanned_session_clear(&self->session);
}

void scan_sum_up(const Scan *self, guint skipped_records)
{
    const Counts *all = &self->all;
    self->setup.before_output(self->setup.data);
    if (self->sessions_stopped)
        log_message(
            "%u session%s, %u call%s: it would have asked about %u and blocked %u, in %u session%s",
            all->sessions, plural(all->sessions), all->calls, plural(all->calls), all->asked,
            all->blocked, self->sessions_stopped, plural(self->sessions_stopped));
    else
        log_message("%u session%s, %u call%s: it would have stopped none", all->sessions,
                    plural(all->sessions), all->calls, plural(all->calls));
    if (skipped_records)
        log_message("skipped %u record%s of an unknown type, damaged or too long", skipped_records,
                    plural(skipped_records));
}

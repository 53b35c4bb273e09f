#include "userspace/report/scan.h"

#include <stdio.h>

#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "userspace/record/recorder.h"
#include "userspace/report/terminal.h"
#include "userspace/store/records/decision.h"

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

struct Scan {
    ScanSetup setup;
    Lexicon *lexicon;
    Counts all;
    guint sessions_stopped;

    /* The session at hand, if there is one. */
    Recorder *recorder;
    Json *session;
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
    json_object_put(self->session);
    lexicon_free(self->lexicon);
    g_free(self);
}

static void begin_session(Scan *self, const char *harness, const char *path, Json *line)
{
    g_autofree char *agent = g_strconcat(harness, ":", g_get_user_name(), NULL);
    RunInfo run = {.agent = agent,
                   .remembered_bytes = REMEMBERED_BYTES,
                   .snapshot = {self->setup.uid, g_get_user_name(), g_get_home_dir()}};
    self->recorder = recorder_new(&(RecorderSetup){self->lexicon, self->setup.policy}, &run, NULL);
    self->counts = (Counts){1};

    g_autofree char *valid_path = g_utf8_make_valid(path, -1);
    self->session = json_object_new_object();
    json_put_copy(self->session, "session", line, "session");
    json_put_text(self->session, "harness", harness);
    json_put_text(self->session, "transcript", valid_path);
    json_put_copy(self->session, "started", line, "ts");
    json_put_copy(self->session, "cwd", line, "cwd");
    json_put(self->session, "stopped", json_object_new_array());
}

void scan_take_line(Scan *self, const char *harness, const char *path, Json *line)
{
    if (!streq(field_text(line, "session"), field_text(self->session, "session"))) {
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
    Json *stopped = field(self->session, "stopped");
    if (kind != DECISION_ALLOW && items_count(stopped) < STOPS_LISTED_MAX)
        json_put_copy(json_push(stopped, line_decision_describe(&answer.decision)), "ts", line,
                      "ts");
}

static void show_stop(Json *object)
{
    g_autoptr(StoredDecision) stop = stored_decision_new(object);
    bool blocked = stop->kind == DECISION_BLOCK;
    g_autofree char *call = text_brief(stop->summary ?: "", CALL_BYTES);
    show_tint(blocked ? TINT_RED : TINT_YELLOW);
    show("  %-12s", blocked ? "would block" : "would ask");
    show_tint(TINT_END);
    show("%s: %s\n", stop->tool, call);
    show("  %-12s%s\n", "", text_at(stop->reasons, 0) ?: "");
}

static void show_session(const Scan *self)
{
    Json *session = self->session;
    Json *stopped = field(session, "stopped");
    const char *cwd = field_text(session, "cwd") ?: "";
    const char *in_home = path_after_home(cwd, g_get_home_dir());
    g_autofree char *date = date_text(field_time(session, "started"));
    g_autofree char *task = text_brief(field_text(session, "task") ?: "", TASK_BYTES);
    show_tint(items_count(stopped) ? TINT_BOLD : TINT_DIM);
    show("%.16s  %-11s  %s%s  %u call%s  \"%s\"", date, field_text(session, "harness"),
         in_home ? "~" : "", in_home ?: cwd, self->counts.calls, plural(self->counts.calls), task);
    show_tint(TINT_END);
    show("\n");

    for (gsize i = 0; i < items_count(stopped); i++)
        show_stop(item_at(stopped, i));
    guint unlisted = self->counts.asked + self->counts.blocked - items_count(stopped);
    if (unlisted)
        show("  and %u more\n", unlisted);
    if (items_count(stopped))
        show("  %-12s%s\n", "session", field_text(session, "session"));
}

void scan_end_session(Scan *self)
{
    if (!self->recorder)
        return;

    const Session *session = correlator_session(recorder_correlator(self->recorder),
                                                field_text(self->session, "session"));
    json_put_text(self->session, "task", session ? session_objective(session)->task : NULL);
    json_put_int(self->session, "calls", self->counts.calls);
    json_put_int(self->session, "asked", self->counts.asked);
    json_put_int(self->session, "blocked", self->counts.blocked);
    self->setup.before_output(self->setup.data);
    if (self->setup.json)
        show_json(self->session);
    else
        show_session(self);
    fflush(stdout);

    self->all.sessions++;
    self->all.calls += self->counts.calls;
    self->all.asked += self->counts.asked;
    self->all.blocked += self->counts.blocked;
    self->sessions_stopped += self->counts.asked + self->counts.blocked > 0;
    g_clear_pointer(&self->recorder, recorder_free);
    g_clear_pointer(&self->session, json_object_put);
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

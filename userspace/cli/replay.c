#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/harness/log_reader.h"
#include "userspace/model/model.h"
#include "userspace/record/stream.h"
#include "userspace/report/event_text.h"
#include "userspace/report/report.h"

#define COMMIT_BYTES ((gsize)1 << 20)
#define AGENTS_NAMED 8

static struct {
    char *agent, *session;
    gboolean untrusted_prompt;
} options;

/* Freeing thousands of sessions one by one would take a tenth as long as deciding them. */
static Recorder *volatile kept_until_exit;

typedef struct {
    const Call *call;
    Lexicon *lexicon;
    Store *store;
    Recorder *recorder;
    guint problems;
    guint decisions, stopped, stopped_by_rules;
    GPtrArray *unlearnt; /* agents that have no baseline */
} Replay;

static void print_decision(Replay *self, Answer answer)
{
    g_autoptr(Json) decision = answer.decision;
    const Session *session = answer.session;
    if (!decision)
        return;
    self->decisions++;
    self->stopped += !streq(field_text(decision, "decision"), "ALLOW");
    self->stopped_by_rules += answer.action && answer.action->decision.rules_alone != RULING_ALLOW;
    if (answer.action && !anomaly_can_use(session->context->policy, session_baseline(session)))
        list_add_once(self->unlearnt, session->agent, AGENTS_NAMED);
    g_autofree char *id = self->call->json ? NULL : short_id(session->id);
    if (id)
        decision_show(decision, id);
    else
        show_json(decision);
}

static void print_finding(void *data, const Session *session, Json *finding)
{
    const Replay *self = data;
    if (field(finding, "merged_into"))
        return;
    json_put_text(finding, "event", "finding");
    if (self->call->json)
        show_json(finding);
    else
        finding_show(finding);
}

static void replay_line(Replay *self, Json *line)
{
    const Correlator *correlator = recorder_correlator(self->recorder);
    recorder_redact(self->recorder, line);
    g_autoptr(Question) question =
        question_about(correlator_context(correlator),
                       correlator_session(correlator, field_text(line, "session")), line);
    if (question) {
        question_ask(question);
        question_stamp(question, line);
    }
    print_decision(self, recorder_take_line(self->recorder, line));
}

static bool replay_file(Replay *self, const char *path, GError **error)
{
    g_autoptr(LogReader) reader = log_reader_open(path, error);
    for (Json *next; reader && (next = log_reader_next(reader)); json_object_put(next)) {
        replay_line(self, next);
        if (self->store && store_backlog(self->store) > COMMIT_BYTES &&
            !store_commit(self->store, error)) {
            json_object_put(next);
            return false;
        }
    }
    self->problems += reader ? log_reader_problems(reader) : 0;
    return reader != NULL;
}

static void replay_files(Replay *self, GError **error)
{
    const Call *call = self->call;
    g_autoptr(Policy) policy = call_policy(call, error);
    g_autoptr(Store) store = self->store =
        policy && call->store ? call_store(call, true, error) : NULL;
    g_autoptr(Json) description = log_event_new(LOG_RUN, g_get_real_time());
    json_put_int(description, "uid", getuid());
    json_put_text(description, "agent", options.agent);
    json_put_flag(description, "untrusted_prompt", options.untrusted_prompt);
    RecorderSetup setup = {self->lexicon, policy, store, store};
    Recorder *recorder = self->recorder = kept_until_exit =
        *error ? NULL : recorder_new(&setup, description, error);
    if (!recorder)
        return;
    for (int i = 0; i < call->count && replay_file(self, call->words[i], error);)
        i++;
    if (self->problems)
        recorder_note_gap(recorder, g_get_real_time(), "log",
                          "some lines of the log could not be read");
    recorder_finish(recorder, g_get_real_time());
    if (store)
        store_commit(store, *error ? NULL : error);
}

static void replay_stored(Replay *self, GError **error)
{
    g_autoptr(Store) store = call_store(self->call, false, error);
    g_autoptr(Selection) selection = store ? selection_find(store, options.session, error) : NULL;
    gint64 run =
        selection
            ? field_int(item_at(selection->sessions, items_count(selection->sessions) - 1), "run")
            : 0;
    g_autoptr(Stream) stream = run ? stream_load(store, run, "log fact loss kernel", error) : NULL;
    if (!stream)
        return;
    g_autoptr(Policy) policy =
        self->call->policy ? call_policy(self->call, error) : stream_policy(stream, error);
    if (!policy)
        return;
    RecorderSetup setup = {self->lexicon, policy, .finding = print_finding, .data = self};
    g_autoptr(Recorder) recorder = recorder_new(&setup, stream->run, error);
    for (guint i = 0; i < stream->items->len; i++)
        print_decision(self, stream_feed(&g_array_index(stream->items, StreamItem, i), recorder));
    recorder_finish(recorder, 0);
}

static int run(const Call *call, GError **error)
{
    if (!options.session == !call->count) {
        fail(error, "name either log files or a --session; see `sidelight replay --help`");
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Lexicon) lexicon = lexicon_new();
    g_autoptr(GPtrArray) unlearnt = g_ptr_array_new_with_free_func(g_free);
    Replay replay = {call, lexicon, .unlearnt = unlearnt};
    (options.session ? replay_stored : replay_files)(&replay, error);
    if (!*error && !call->json) {
        log_message("%u decision%s, %u flagged; per-action rules alone would have flagged %u",
                    replay.decisions, plural(replay.decisions), replay.stopped,
                    replay.stopped_by_rules);
        EACH (const char, agent, unlearnt)
            log_message(
                "agent %s has no baseline yet, so anomaly was not scored; see `sidelight baseline "
                "--help`",
                agent);
    }
    return replay.problems ? EXIT_BAD_INPUT : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("agent", &options.agent, "NAME", "Select this profile, baseline and memory"),
    FLAG_OPTION("untrusted-prompt", &options.untrusted_prompt,
                "Take the objective from the policy alone"),
    TEXT_OPTION("session", &options.session, "ID",
                "Replay that session's stored run, and print its findings too"),
    {0},
};

const Command command_replay = {
    "replay",
    "FILE...",
    "Run session logs through the gate.\n"
    "Needs no root. With --store it keeps them there and uses that store's baselines. - is stdin.",
    "sidelight replay --json session.jsonl",
    TAKES_STORE | TAKES_POLICY | TAKES_JSON,
    0,
    -1,
    entries,
    run,
};

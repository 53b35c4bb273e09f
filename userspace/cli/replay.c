#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/harness/log_reader.h"
#include "userspace/model/http.h"
#include "userspace/model/model.h"
#include "userspace/probe/file_broker.h"
#include "userspace/record/stream.h"
#include "userspace/report/event_text.h"
#include "userspace/report/report.h"
#include "userspace/search/terms.h"

#define AGENTS_NAMED 8

static struct {
    char *agent, *session;
    gboolean untrusted_prompt;
} options;

/*
 * The recorder is never freed, because freeing thousands of sessions would add a tenth to the run's
 * time. This pointer keeps leak checkers from reporting it.
 */
static Recorder *volatile kept_until_exit;

typedef struct {
    const Call *call;
    Lexicon *lexicon;
    Store *store;
    Recorder *recorder;
    guint problems;
    guint decisions, stopped, stopped_by_rules;
    GPtrArray *unlearnt; /* agents that have no baseline */
    GString *line;       /* a buffer for each decision in turn */
} Replay;

static void print_decision(Replay *self, const Answer *answer)
{
    if (!answer->decided)
        return;

    const Session *session = answer->session;
    self->decisions++;
    self->stopped += answer->decision.kind != DECISION_ALLOW;
    if (answer->action) {
        self->stopped_by_rules += answer->action->decision.rules_alone != DECISION_ALLOW;
        if (!baseline_is_usable(session_context(session)->policy, session_baseline(session)))
            list_add_once(self->unlearnt, session_agent(session), AGENTS_NAMED);
    }

    if (self->call->json) {
        line_decision_write(&answer->decision, g_string_truncate(self->line, 0));
        g_autofree char *visible = json_text_visible(self->line->str);
        puts(visible);
        return;
    }
    g_autoptr(Json) decision = line_decision_describe(&answer->decision);
    g_autofree char *id = short_id(session_id(session));
    g_autoptr(StoredDecision) stored = stored_decision_new(decision);
    decision_show(stored, id);
}

static void print_finding(void *data, const FindingUpdate *update)
{
    const Replay *self = data;
    g_autoptr(StoredFinding) finding = stored_finding_new(update->description);
    if (finding->merged_into)
        return;
    json_put_text(finding->json, "event", "finding");
    if (self->call->json)
        show_json(finding->json);
    else
        finding_show(finding, NULL);
}

static void ask_model(const Policy *policy, const Question *question, Json *line)
{
    g_autoptr(GError) failure = NULL;
    const char *key_file = policy->model.key_file;
    g_autoptr(GString) key = *key_file ? file_broker_read(key_file, &failure) : NULL;
    g_autoptr(GString) response = NULL;
    if (!failure)
        response = model_post(policy, key ? key->str : NULL, question_body(question), &failure);
    question_stamp(question, response, failure, line);
}

static void replay_line(Replay *self, Json *line)
{
    const Correlator *correlator = recorder_correlator(self->recorder);
    const Context *context = correlator_context(correlator);
    recorder_redact(self->recorder, line);
    g_autoptr(Question) question =
        question_about(context, correlator_session(correlator, field_text(line, "session")), line);
    if (question)
        ask_model(context->policy, question, line);

    g_auto(Answer) answer = recorder_take_line(self->recorder, line);
    print_decision(self, &answer);
}

static bool replay_file(Replay *self, const char *path, GError **error)
{
    g_autoptr(LogReader) reader = log_reader_open(path, error);
    if (!reader)
        return false;

    for (Json *line; (line = log_reader_next(reader));) {
        replay_line(self, line);
        json_object_put(line);
        if (self->store && !store_commit_if_large(self->store, error))
            return false;
    }
    self->problems += log_reader_problems(reader);
    return true;
}

static void replay_files(Replay *self, GError **error)
{
    const Call *call = self->call;
    g_autoptr(Policy) policy = call_policy(call, error);
    g_autoptr(Store) store = policy && call->store ? call_store(call, true, error) : NULL;
    if (*error)
        return;

    RunInfo run = {.started = g_get_real_time(),
                   .agent = options.agent,
                   .untrusted_prompt = options.untrusted_prompt,
                   .snapshot.uid = call->uid};
    self->store = store;
    self->recorder =
        recorder_new(&(RecorderSetup){self->lexicon, policy, store, store}, &run, error);
    kept_until_exit = self->recorder;
    if (!self->recorder)
        return;

    for (int i = 0; i < call->count && !*error; i++)
        replay_file(self, call->words[i], error);
    if (self->problems)
        recorder_note_gap(self->recorder, g_get_real_time(), GAP_OF_UNREADABLE_LINES);
    recorder_finish(self->recorder, g_get_real_time());
    if (store && store_commit(store, *error ? NULL : error))
        terms_index(store, false, G_MAXINT64, NULL);
}

/* The run of the session, or the latest of its runs. */
static Stream *load_session(Store *store, GError **error)
{
    g_autoptr(Selection) selection = selection_find(store, options.session, error);
    if (!selection)
        return NULL;
    const StoredSession *latest = selection->sessions->pdata[selection->sessions->len - 1];
    return stream_open(store, latest->run, error);
}

static void replay_item(const StreamItem *item, void *data)
{
    Replay *self = data;
    g_auto(Answer) answer = stream_ask(item, self->recorder);
    print_decision(self, &answer);
}

static void replay_stored(Replay *self, GError **error)
{
    g_autoptr(Store) store = call_store(self->call, false, error);
    g_autoptr(Stream) stream = store ? load_session(store, error) : NULL;
    if (!stream)
        return;
    g_autoptr(Policy) policy =
        self->call->policy ? call_policy(self->call, error) : stream_policy(stream, error);
    if (!policy)
        return;

    RecorderSetup setup = {self->lexicon, policy, .finding = print_finding, .data = self};
    g_autoptr(Recorder) recorder = recorder_new(&setup, &stream->run, error);
    self->recorder = recorder;
    if (stream_each(stream, STREAM_KINDS, 0, replay_item, self, error))
        recorder_finish(recorder, 0);
}

static bool prepare(Call *call, GError **error)
{
    if (!options.session == !call->count)
        return fail(error, "name either log files or a --session; see `sidelight replay --help`");
    if (options.session)
        return true;

    g_autoptr(Policy) policy = call_policy(call, error);
    if (!policy)
        return false;
    if (*policy->model.url)
        http_prepare_for_command();
    if (*policy->model.url && *policy->model.key_file)
        file_broker_allow((FileGrant){policy->model.key_file, FILE_READ});

    call->store_use = call->store ? STORE_WRITE : STORE_UNUSED;
    for (int i = 0; i < call->count; i++)
        log_reader_hold(call->words[i]);
    return true;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(Lexicon) lexicon = lexicon_new();
    g_autoptr(GPtrArray) unlearnt = g_ptr_array_new_with_free_func(g_free);
    Replay replay = {call, lexicon, .unlearnt = unlearnt, .line = line};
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
    prepare,
};

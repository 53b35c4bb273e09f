#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/harness/log_reader.h"
#include "userspace/report/event_text.h"
#include "userspace/store/recorder.h"

#define COMMIT_BYTES ((gsize)1 << 20)

static struct {
    char *agent;
    gboolean untrusted_prompt;
} options;

typedef struct {
    const Call *call;
    Store *store;
    Recorder *recorder;
    guint problems;
    guint decisions, stopped, stopped_by_rules;
    GPtrArray *unlearnt; /* agents that have no baseline */
} Replay;

static void print_decision(Replay *self, const Answer *answer)
{
    Json *decision = answer->decision;
    const Session *session = answer->session;
    self->decisions++;
    self->stopped += !same(field_text(decision, "decision"), "ALLOW");
    self->stopped_by_rules +=
        answer->action && answer->action->decision.rules_alone != RULING_ALLOW;
    if (answer->action && !anomaly_can_use(session->context->policy, session_baseline(session)))
        list_add_once(self->unlearnt, session->agent, 8);
    g_autofree char *id = self->call->json ? NULL : short_id(session->id);
    if (id)
        decision_show(decision, id);
    else
        show_json(decision);
}

static bool replay_file(Replay *self, const char *path, GError **error)
{
    g_autoptr(LogReader) reader = log_reader_open(path, error);
    for (Json *next; reader && (next = log_reader_next(reader));) {
        g_autoptr(Json) line = next;
        Answer answer = recorder_take_line(self->recorder, line);
        if (answer.decision)
            print_decision(self, &answer);
        json_object_put(answer.decision);
        if (self->store && store_backlog(self->store) > COMMIT_BYTES &&
            !store_commit(self->store, error))
            return false;
    }
    self->problems += reader ? log_reader_problems(reader) : 0;
    return reader != NULL;
}

static void conclude(const Replay *self)
{
    if (self->call->json)
        return;
    say("%u decision%s, %u flagged; per-action rules alone would have flagged %u", self->decisions,
        plural(self->decisions), self->stopped, self->stopped_by_rules);
    EACH (const char, agent, self->unlearnt)
        say("agent %s has no baseline yet, so anomaly was not scored; see `sidelight baseline "
            "--help`",
            agent);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Policy) policy = call_policy(call, error);
    g_autoptr(Store) store = policy && call->store ? call_store(call, true, error) : NULL;
    if (*error)
        return EXIT_BAD_INPUT;
    g_autoptr(Lexicon) lexicon = lexicon_new_random();
    g_autoptr(Json) description = log_event_new(LOG_RUN, g_get_real_time());
    put_int(description, "uid", getuid());
    put_text(description, "agent", options.agent);
    put_flag(description, "untrusted_prompt", options.untrusted_prompt);
    g_autoptr(Recorder) recorder =
        recorder_new(&(RecorderSetup){lexicon, policy, store, store}, description, error);
    if (!recorder)
        return EXIT_BAD_INPUT;

    g_autoptr(GPtrArray) unlearnt = g_ptr_array_new_with_free_func(g_free);
    Replay replay = {call, store, recorder, .unlearnt = unlearnt};
    for (int i = 0; i < call->count && replay_file(&replay, call->words[i], error);)
        i++;
    if (replay.problems)
        recorder_note_gap(recorder, g_get_real_time(), "log",
                          "some lines of the log could not be read");
    recorder_finish(recorder, g_get_real_time());
    if (store)
        store_commit(store, *error ? NULL : error);
    if (!*error)
        conclude(&replay);
    return replay.problems ? EXIT_BAD_INPUT : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("agent", &options.agent, "NAME", "Select this profile, baseline and memory"),
    FLAG_OPTION("untrusted-prompt", &options.untrusted_prompt,
                "Take the objective from the policy alone"),
    {0},
};

const Command command_replay = {
    "replay",
    "FILE...",
    "Run session logs through the gate.\n"
    "Needs no root. With --store it keeps them there and uses that store's baselines. - is stdin.",
    "sidelight replay --json session.jsonl",
    TAKES_STORE | TAKES_POLICY | TAKES_JSON,
    1,
    -1,
    entries,
    run,
};

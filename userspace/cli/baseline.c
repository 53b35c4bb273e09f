#include "userspace/cli/cli.h"
#include "userspace/harness/log_reader.h"
#include "userspace/record/stream.h"
#include "userspace/report/report.h"

#define FAMILY "baseline"
#define VALUES_SHOWN 8

static const char *const verbs[] = {"learn", "show", "reset", NULL};

static struct {
    char *agent;
} options;

/* The operands of `learn` that are files. The others are ids of stored sessions. */
static GPtrArray *log_paths;

typedef struct {
    Store *store;
    Lexicon *lexicon;
    Policy *policy;
    Json *baselines;    /* by agent, as stored */
    GHashTable *learnt; /* agent → Baseline of what is new */
    guint taken, known, flagged, problems;
    Recorder *replay;
    gint64 replayed_run;
} Learning;

/* Logs reuse ids such as "s1", so the time of the first action is part of the name. */
static char *session_name(const char *id, Micros first_action)
{
    return g_strdup_printf("%s %" G_GINT64_FORMAT, id, first_action);
}

static void learn_session(Learning *self, const Session *session)
{
    Json *stored = json_ensure_object(self->baselines, session_agent(session));
    Json *sessions = json_ensure_object(stored, "sessions");
    const Action *first = session_actions(session)->pdata[0];
    g_autofree char *name = session_name(session_id(session), first->opened);
    if (field(sessions, name)) {
        self->known++;
        return;
    }
    json_put_int(sessions, name, session_actions(session)->len);
    Baseline *sum = g_hash_table_lookup(self->learnt, session_agent(session));
    if (!sum)
        g_hash_table_insert(self->learnt, g_strdup(session_agent(session)), sum = baseline_new());
    g_autoptr(Json) observed = baseline_describe(session_activity(session)->observed);
    baseline_add(sum, observed);
    self->taken++;
}

static void consider(Learning *self, const Correlator *correlator, const Session *session)
{
    if (!session || session_actions(session)->len == 0 ||
        (options.agent && !streq(session_agent(session), options.agent)))
        return;
    if (correlator_has_concerns(correlator, session))
        self->flagged++;
    else
        learn_session(self, session);
}

static bool learn_file(Learning *self, const char *path, GError **error)
{
    g_autoptr(LogReader) reader = log_reader_open(path, error);
    RunInfo run = {.agent = options.agent};
    g_autoptr(Recorder) recorder =
        recorder_new(&(RecorderSetup){self->lexicon, self->policy, .learning = true}, &run, NULL);
    for (Json *line; reader && (line = log_reader_next(reader)); json_object_put(line)) {
        recorder_redact(recorder, line);
        recorder_feed_line(recorder, line);
    }
    const Correlator *correlator = recorder_correlator(recorder);
    EACH (const Session, session, correlator_sessions(correlator))
        consider(self, correlator, session);
    self->problems += reader ? log_reader_problems(reader) : 0;
    return reader != NULL;
}

static bool note_first_action(const Entry *entry, const StoredSession *session, void *time)
{
    g_autoptr(Json) decision = entry_object(entry);
    if (!field(decision, "tool"))
        return true;
    *(Micros *)time = entry->time;
    return false;
}

/*
 * Whether the session is already in the baseline, found without replaying it. An error of the store
 * is ignored here, since the replay will meet it too.
 */
static bool was_learnt(const Learning *self, const Selection *one, const StoredSession *session)
{
    Json *learnt = field(field(self->baselines, session->agent), "sessions");
    Micros first_action = 0;
    if (!learnt ||
        !selection_each(one, "allowed stopped", false, note_first_action, &first_action, NULL))
        return false;

    g_autofree char *name = session_name(session->id, first_action);
    return field(learnt, name) != NULL;
}

/* The sessions of one run follow each other, so only the last replay is kept. */
static const Correlator *replay_run(Learning *self, gint64 run, GError **error)
{
    if (run != self->replayed_run) {
        g_clear_pointer(&self->replay, recorder_free);
        g_autoptr(Stream) stream = stream_open(self->store, run, error);
        RecorderSetup setup = {self->lexicon, self->policy, .learning = true};
        self->replay = stream ? stream_replay(stream, &setup, error) : NULL;
        self->replayed_run = run;
    }
    return self->replay ? recorder_correlator(self->replay) : NULL;
}

static bool learn_stored_session(Learning *self, const StoredSession *stored, GError **error)
{
    if (stored->live || (options.agent && !streq(stored->agent, options.agent)))
        return true;

    g_autoptr(Selection) one = selection_of_session(self->store, stored);
    if (was_learnt(self, one, stored)) {
        self->known++;
        return true;
    }

    g_autoptr(Report) report = report_build(one, error);
    if (!report)
        return false;
    if (report_count_open(report, CONFIDENCE_MEDIUM)) {
        self->flagged++;
        return true;
    }

    const Correlator *correlator = replay_run(self, stored->run, error);
    if (!correlator)
        return false;
    consider(self, correlator, correlator_session(correlator, stored->id));
    return true;
}

static bool learn_stored(Learning *self, const char *id, GError **error)
{
    g_autoptr(Selection) selection = id ? selection_find(self->store, id, error)
                                        : selection_of_run(self->store, EVERY_RUN, error);
    for (gsize i = 0; selection && i < selection->sessions->len; i++)
        if (!learn_stored_session(self, selection->sessions->pdata[i], error))
            return false;
    return selection != NULL;
}

static int learn(const Call *call, Store *store, Json *baselines, GError **error)
{
    g_autoptr(Policy) policy = call_policy(call, error);
    g_autoptr(Lexicon) lexicon = lexicon_new();
    g_autoptr(GHashTable) learnt =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)baseline_free);
    Learning learning = {store, lexicon, policy, baselines, learnt};
    for (int i = 1; !*error && i < MAX(call->count, 2); i++) {
        const char *source = call->words[i];
        (source && list_has(log_paths, source) ? learn_file : learn_stored)(&learning, source,
                                                                            error);
    }
    g_clear_pointer(&learning.replay, recorder_free);
    json_object_object_foreach (baselines, agent, stored) {
        Baseline *sum = *error ? NULL : g_hash_table_lookup(learnt, agent);
        if (!sum)
            continue;
        baseline_add(sum, field(stored, "tallies"));
        json_put(stored, "tallies", baseline_describe(sum));
        if (store_put_state(store, FAMILY, agent, stored, error) &&
            !baseline_is_usable(policy, sum))
            log_message(
                "agent %s has fewer than %.0f actions so far, so its baseline is not used yet",
                agent, policy->anomaly.least_actions);
    }
    if (!*error)
        log_message(
            "learnt from %u session%s; left out %u with findings or flagged actions, and %u "
            "already learnt",
            learning.taken, plural(learning.taken), learning.flagged, learning.known);
    return learning.problems ? EXIT_BAD_INPUT : EXIT_DONE;
}

static void show_family(Json *tallies, const char *family, const char *label)
{
    g_autoptr(GString) line = g_string_new(NULL);
    guint count = 0;
    json_object_object_foreach (tallies, feature, numbers)
        if (g_str_has_prefix(feature, family) && ++count <= VALUES_SHOWN)
            g_string_append_printf(line, "%s%s (%s)", line->len ? ", " : "",
                                   feature + strlen(family),
                                   json_object_get_string(item_at(numbers, 0)));
    if (count > VALUES_SHOWN)
        g_string_append_printf(line, " and %u more", count - VALUES_SHOWN);
    show("  %-10s %s\n", label, count ? line->str : "none");
}

static void show_baseline(const char *agent, Json *stored, bool json)
{
    g_autoptr(Baseline) baseline = baseline_new();
    baseline_add(baseline, field(stored, "tallies"));
    Tally rate = baseline_tally(baseline, "rate");
    g_autoptr(Json) line = json_object_new_object();
    json_put_text(line, "agent", agent);
    json_put_int(line, "sessions", json_object_object_length(field(stored, "sessions")));
    json_put_int(line, "actions", (gint64)rate.count);
    json_put(line, "actions_per_minute", json_object_new_double(tally_mean(rate)));
    json_put_copy(line, "tallies", stored, "tallies");
    if (json) {
        show_json(line);
        return;
    }
    show("%s: %s sessions, %.0f actions, %.1f a minute\n", agent, field_text(line, "sessions"),
         rate.count, tally_mean(rate));
    const char *families[][2] = {{"type:", "mix"},           {"tool:", "tools"},
                                 {"host:", "hosts"},         {"folder:", "folders"},
                                 {"sequence:", "sequences"}, {"program:", "programs"},
                                 {"peer:", "peers"}};
    for (gsize i = 0; i < G_N_ELEMENTS(families); i++)
        show_family(field(stored, "tallies"), families[i][0], families[i][1]);
}

static bool prepare(Call *call, GError **error)
{
    const char *verb = call->words[0];
    if (!check_verb(verb, verbs, error))
        return false;
    if (!streq(verb, "show"))
        call->store_use = STORE_WRITE;

    log_paths = list_new();
    for (int i = 1; streq(verb, "learn") && i < call->count; i++) {
        const char *source = call->words[i];
        if (streq(source, "-") || strchr(source, '/') || g_file_test(source, G_FILE_TEST_EXISTS)) {
            g_ptr_array_add(log_paths, g_strdup(source));
            log_reader_hold(source);
        }
    }
    return true;
}

static int run(const Call *call, GError **error)
{
    const char *verb = call->words[0];

    const char *agent = options.agent || streq(verb, "learn") ? options.agent : call->words[1];
    g_autoptr(Store) store = call_store(call, !streq(verb, "show"), error);
    g_autoptr(Json) baselines = store ? store_state(store, FAMILY, agent, error) : NULL;
    if (!baselines)
        return EXIT_BAD_INPUT;
    if (streq(verb, "learn"))
        return learn(call, store, baselines, error);
    if (json_object_object_length(baselines) == 0)
        log_message(
            "there is no baseline yet%s%s, so anomaly is not scored; try `sidelight baseline "
            "learn`",
            agent ? " for " : "", agent ?: "");
    json_object_object_foreach (baselines, name, stored) {
        if (streq(verb, "show"))
            show_baseline(name, stored, call->json);
        else if (store_put_state(store, FAMILY, name, NULL, error))
            log_message("forgot the baseline of %s", name);
        else
            break;
    }
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("agent", &options.agent, "NAME",
                "Only this agent; in a log, every session is taken as its"),
    {0},
};

const Command command_baseline = {
    "baseline",
    "learn [FILE|SESSION...] | show | reset",
    "Learn, show or forget what agents usually do.\n"
    "It learns from logs or from stored sessions, all by default, and never from one with "
    "findings.",
    "sudo sidelight baseline learn",
    TAKES_STORE | TAKES_POLICY | TAKES_JSON,
    1,
    -1,
    entries,
    run,
    prepare,
};

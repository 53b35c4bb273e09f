#include <malloc.h>
#include <math.h>

#include "userspace/cli/cli.h"
#include "userspace/harness/log_reader.h"
#include "userspace/record/alignment.h"
#include "userspace/report/report.h"
#include "userspace/search/terms.h"

/*
 * The largest difference of clocks that is looked for. It covers a log that was written in the
 * wrong time zone.
 */
#define OFFSET_MAX (15 * 3600 * SECOND)
#define RUNS_TRIED 16

static struct {
    char *session;
    double tolerance, offset;
} options = {.tolerance = 1, .offset = NAN};

typedef struct {
    Store *store;
    Store *source; /* a second connection, which reads the recorded run while the first commits */
    Lexicon *lexicon;
    Policy *policy;
    GPtrArray *lines;
    Micros first, last, tolerance;
    Stream *stream; /* of the run that fits best */
    Alignment alignment;

    Recorder *recorder;
    guint lines_fed;
    GError *failure;                                   /* of a commit on the way */
    gint64 by_lineage, by_time, ambiguous, not_joined; /* counts of events */
} Import;

static guint read_log(Import *self, const char *path, GError **error)
{
    /* With a heap of its own, what the reader's thread takes could not be used for anything else.
     */
    mallopt(M_ARENA_MAX, 1);
    g_autoptr(LogReader) reader = log_reader_open(path, error);
    for (Json *line; reader && (line = log_reader_next(reader));) {
        g_ptr_array_add(self->lines, line);
        self->first = MIN(self->first, field_time(line, "ts"));
        self->last = MAX(self->last, field_time(line, "ts"));
    }
    if (reader && self->lines->len == 0)
        fail(error, "%s has no events", path);
    return reader ? log_reader_losses(reader) : 0;
}

/* How far apart the log and the session's run lie in time. */
static Micros apart(const Import *self, const StoredSession *session)
{
    Micros shift = isnan(options.offset) ? 0 : llround(options.offset * SECOND);
    Micros ended = session->has_ended ? session->ended : G_MAXINT64;
    return MAX(MAX(session->started - self->last - shift, self->first + shift - ended), 0);
}

static int nearest_first(const void *a, const void *b, void *import)
{
    Micros first = apart(import, *(const StoredSession *const *)a);
    Micros second = apart(import, *(const StoredSession *const *)b);
    return (first > second) - (first < second);
}

static bool try_run(Import *self, const StoredSession *session, GError **error)
{
    g_autoptr(Stream) stream = stream_open(self->source, session->run, error);
    if (!stream)
        return false;
    if (!stream->run.backend || stream->run.imported)
        return true;

    Context context = {self->lexicon, self->policy, .home = (char *)stream->run.snapshot.home};
    Alignment alignment;
    if (!alignment_find(self->lines, stream, &context, self->tolerance, &alignment, error))
        return false;

    /*
     * A run at a distant time needs a matching action, and more than one to displace a nearer run,
     * since a single match may be chance.
     */
    bool near = options.session || apart(self, session) <= self->tolerance;
    if (self->stream ? alignment.matched > MAX(self->alignment.matched, 1)
                     : near || alignment.matched) {
        g_clear_pointer(&self->stream, stream_free);
        self->stream = g_steal_pointer(&stream);
        self->alignment = alignment;
    }
    return true;
}

static bool choose_run(Import *self, GError **error)
{
    g_autoptr(Selection) selection = options.session
                                         ? selection_find(self->store, options.session, error)
                                         : selection_of_run(self->store, EVERY_RUN, error);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (gsize i = selection ? selection->sessions->len : 0; i-- > 0;) {
        StoredSession *session = selection->sessions->pdata[i];
        if (options.session || (session->number == 0 && apart(self, session) <= OFFSET_MAX))
            g_ptr_array_add(candidates, session);
    }
    g_ptr_array_sort_with_data(candidates, nearest_first, self);
    for (guint i = 0; i < MIN(candidates->len, RUNS_TRIED); i++)
        if (!try_run(self, candidates->pdata[i], error))
            return false;
    if (!isnan(options.offset))
        self->alignment = (Alignment){llround(options.offset * SECOND), 0};
    return selection && (self->stream || fail(error, "no recorded run has kernel events from the "
                                                     "time of that log; name one with --session"));
}

static void commit_if_large(Import *self)
{
    if (!self->failure)
        store_commit_if_large(self->store, &self->failure);
}

/*
 * A line is fed early by the tolerance, so that its action is open for every event it may have
 * caused.
 */
static void feed_lines_until(Import *self, Micros until)
{
    for (; self->lines_fed < self->lines->len; self->lines_fed++) {
        Json *line = self->lines->pdata[self->lines_fed];
        Micros time = MAX(field_time(line, "ts") + self->alignment.offset, 0);
        if (time - self->tolerance > until)
            return;

        json_put_time(line, "ts", time);
        recorder_redact(self->recorder, line);
        recorder_feed_line(self->recorder, line);
        g_clear_pointer(&self->lines->pdata[self->lines_fed], object_free);
        commit_if_large(self);
    }
}

static void merge_item(const StreamItem *item, void *data)
{
    Import *self = data;
    feed_lines_until(self, item->time);
    stream_feed(item, self->recorder);
    commit_if_large(self);
}

static bool merge(Import *self, GError **error)
{
    bool whole = stream_each(self->stream, "fact loss kernel", 0, merge_item, self, error);
    if (whole)
        feed_lines_until(self, G_MAXINT64);
    if (!self->failure)
        return whole;
    g_propagate_error(whole ? error : NULL, self->failure);
    return false;
}

static void count_join(void *data, const KernelEvent *event, const Join *join)
{
    Import *self = data;
    if (join->ambiguous)
        self->ambiguous++;
    else if (join->kind == JOIN_LINEAGE)
        self->by_lineage++;
    else if (join->kind == JOIN_TIME)
        self->by_time++;
    else
        self->not_joined++;
}

static void show_as_json(const Import *self, const Report *report)
{
    g_autoptr(Json) object = report_to_json(report);
    Json *outcome = json_put(object, "import", json_object_new_object());
    json_put(outcome, "offset_seconds",
             json_object_new_double((double)self->alignment.offset / SECOND));
    json_put(outcome, "tolerance_seconds", json_object_new_double(options.tolerance));
    json_put_int(outcome, "matched_actions", self->alignment.matched);
    Json *joins = json_put(outcome, "joins", json_object_new_object());
    json_put_int(joins, "lineage", self->by_lineage);
    json_put_int(joins, "time", self->by_time);
    json_put_int(joins, "ambiguous", self->ambiguous);
    json_put_int(joins, "none", self->not_joined);
    show_json(object);
}

static void show_outcome(const Import *self, const Call *call, gint64 run, GError **error)
{
    g_autoptr(Selection) selection = selection_of_run(self->store, run, error);
    g_autoptr(Report) report = selection ? report_build(selection, error) : NULL;
    if (!report)
        return;
    double offset = (double)self->alignment.offset / SECOND;

    if (self->alignment.matched)
        log_message("the clock offset is about %+.3f s, by %u action%s", offset,
                    self->alignment.matched, plural(self->alignment.matched));
    else if (isnan(options.offset))
        log_message("no action could be found among the events, so the clocks are taken to agree");
    log_message("events joined: %" G_GINT64_FORMAT " by lineage, %" G_GINT64_FORMAT
                " by time, %" G_GINT64_FORMAT " ambiguous, %" G_GINT64_FORMAT " not at all",
                self->by_lineage, self->by_time, self->ambiguous, self->not_joined);
    if (call->json)
        show_as_json(self, report);
    else
        report_show(report, false);
}

static bool prepare(Call *call, GError **error)
{
    if (!(options.tolerance >= 0 && options.tolerance <= 3600) || fabs(options.offset) > 1e9)
        return fail(error,
                    "--tolerance must be from 0 to 3600 seconds, and --offset a number of seconds");

    g_autoptr(Policy) policy = call_policy(call, error);
    call->store_use = STORE_WRITE_AND_READ;
    log_reader_hold(call->words[0]);
    return policy != NULL;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Policy) policy = call_policy(call, error);
    g_autoptr(Store) store = policy ? call_store(call, true, error) : NULL;
    g_autoptr(Store) source = store ? call_store(call, false, error) : NULL;
    g_autoptr(Lexicon) lexicon = lexicon_new();
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(object_free);

    Import import = {store, source,     lexicon, policy,
                     lines, G_MAXINT64, 0,       llround(options.tolerance * SECOND)};
    guint problems = source ? read_log(&import, call->words[0], error) : 0;
    bool chosen = !*error && choose_run(&import, error);
    g_autoptr(Stream) stream = import.stream;
    if (!chosen)
        return EXIT_BAD_INPUT;

    RunInfo joined = stream->run;
    joined.id = NULL;
    joined.imported = true;
    joined.tolerance = import.tolerance;
    RecorderSetup setup = {lexicon, policy, store, store, .data = &import, .joined = count_join};
    g_autoptr(Recorder) recorder = recorder_new(&setup, &joined, error);
    import.recorder = recorder;
    if (!recorder || !merge(&import, error))
        return EXIT_BAD_INPUT;
    Micros end = import.last + import.alignment.offset;
    if (problems)
        recorder_note_gap(recorder, end, GAP_OF_UNREADABLE_LINES);
    recorder_finish(recorder, end);
    if (!store_commit(store, error))
        return EXIT_BAD_INPUT;

    /* The recorder goes first, so that the index and the report can reuse its memory. */
    gint64 imported = recorder_run(recorder);
    g_clear_pointer(&recorder, recorder_free);
    terms_index(store, false, G_MAXINT64, NULL);
    show_outcome(&import, call, imported, error);
    return problems ? EXIT_BAD_INPUT : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("session", &options.session, "ID",
                "Join it to that session's events, not to those that fit best"),
    {"tolerance", 0, 0, G_OPTION_ARG_DOUBLE, &options.tolerance,
     "How far the log's times may be off (1)", "SECONDS"},
    {"offset", 0, 0, G_OPTION_ARG_DOUBLE, &options.offset,
     "Add this to the log's times, and estimate nothing", "SECONDS"},
    {0},
};

const Command command_import = {
    "import",
    "FILE",
    "Join a harness's own log to recorded kernel events by time.\n"
    "The result is stored as a new run, and its report is shown.",
    "sudo sidelight import agent-log.jsonl --tolerance 2",
    TAKES_STORE | TAKES_POLICY | TAKES_JSON,
    1,
    1,
    entries,
    run,
    prepare,
};

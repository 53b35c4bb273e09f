#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/harness/harnesses.h"
#include "userspace/harness/transcript_reader.h"
#include "userspace/report/scan.h"

#define DAY (SECOND * 24 * 3600)
#define PROGRESS_ON_TERMINAL (SECOND / 10)
#define PROGRESS_IN_LOG (5 * SECOND)

static struct {
    int days;
} options = {30};

typedef struct {
    const Harness *harness;
    char *path;
    Micros changed;
    guint64 bytes;
} Transcript;

/* What is to be read. Each transcript is opened before privilege is dropped. */
static struct {
    GArray *transcripts;
    Micros since;
} plan;

typedef struct {
    bool on_terminal, is_shown;
    guint64 done, total; /* bytes */
    Micros due;
} Progress;

static void transcript_clear(void *data)
{
    g_free(((Transcript *)data)->path);
}

static void add_transcript(GArray *transcripts, const Harness *harness, const char *path,
                           Micros since)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;

    /* A database is always read, since its recent changes may be in its log and not in the file. */
    Transcript transcript = {harness, NULL, status.st_mtime * SECOND, status.st_size};
    if (transcript.changed < since && !harness->transcripts->query)
        return;
    transcript.path = g_strdup(path);

    g_array_append_val(transcripts, transcript);
}

static int oldest_first(const void *one, const void *other)
{
    const Transcript *first = one;
    const Transcript *second = other;
    return (first->changed > second->changed) - (first->changed < second->changed);
}

static void find_in_home(GArray *transcripts, Micros since)
{
    for (const Harness *const *harness = harnesses; *harness; harness++) {
        if (!(*harness)->transcripts)
            continue;
        g_autoptr(GPtrArray) paths = transcript_paths((*harness)->transcripts);
        EACH (const char, path, paths)
            add_transcript(transcripts, *harness, path, since);
    }
    g_array_sort(transcripts, oldest_first);
}

static bool find_named(GArray *transcripts, char **paths, GError **error)
{
    for (; *paths; paths++) {
        if (access(*paths, R_OK) < 0)
            return fail(error, "can't read %s: %s", *paths, g_strerror(errno));
        Transcript transcript = {.path = g_strdup(*paths)};
        struct stat status;
        if (stat(*paths, &status) == 0)
            transcript.bytes = status.st_size;

        g_array_append_val(transcripts, transcript);
    }
    return true;
}

/* This parses the start of each named file, so it waits until privilege has been dropped. */
static bool recognise_harnesses(GArray *transcripts, GError **error)
{
    for (guint i = 0; i < transcripts->len; i++) {
        Transcript *transcript = &g_array_index(transcripts, Transcript, i);
        transcript->harness = transcript->harness ?: transcript_harness_of(transcript->path);
        if (!transcript->harness)
            return fail(error,
                        "%s is no transcript of a harness that Sidelight knows; for a session log, "
                        "use `sidelight replay`",
                        transcript->path);
    }
    return true;
}

static void progress_hide(Progress *self)
{
    if (self->is_shown)
        fputs("\r\033[K", stderr);
    self->is_shown = false;
}

static void progress_show(Progress *self, guint64 more)
{
    Micros now = g_get_monotonic_time();
    if (now < self->due)
        return;
    self->due = now + (self->on_terminal ? PROGRESS_ON_TERMINAL : PROGRESS_IN_LOG);

    guint percent = (guint)(MIN(self->done + more, self->total) * 100 / MAX(self->total, 1));
    if (self->on_terminal)
        fprintf(stderr, "\rsidelight: %u%% read", percent);
    else
        log_message("%u%% read", percent);
    self->is_shown = self->on_terminal;
}

static void before_output(void *progress)
{
    progress_hide(progress);
}

/* Returns how many records were skipped. */
static guint scan_transcript(Scan *scan, const Transcript *transcript, Micros since,
                             Progress *progress, GError **error)
{
    g_autoptr(TranscriptReader) reader =
        transcript_reader_open(transcript->harness->transcripts, transcript->path, since, error);
    if (!reader)
        return 0;

    for (Json *line; (line = transcript_reader_next(reader)); json_object_put(line)) {
        scan_take_line(scan, transcript->harness->name, transcript->path, line);
        progress_show(progress, transcript_reader_bytes(reader));
    }
    scan_end_session(scan);
    return transcript_reader_skipped(reader);
}

static int scan_all(const Call *call, Policy *policy, const GArray *transcripts, Micros since)
{
    Progress progress = {isatty(STDERR_FILENO)};
    progress.due =
        g_get_monotonic_time() + (progress.on_terminal ? PROGRESS_ON_TERMINAL : PROGRESS_IN_LOG);
    for (guint i = 0; i < transcripts->len; i++)
        progress.total += g_array_index(transcripts, Transcript, i).bytes;
    g_autofree char *size = g_format_size(progress.total);
    log_message("reading %u transcript%s (%s); nothing is changed or sent", transcripts->len,
                plural(transcripts->len), size);

    g_autoptr(Scan) scan =
        scan_new(&(ScanSetup){policy, call->json, before_output, &progress, call->uid});
    guint skipped = 0;
    int status = EXIT_DONE;
    for (guint i = 0; i < transcripts->len; i++) {
        const Transcript *transcript = &g_array_index(transcripts, Transcript, i);
        g_autoptr(GError) failure = NULL;
        skipped += scan_transcript(scan, transcript, since, &progress, &failure);
        progress.done += transcript->bytes;
        if (!failure)
            continue;
        progress_hide(&progress);
        log_message("%s", failure->message);
        status = EXIT_BAD_INPUT;
    }

    scan_sum_up(scan, skipped);
    return status;
}

static bool prepare(Call *call, GError **error)
{
    if (options.days < 1 || options.days > 36500)
        return fail(error, "--days is %d, expected a number from 1 to 36500", options.days);

    plan.transcripts = g_array_new(FALSE, FALSE, sizeof(Transcript));
    g_array_set_clear_func(plan.transcripts, transcript_clear);
    plan.since = call->count ? 0 : g_get_real_time() - options.days * DAY;
    if (call->count == 0)
        find_in_home(plan.transcripts, plan.since);
    else if (!find_named(plan.transcripts, call->words, error))
        return false;

    for (guint i = 0; i < plan.transcripts->len; i++)
        transcript_hold(g_array_index(plan.transcripts, Transcript, i).path);
    return true;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(GArray) transcripts = g_steal_pointer(&plan.transcripts);
    g_autoptr(Policy) policy = call_policy(call, error);
    if (!policy || !recognise_harnesses(transcripts, error))
        return EXIT_BAD_INPUT;
    if (transcripts->len > 0)
        return scan_all(call, policy, transcripts, plan.since);

    log_message("no harness has kept a transcript in %s in the last %d day%s%s", g_get_home_dir(),
                options.days, plural(options.days),
                g_getenv("SUDO_USER") ? "; try it without sudo" : "");
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    NUMBER_OPTION("days", &options.days, "N", "Go back this far (30)"),
    {0},
};

const Command command_scan = {
    "scan",
    "[TRANSCRIPT...]",
    "Show what Sidelight would have stopped in your past sessions.\n"
    "It reads the transcripts that your harnesses keep, and needs no root and no set-up.",
    "sidelight scan",
    TAKES_POLICY | TAKES_JSON,
    0,
    -1,
    entries,
    run,
    prepare,
};

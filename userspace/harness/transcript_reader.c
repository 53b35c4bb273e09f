#include "userspace/harness/transcript_reader.h"

#include <sqlite3.h>
#include <unistd.h>

#include "correlator/base/json_limit.h"
#include "userspace/harness/harnesses.h"
#include "userspace/harness/line_file.h"
#include "userspace/harness/lines.h"
#include "userspace/probe/file_broker.h"
#include "userspace/probe/user_files.h"

#define DATABASE_MARK "SQLite format 3"
#define RECORDS_TO_RECOGNISE 16
#define FILES_MAX 1000000
#define BUSY_MILLISECONDS 2000

/* One file of a transcript. Its lines wait in `state` until no other file has an earlier one. */
typedef struct {
    char *path;
    LineFile file;
    sqlite3_stmt *rows; /* used instead of `file` for a database */
    TranscriptState state;
    guint taken; /* how many of the state's lines have been returned */
    bool at_end;
} TranscriptFile;

struct TranscriptReader {
    const TranscriptFormat *format;
    GPtrArray
        *files; /* TranscriptFile: the session's own, and then those of subagents that have begun */
    GPtrArray *waiting; /* Subagent: those not yet open, the earliest last */
    guint skipped;
    guint over_limit; /* of those */
    guint64 database_bytes;
};

/* What transcript_hold() has found out while it was root. */
typedef struct {
    sqlite3 *database; /* NULL unless the file is one, and once a reader has taken it */
    bool is_database;
    GPtrArray *subagents; /* the paths of their transcripts */
} HeldTranscript;

static GHashTable *held_transcripts; /* by path */

static HeldTranscript *find_held(const char *path)
{
    return held_transcripts ? g_hash_table_lookup(held_transcripts, path) : NULL;
}

static void transcript_file_free(void *data)
{
    TranscriptFile *self = data;
    sqlite3 *database = sqlite3_db_handle(self->rows);
    sqlite3_finalize(self->rows);
    sqlite3_close(database);
    line_file_clear(&self->file);
    transcript_state_clear(&self->state);
    g_free(self->path);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TranscriptFile, transcript_file_free)

static bool open_database(TranscriptFile *self, const char *query, Micros since, GError **error)
{
    HeldTranscript *held = find_held(self->path);
    sqlite3 *database = held ? g_steal_pointer(&held->database) : NULL;
    if ((!database &&
         sqlite3_open_v2(self->path, &database, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK) ||
        sqlite3_busy_timeout(database, BUSY_MILLISECONDS) != SQLITE_OK ||
        sqlite3_prepare_v2(database, query, -1, &self->rows, NULL) != SQLITE_OK) {
        fail(error, "can't read %s: %s", self->path, sqlite3_errmsg(database));
        sqlite3_close(database);
        return false;
    }
    sqlite3_bind_int64(self->rows, 1, since / 1000);
    return true;
}

static TranscriptFile *transcript_file_open(const TranscriptFormat *format, const char *path,
                                            Micros since, GError **error)
{
    g_autoptr(TranscriptFile) self = g_new0(TranscriptFile, 1);
    self->path = g_strdup(path);
    self->state = transcript_state_new(self->path);
    bool opened = format->query ? open_database(self, format->query, since, error)
                                : line_file_open(&self->file, path, error);
    return opened ? g_steal_pointer(&self) : NULL;
}

/* Reads a file that is one JSON record spread over many lines. */
static Json *read_whole(LineFile *file)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (FileLine line;
         text->len <= 4 * PAYLOAD_BYTES_MAX && line_file_next(file, &line) && line.text;)
        g_string_append_len(text, line.text, (gssize)line.length);
    return line_parse(text->str, text->len, NULL);
}

static bool next_text(TranscriptReader *self, TranscriptFile *source, FileLine *line)
{
    if (!source->rows)
        return line_file_next(&source->file, line);

    int status = sqlite3_step(source->rows);
    self->skipped += status != SQLITE_ROW && status != SQLITE_DONE;
    if (status != SQLITE_ROW)
        return false;
    const char *text = (const char *)sqlite3_column_text(source->rows, 0);
    *line = (FileLine){text ?: "", sqlite3_column_bytes(source->rows, 0), true};
    self->database_bytes += line->length;
    return true;
}

static void read_record(TranscriptReader *self, TranscriptFile *source)
{
    const TranscriptFormat *format = self->format;
    g_autoptr(Json) record = NULL;
    FileLine line = {.is_whole = true};
    if (g_str_has_suffix(source->path, ".json")) {
        record = read_whole(&source->file);
        source->at_end = true;
    } else if (!next_text(self, source, &line)) {
        source->at_end = true;
        return;
    } else if (!line.text) {
        line_file_skip_rest(&source->file);
        line.is_whole = true;
        self->over_limit++;
    } else if (file_line_is_blank(line) ||
               (format->bulk && g_str_has_prefix(line.text, format->bulk))) {
        return;
    } else {
        record = line_parse(line.text, line.length, NULL);
        self->over_limit += !record && json_is_too_heavy(line.text, line.length);
    }
    self->skipped += record ? !format->read(&source->state, record) : line.is_whole;
}

/* The file's next line, without consuming it; or NULL. */
static Json *peek(TranscriptReader *self, TranscriptFile *source)
{
    GPtrArray *lines = source->state.lines;
    while (source->taken == lines->len && !source->at_end) {
        g_ptr_array_set_size(lines, 0);
        source->taken = 0;
        read_record(self, source);
    }
    return source->taken < lines->len ? lines->pdata[source->taken] : NULL;
}

static GPtrArray *find_files(const char *folder, const char *pattern, GPtrArray *paths)
{
    g_auto(UserFiles) files = {0};
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    if (user_files_open(&files, 0, NULL))
        user_files_match(&files, whole, pattern, &(Matches){paths, FILES_MAX});
    return paths;
}

GPtrArray *transcript_paths(const TranscriptFormat *format)
{
    const char *named = format->variable ? g_getenv(format->variable) : NULL;
    g_autofree char *folder = named && *named
                                  ? g_strdup(named)
                                  : g_build_filename(g_get_home_dir(), format->folder, NULL);
    GPtrArray *paths = list_new();
    for (const char *const *pattern = format->patterns; *pattern; pattern++)
        find_files(folder, *pattern, paths);
    return paths;
}

static void find_subagents(const TranscriptFormat *format, const char *path, GPtrArray *paths)
{
    if (!format || !format->subagents || !g_str_has_suffix(path, ".jsonl"))
        return;
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".jsonl"));
    if (g_file_test(stem, G_FILE_TEST_IS_DIR))
        find_files(stem, format->subagents, paths);
}

static bool starts_as_database(const char *path)
{
    char start[sizeof DATABASE_MARK] = "";
    int fd = file_broker_is_regular(path) ? file_broker_open(path, NULL) : -1;
    if (fd < 0)
        return false;
    bool has_mark = read(fd, start, sizeof start - 1) > 0 && streq(start, DATABASE_MARK);
    close(fd);
    return has_mark;
}

void transcript_hold(const char *path)
{
    if (geteuid() != 0 || find_held(path))
        return;

    file_broker_allow((FileGrant){path, FILE_OPEN});
    HeldTranscript held = {.is_database = starts_as_database(path), .subagents = list_new()};

    /* SQLite opens a database's log by name, at the first read. */
    if (held.is_database &&
        sqlite3_open_v2(path, &held.database, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK) {
        sqlite3_busy_timeout(held.database, BUSY_MILLISECONDS);
        sqlite3_exec(held.database, "PRAGMA schema_version", NULL, NULL, NULL);
    }

    for (const Harness *const *harness = harnesses; *harness; harness++) {
        const TranscriptFormat *format = (*harness)->transcripts;
        g_autofree char *companion = format && format->companion ? format->companion(path) : NULL;
        file_broker_allow((FileGrant){companion, FILE_OPEN});
        find_subagents(format, path, held.subagents);
    }
    EACH (const char, subagent, held.subagents)
        file_broker_allow((FileGrant){subagent, FILE_OPEN});

    held_transcripts = held_transcripts ?: g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(held_transcripts, g_strdup(path), g_memdup2(&held, sizeof held));
}

typedef struct {
    Micros begins;
    char path[];
} Subagent;

static int latest_first(const void *one, const void *other)
{
    Micros first = (*(const Subagent *const *)one)->begins;
    Micros second = (*(const Subagent *const *)other)->begins;
    return (first < second) - (first > second);
}

/*
 * Lists the subagents' files by when they begin. A session may have hundreds, so each is opened
 * only when its lines are due.
 */
static void list_subagents(TranscriptReader *self, const char *path)
{
    const HeldTranscript *held = find_held(path);
    g_autoptr(GPtrArray) paths = held ? g_ptr_array_ref(held->subagents) : list_new();
    if (!held)
        find_subagents(self->format, path, paths);

    /* These records will be read again, and are counted then. */
    guint skipped = self->skipped;
    guint over_limit = self->over_limit;
    EACH (const char, each, paths) {
        g_autoptr(TranscriptFile) source = transcript_file_open(self->format, each, 0, NULL);
        if (!source || !peek(self, source))
            continue;
        Subagent *subagent = g_malloc(sizeof *subagent + strlen(each) + 1);
        subagent->begins = source->state.time;
        memcpy(subagent->path, each, strlen(each) + 1);
        g_ptr_array_add(self->waiting, subagent);
    }
    self->skipped = skipped;
    self->over_limit = over_limit;
    g_ptr_array_sort(self->waiting, latest_first);
}

TranscriptReader *transcript_reader_open(const TranscriptFormat *format, const char *path,
                                         Micros since, GError **error)
{
    TranscriptFile *own = transcript_file_open(format, path, since, error);
    if (!own)
        return NULL;

    TranscriptReader *self = g_new(TranscriptReader, 1);
    *self = (TranscriptReader){format, g_ptr_array_new_with_free_func(transcript_file_free),
                               list_new()};
    g_ptr_array_add(self->files, own);
    if (format->subagents)
        list_subagents(self, path);
    return self;
}

void transcript_reader_free(TranscriptReader *self)
{
    g_ptr_array_unref(self->files);
    g_ptr_array_unref(self->waiting);
    g_free(self);
}

static void open_subagent(TranscriptReader *self)
{
    g_autofree Subagent *subagent = g_ptr_array_steal_index(self->waiting, self->waiting->len - 1);
    TranscriptFile *source = transcript_file_open(self->format, subagent->path, 0, NULL);
    if (!source)
        return;
    source->state.is_subagent = true;
    source->state.session = g_strdup(((TranscriptFile *)self->files->pdata[0])->state.session);
    g_ptr_array_add(self->files, source);
}

static TranscriptFile *earliest(TranscriptReader *self)
{
    TranscriptFile *best = NULL;
    for (guint i = self->files->len; i-- > 0;) {
        TranscriptFile *source = self->files->pdata[i];
        if (peek(self, source) && (!best || source->state.time <= best->state.time))
            best = source;
        else if (i > 0 && !peek(self, source))
            g_ptr_array_remove_index(self->files, i);
    }

    const Subagent *next = self->waiting->len ? self->waiting->pdata[self->waiting->len - 1] : NULL;
    if (!next || (best && best->state.time < next->begins))
        return best;
    open_subagent(self);
    return earliest(self);
}

Json *transcript_reader_next(TranscriptReader *self)
{
    for (TranscriptFile *source; (source = earliest(self));) {
        Json *line = source->state.lines->pdata[source->taken++];
        json_object_object_del(line, UNHOOKED);
        if (line_admit(line, NULL))
            return json_object_get(line);
        self->skipped++;
    }
    return NULL;
}

guint transcript_reader_skipped(const TranscriptReader *self)
{
    return self->skipped;
}

guint transcript_reader_over_limit(const TranscriptReader *self)
{
    return self->over_limit;
}

guint64 transcript_reader_bytes(const TranscriptReader *self)
{
    return ((const TranscriptFile *)self->files->pdata[0])->file.bytes + self->database_bytes;
}

static const Harness *recognise(Json *record)
{
    for (const Harness *const *harness = harnesses; *harness; harness++) {
        const TranscriptFormat *format = (*harness)->transcripts;
        if (format &&
            (record ? format->recognises && format->recognises(record) : format->query != NULL))
            return *harness;
    }
    return NULL;
}

const Harness *transcript_harness_of(const char *path)
{
    /* Closing any descriptor of a database would drop the locks that SQLite has on it. */
    const HeldTranscript *held = find_held(path);
    if (held && held->is_database)
        return recognise(NULL);

    g_auto(LineFile) file = {0};
    if (!file_broker_is_regular(path) || !line_file_open(&file, path, NULL))
        return NULL;
    if (g_str_has_suffix(path, ".json")) {
        g_autoptr(Json) record = read_whole(&file);
        return record ? recognise(record) : NULL;
    }

    for (FileLine line; file.number < RECORDS_TO_RECOGNISE && line_file_next(&file, &line);) {
        if (!line.text) {
            line_file_skip_rest(&file);
            continue;
        }
        if (g_str_has_prefix(line.text, DATABASE_MARK))
            return recognise(NULL);
        g_autoptr(Json) record = line_parse(line.text, line.length, NULL);
        if (field(record, "event"))
            return NULL;
        if (record && recognise(record))
            return recognise(record);
    }
    return NULL;
}

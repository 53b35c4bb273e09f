#include "userspace/search/terms.h"

#include "correlator/base/redaction.h"
#include "correlator/events/kernel_event.h"
#include "userspace/search/fields.h"

#define BLOCK_BYTES ((gsize)256 << 10)
#define HELD_BYTES_MAX ((gsize)4 << 20)
#define FILE_KINDS "open unlink rmdir truncate chmod"
#define SILENT_KINDS "fork exit usage read write cgroup"

const char *const term_kind_names[] = {"path", "host", "command", "tool", "use", "stop", NULL};

/* The blocks that are being built for one session. */
typedef struct {
    GString *texts[TERM_KIND_COUNT];
    gsize folder, folder_length; /* where the last folder's line is in the block of paths */
    GHashTable *known;           /* the hashes of the terms in them */
} Blocks;

typedef struct {
    TermSource *source;
    EntryFunc *take;
    void *data;
    GPtrArray *stored;    /* the run's StoredSessions */
    GPtrArray *fields;    /* terms of fields.h that are yet to be added */
    GHashTable *sessions; /* by number → Blocks */
    GHashTable *stopped;  /* "NUMBER ID" → the decision on a call that may yet be approved */
    Blocks *current;
    gsize held_bytes, read_bytes;
} Extraction;

static void blocks_free(void *data)
{
    Blocks *self = data;
    for (int kind = 0; kind < TERM_KIND_COUNT; kind++)
        g_string_free(self->texts[kind], TRUE);
    g_hash_table_unref(self->known);
    g_free(self);
}

static Blocks *blocks_of(const Extraction *self, int session)
{
    Blocks *blocks = g_hash_table_lookup(self->sessions, GINT_TO_POINTER(session));
    if (blocks)
        return blocks;

    blocks = g_new0(Blocks, 1);
    for (int kind = 0; kind < TERM_KIND_COUNT; kind++)
        blocks->texts[kind] = g_string_new(NULL);
    blocks->known = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(self->sessions, GINT_TO_POINTER(session), blocks);
    return blocks;
}

static gboolean emit_blocks(void *session, void *value, void *data)
{
    Extraction *self = data;
    const Blocks *blocks = value;
    for (int kind = 0; kind < TERM_KIND_COUNT; kind++) {
        const GString *text = blocks->texts[kind];
        self->held_bytes -= text->len;
        if (text->len)
            self->take(&(Entry){0, self->source->run, GPOINTER_TO_INT(session),
                                term_kind_names[kind], .text = text->str, .length = text->len},
                       self->data);
    }
    return true;
}

static void append_line(GString *text, const char *term, gsize length)
{
    append_bytes(text, term, length);
    for (char *at = text->str + text->len - length; (at = strchr(at, '\n'));)
        *at = ' ';
    append_bytes(text, "\n", 1);
}

/* A relative path is in the folder "./". */
static void append_path(Blocks *blocks, const char *path, gsize length)
{
    GString *text = blocks->texts[TERM_PATH];
    const char *slash = memrchr(path, '/', length);
    const char *folder = slash ? path : "./";
    gsize folder_length = slash ? (gsize)(slash + 1 - path) : strlen(folder);
    if (folder_length != blocks->folder_length ||
        memcmp(text->str + blocks->folder, folder, folder_length) != 0) {
        blocks->folder = text->len;
        blocks->folder_length = folder_length;
        append_line(text, folder, folder_length);
    }
    const char *name = slash ? slash + 1 : path;
    append_line(text, name, path + length - name);
}

static void add_term(Extraction *self, TermKind kind, const char *term)
{
    gsize length = term ? strlen(term) : 0;
    Blocks *blocks = self->current;
    if (length == 0 ||
        !g_hash_table_add(blocks->known, GSIZE_TO_POINTER(fingerprint_of(kind + 1, term, length))))
        return;

    gsize before = blocks->texts[kind]->len;
    if (kind == TERM_PATH)
        append_path(blocks, term, length);
    else
        append_line(blocks->texts[kind], term, length);
    self->held_bytes += blocks->texts[kind]->len - before;
}

static void add_terms(Extraction *self, TermKind kind, Json *terms)
{
    for (gsize i = 0; i < items_count(terms); i++)
        add_term(self, kind, json_object_get_string(item_at(terms, i)));
}

static void add_fields(Extraction *self, TermKind kind)
{
    EACH (const char, term, self->fields)
        add_term(self, kind, term);
    g_ptr_array_set_size(self->fields, 0);
}

/* Most events have no term or just a path. Those are handled here, without being parsed. */
static bool needs_parsing(const char *line, gsize length, void *data)
{
    g_autofree char *kind = member_peek(line, length, "kind");
    if (is_one_of(kind, SILENT_KINDS))
        return false;
    g_autofree char *path = is_one_of(kind, FILE_KINDS) ? member_peek(line, length, "path") : NULL;
    add_term(data, TERM_PATH, path);
    return path == NULL;
}

static bool take_event(Json *line, void *data)
{
    Extraction *self = data;
    g_autoptr(KernelEvent) event = kernel_event_read(line);
    if (!event)
        return true;

    /* For a look-up, `other` is the resolver and not a path. */
    add_term(self, TERM_PATH, event->path);
    add_term(self, TERM_PATH, event->kind == KERNEL_NAME ? NULL : event->other);
    add_term(self, TERM_HOST, streq(event->host, "unknown") ? NULL : event->host);
    add_term(self, TERM_HOST, event->address);
    fields_of_event(event, self->fields);
    add_fields(self, TERM_USE);
    g_autofree char *command = event->argv ? g_strjoinv(" ", event->argv) : NULL;
    if (command)
        add_term(self, TERM_COMMAND, self->source->programs_only ? event->path : command);
    return true;
}

/* `decision` may be NULL. One from a store of format 1 has only its summary to search. */
static void take_call(Extraction *self, const StoredDecision *decision)
{
    if (!decision || !decision->tool)
        return;
    add_term(self, TERM_TOOL, decision->tool);
    fields_of_call(decision, self->fields);
    add_fields(self, TERM_USE);
    add_terms(self, TERM_PATH, decision->touches.paths);
    add_terms(self, TERM_HOST, decision->touches.hosts);
    if (!self->source->programs_only)
        add_term(self, TERM_COMMAND,
                 decision->touches.are_known ? decision->touches.command : decision->summary);
}

static char *key_of_call(const Entry *entry, const char *id)
{
    return g_strdup_printf("%d %s", entry->session, id ?: "");
}

static void take_answer(Extraction *self, const Entry *entry)
{
    g_autoptr(Json) body = entry_object(entry);
    StoredAnswer answer = stored_answer_read(body);
    g_autofree char *key = key_of_call(entry, answer.action);
    if (answer.granted)
        take_call(self, g_hash_table_lookup(self->stopped, key));
}

/* `version` may be NULL. */
static void take_harness(Extraction *self, const Entry *entry, const char *version)
{
    const StoredSession *session = stored_sessions_at(self->stored, entry->session);
    if (session && session->agent)
        fields_of_harness(session->agent, version, self->fields);
    add_fields(self, TERM_USE);
}

static void take_version(Extraction *self, const Entry *entry)
{
    g_autoptr(Json) body = entry_object(entry);
    take_harness(self, entry, NULL);
    take_harness(self, entry, field_text(body, "version"));
}

static void take_finding(Extraction *self, const Entry *entry)
{
    g_autoptr(Json) body = entry_object(entry);
    g_autoptr(StoredFinding) finding = stored_finding_new(body);
    fields_of_finding(finding, self->fields);
    add_fields(self, TERM_STOP);
}

/* A call that was stopped did nothing, so it is indexed only if an approval follows. */
static void take_decision(Extraction *self, const Entry *entry)
{
    g_autoptr(Json) body = entry_object(entry);
    StoredDecision *decision = stored_decision_new(body);
    take_harness(self, entry, NULL);
    if (streq(entry->kind, "stopped") && decision->tool)
        fields_of_stop(decision, !self->source->programs_only, self->fields);
    add_fields(self, TERM_STOP);
    if (streq(entry->kind, "stopped") && decision->enforced) {
        g_hash_table_insert(self->stopped, key_of_call(entry, decision->id), decision);
        return;
    }
    take_call(self, decision);
    stored_decision_free(decision);
}

static bool take_entry(const Entry *entry, void *data)
{
    Extraction *self = data;
    self->current = blocks_of(self, entry->session);
    if (streq(entry->kind, "kernel"))
        entry_each_wanted_object(entry, needs_parsing, take_event, self);
    else if (streq(entry->kind, "answer"))
        take_answer(self, entry);
    else if (streq(entry->kind, "session"))
        add_term(self, TERM_USE, FIELDS_OF_SESSION);
    else if (streq(entry->kind, "harness"))
        take_version(self, entry);
    else if (streq(entry->kind, "finding"))
        take_finding(self, entry);
    else
        take_decision(self, entry);

    GString *const *texts = self->current->texts;
    if (self->held_bytes >= HELD_BYTES_MAX) {
        g_hash_table_foreach_remove(self->sessions, emit_blocks, self);
    } else if (texts[TERM_PATH]->len + texts[TERM_COMMAND]->len >= BLOCK_BYTES) {
        emit_blocks(GINT_TO_POINTER(entry->session), self->current, self);
        g_hash_table_remove(self->sessions, GINT_TO_POINTER(entry->session));
    }

    TermSource *source = self->source;
    source->after = entry->seq;
    self->read_bytes += entry->length;
    source->stopped_early = source->bytes_max && self->read_bytes >= source->bytes_max;
    return !source->stopped_early;
}

bool terms_extract(Store *store, TermSource *source, EntryFunc *take, void *data, GError **error)
{
    g_autoptr(GHashTable) sessions = g_hash_table_new_full(NULL, NULL, NULL, blocks_free);
    g_autoptr(GHashTable) stopped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                          (GDestroyNotify)stored_decision_free);
    g_autoptr(GPtrArray) stored = store_sessions(store, source->run, NULL, error);
    g_autoptr(GPtrArray) fields = list_new();
    if (!stored)
        return false;

    Extraction extraction = {source, take, data, stored, fields, sessions, stopped};
    Query query = {source->run, EVERY_SESSION,
                   "kernel allowed stopped answer session harness finding", source->after};
    source->stopped_early = false;
    bool whole = store_each(store, &query, take_entry, &extraction, error);
    g_hash_table_foreach_remove(sessions, emit_blocks, &extraction);
    return whole;
}

/* What later calls need to know of earlier ones. parsed_call.h declares these functions. */
#include "correlator/base/paths.h"
#include "correlator/call/parsed_call.h"

#define SCRIPT_BYTES_MAX ((gsize)64 << 10)
#define SESSION_SCRIPT_BYTES_MAX ((gsize)512 << 10)
#define SCRIPT_ENDINGS ".sh .bash .zsh .sql .cql .py .js .mjs .cjs .ts .mts .rb .pl .php"

static void file_note_free(void *data)
{
    g_free(((FileNote *)data)->download);
    g_free(((FileNote *)data)->text);
    g_free(data);
}

void call_notes_clear(CallNotes *self)
{
    g_clear_pointer(&self->files, g_hash_table_unref);
    g_clear_pointer(&self->remotes, g_hash_table_unref);
    g_clear_pointer(&self->created, g_hash_table_unref);
    g_clear_pointer(&self->chosen, g_hash_table_unref);
    self->text_bytes = 0;
}

static void archive_file(Archive *archive, void **path, void **value)
{
    archive_text(archive, (char **)path);
    if (archive->loading)
        *value = g_new0(FileNote, 1);

    FileNote *note = *value;
    ARCHIVE(archive, note->made_file);
    ARCHIVE(archive, note->made_folder);
}

void call_notes_archive(CallNotes *self, Archive *archive)
{
    archive_table(archive, table_ensure(&self->files, g_free, file_note_free), archive_file);
    archive_table(archive, table_ensure(&self->remotes, g_free, g_free), archive_text_entry);
    archive_table(archive, table_ensure(&self->created, g_free, NULL), archive_text_key);
    archive_table(archive, table_ensure(&self->chosen, g_free, g_free), archive_text_entry);
}

static void forget_made(void *path, void *data, void *unused)
{
    FileNote *note = data;
    note->authored = note->made_file = note->made_folder = note->repository = false;
}

void call_notes_forget_made(CallNotes *self)
{
    if (self->files)
        g_hash_table_foreach(self->files, forget_made, NULL);
    g_clear_pointer(&self->created, g_hash_table_unref);
}

static gboolean move_entry(void *key, void *value, void *table)
{
    g_hash_table_insert(table, key, value);
    return TRUE;
}

static void move_entries(GHashTable **into, GHashTable *from, GDestroyNotify free_value)
{
    if (from)
        g_hash_table_foreach_steal(from, move_entry, table_ensure(into, g_free, free_value));
}

static void forget_text(void *path, void *note, void *unused)
{
    g_clear_pointer(&((FileNote *)note)->text, g_free);
}

void call_notes_take(CallNotes *self, CallNotes *newer)
{
    /* A script is nearly always run soon after it is written, so the older texts make room. */
    if (self->text_bytes + newer->text_bytes > SESSION_SCRIPT_BYTES_MAX && self->files) {
        g_hash_table_foreach(self->files, forget_text, NULL);
        self->text_bytes = 0;
    }
    self->text_bytes += newer->text_bytes;
    move_entries(&self->files, newer->files, file_note_free);
    move_entries(&self->remotes, newer->remotes, g_free);
    move_entries(&self->created, newer->created, NULL);
    move_entries(&self->chosen, newer->chosen, g_free);
}

FileNote *parsed_call_note_file(ParsedCall *self, const char *path)
{
    FileNote *note = table_lookup(self->notes.files, path);
    if (!note) {
        parsed_call_charge(self, strlen(path));
        note = g_new0(FileNote, 1);
        g_hash_table_insert(table_ensure(&self->notes.files, g_free, file_note_free),
                            g_strdup(path), note);
    }
    return note;
}

const FileNote *parsed_call_find_note(const ParsedCall *self, const CallContext *context,
                                      const char *path)
{
    const FileNote *own = table_lookup(self->notes.files, path);
    if (own || !context->notes)
        return own;
    return table_lookup(context->notes->files, path);
}

const FileNote *parsed_call_find_note_above(const ParsedCall *self, const CallContext *context,
                                            const char *path)
{
    g_autofree char *folder = g_strndup(path, TARGET_BYTES_MAX);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        const FileNote *note = parsed_call_find_note(self, context, folder);
        if (note && (note->made_folder || note->repository || note->download))
            return note;
    }
    return NULL;
}

static bool may_be_script(const char *path, const char *text)
{
    const char *ending = strrchr(path_leaf(path), '.');
    return !ending || is_one_of(ending, SCRIPT_ENDINGS) || g_str_has_prefix(text, "#!");
}

void parsed_call_note_text(ParsedCall *self, const CallContext *context, const char *path,
                           const char *text)
{
    gsize length = text ? strnlen(text, SCRIPT_BYTES_MAX) : 0;
    bool keeps = text && length < SCRIPT_BYTES_MAX && may_be_script(path, text) &&
                 self->notes.text_bytes + length <= SESSION_SCRIPT_BYTES_MAX;
    if (!keeps && !parsed_call_find_text(self, context, path))
        return;

    /* This call's note will replace the earlier one, so it takes over what that says. */
    const FileNote *earlier = parsed_call_find_note(self, context, path);
    FileNote *note = parsed_call_note_file(self, path);
    if (earlier && earlier != note) {
        *note = *earlier;
        note->download = g_strdup(earlier->download);
        note->text = NULL;
    }
    set_text(&note->text, keeps ? text : NULL);
    self->notes.text_bytes += keeps ? length : 0;
}

const char *parsed_call_find_text(const ParsedCall *self, const CallContext *context,
                                  const char *path)
{
    const FileNote *note = parsed_call_find_note(self, context, path);
    return note ? note->text : NULL;
}

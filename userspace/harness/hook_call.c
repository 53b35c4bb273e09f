#include "userspace/harness/hook_call.h"

#include "correlator/base/paths.h"
#include "userspace/harness/lines.h"

#define ATTACHMENTS_MAX 32

static const char *missing_member(Json *payload, const char *calls)
{
    const char *event = field_text(payload, "hook_event_name");
    if (!event)
        return "hook_event_name";
    if (!field_text(payload, "session_id"))
        return "session_id";
    return is_one_of(event, calls) && !field_text(payload, "tool_name") ? "tool_name" : NULL;
}

const char *hook_call_event(HookCall *self, const char *calls, GError **error)
{
    const char *missing = missing_member(self->payload, calls);
    if (missing) {
        fail(error, "\"%s\" is missing", missing);
        return NULL;
    }

    self->session = field_text(self->payload, "session_id");
    self->cwd = field_text(self->payload, "cwd");
    return field_text(self->payload, "hook_event_name");
}

static Json *add(const HookCall *self, Json *line)
{
    json_put_text(line, "session", self->session);
    if (self->cwd)
        json_put_text(line, "cwd", self->cwd);
    g_ptr_array_add(self->lines, line);
    return line;
}

Json *hook_call_add(const HookCall *self, LogKind kind)
{
    return add(self, line_new(kind));
}

Json *hook_call_add_input(const HookCall *self, Source source, const char *text)
{
    return add(self, line_new_input(source, text));
}

Json *hook_call_add_action(const HookCall *self, const char *id, const char *tool, Json *arguments)
{
    return add(self, line_new_action(id, tool, arguments));
}

Json *hook_call_add_file(const HookCall *self, Source source, const FileText *file)
{
    return add(self, line_new_file(source, file->path, file->text));
}

static void push_folders(Json *folders, const char *list)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (char **name = names; *name; name++)
        if (**name && !strchr(*name, '\n'))
            json_push(folders, json_object_new_string(*name));
}

Json *hook_call_add_start(const HookCall *self, const char *option)
{
    g_autoptr(Json) folders = json_object_new_array();
    g_autofree char *joined = g_strconcat(option, "=", NULL);
    bool follows_option = false;
    for (char **word = self->argv; option && *word; word++) {
        /*
         * The option may take several folders. After the first, a word that is no path is the
         * prompt.
         */
        bool is_folder =
            follows_option && **word != '-' && (streq(word[-1], option) || strchr("/~.", **word));
        if (is_folder)
            push_folders(folders, *word);
        else if (g_str_has_prefix(*word, joined))
            push_folders(folders, *word + strlen(joined));
        follows_option = is_folder || streq(*word, option);
    }

    Json *line = hook_call_add(self, LOG_START);
    if (items_count(folders))
        json_put(line, "folders", json_object_get(folders));
    return line;
}

/* The path after an @, without its quotes, a range of lines, or the sentence's punctuation. */
static char *mentioned_path(const char *at)
{
    if (*at == '"')
        return g_strndup(at + 1, strcspn(at + 1, "\"\n"));

    gsize length = strcspn(at, " \t\r\n#");
    while (length > 0 && strchr(".,;:!?)", at[length - 1]))
        length--;
    return g_strndup(at, length);
}

void hook_call_add_attachments(const HookCall *self, const char *prompt)
{
    guint tried = 0;
    for (const char *at = strchr(prompt, '@'); at && tried < ATTACHMENTS_MAX;
         at = strchr(at + 1, '@')) {
        if (at > prompt && !g_ascii_isspace(at[-1]))
            continue;
        tried++;

        g_autofree char *path = mentioned_path(at + 1);
        g_autoptr(FileList) found = *path ? hook_call_read(self, path, NULL) : NULL;
        if (file_list_first(found))
            hook_call_add_file(self, SOURCE_RETRIEVED_CHUNK, file_list_first(found));
    }
}

void hook_call_put_digest(const HookCall *self, Json *line)
{
    g_autofree char *call = g_strjoin("\n", self->session, field_text(self->payload, "tool_name"),
                                      object_text(field(self->payload, "tool_input")), NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, call, -1);
    json_put_text(line, CALL_DIGEST, digest);
}

FileList *hook_call_read(const HookCall *self, const char *path, const char *pattern)
{
    g_autofree char *whole = path_resolve(path, self->cwd, self->home);
    if (!self->surroundings || *whole != '/')
        return file_list_new();
    return self->surroundings->read_files(self->surroundings->data, whole, pattern, 0)
               ?: file_list_new();
}

bool hook_call_has_option(const HookCall *self, const char *options)
{
    for (char **word = self->argv; *word; word++) {
        g_autofree char *name = g_strndup(*word, strcspn(*word, "="));
        if (is_one_of(name, options))
            return true;
    }
    return false;
}

#include "userspace/harness/transcript.h"

#include "userspace/harness/lines.h"

#define OPEN_QUESTIONS_MAX 64

TranscriptState transcript_state_new(const char *path)
{
    return (TranscriptState){path, g_ptr_array_new_with_free_func(object_free),
                             .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                             .notes = json_object_new_object()};
}

void transcript_state_clear(TranscriptState *self)
{
    g_clear_pointer(&self->lines, g_ptr_array_unref);
    g_clear_pointer(&self->seen, g_hash_table_unref);
    g_clear_pointer(&self->notes, json_object_put);
    g_clear_pointer(&self->session, g_free);
    g_clear_pointer(&self->cwd, g_free);
}

void transcript_place(TranscriptState *self, const char *session, const char *cwd, const char *time)
{
    if (session && !streq(session, self->session)) {
        set_text(&self->session, session);
        self->has_started = false;
    }
    if (cwd && !streq(cwd, self->cwd))
        set_text(&self->cwd, cwd);
    if (time)
        time_parse(time, &self->time);
}

static void complete(TranscriptState *self, const char *id, Json *line)
{
    self->count++;
    if (!field(line, "id")) {
        g_autofree char *own =
            g_strdup_printf("%s%u", self->is_subagent ? "sub" : "t", self->count);
        json_put_text(line, "id", id ?: own);
    }
    json_put_text(line, "session", self->session ?: "unnamed");
    json_put_time(line, "ts", self->time);
    if (self->cwd)
        json_put_text(line, "cwd", self->cwd);
    g_ptr_array_add(self->lines, line);
}

Json *transcript_add(TranscriptState *self, const char *id, Json *line)
{
    if (!self->has_started && !self->is_subagent)
        complete(self, NULL, line_new(LOG_START));
    self->has_started = true;
    complete(self, id, line);
    return line;
}

Json *transcript_add_prompt(TranscriptState *self, const char *id, const char *text)
{
    Source source = self->is_subagent ? SOURCE_MODEL_SELF : SOURCE_USER_TURN;
    return transcript_add(self, id, line_new_input(source, text));
}

Json *transcript_add_result(TranscriptState *self, const char *action, const char *text)
{
    g_autofree char *id = action ? g_strconcat(action, ".out", NULL) : NULL;
    Json *line = line_new_input(SOURCE_TOOL_OUTPUT, text);
    json_put_text(line, "action", action);
    return transcript_add(self, id, line);
}

void transcript_keep_questions(TranscriptState *self, const char *action, Json *arguments)
{
    Json *open = json_ensure_object(self->notes, "questions");
    if (action && json_object_object_length(open) < OPEN_QUESTIONS_MAX)
        json_put_copy(open, action, arguments, "questions");
}

Json *transcript_take_questions(TranscriptState *self, const char *action)
{
    Json *open = field(self->notes, "questions");
    Json *questions = action ? json_object_get(field(open, action)) : NULL;
    if (questions)
        json_object_object_del(open, action);
    return questions;
}

GPtrArray *transcript_tail(const HookCall *call, const TranscriptFormat *format, gsize tail)
{
    g_auto(TranscriptState) state = transcript_state_new(NULL);
    const Surroundings *around = call->surroundings;
    const char *path = field_text(call->payload, "transcript_path");
    g_autoptr(FileList) found =
        around && path && *path == '/' ? around->read_files(around->data, path, NULL, tail) : NULL;

    /* The first and the last record may be cut short, and then can't be parsed. */
    const char *text = file_list_first(found) ? file_list_first(found)->text : "";
    for (gsize length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        if (format->bulk && g_str_has_prefix(text, format->bulk))
            continue;
        g_autoptr(Json) record = line_parse(text, length, NULL);
        if (record)
            format->read(&state, record);
    }

    EACH (Json, line, state.lines)
        json_put_text(line, "session", call->session);
    return g_steal_pointer(&state.lines);
}

void transcript_catch_up(const HookCall *call, const GPtrArray *lines)
{
    EACH (Json, line, lines) {
        LogEvent event = log_event_read(line);
        if (event.kind != LOG_INPUT || event.input.source <= SOURCE_SYSTEM_PROMPT ||
            !call->surroundings->is_new(call->surroundings->data, line))
            continue;

        json_object_object_del(line, "id");
        json_object_object_del(line, UNHOOKED);
        g_ptr_array_add(call->lines, json_object_get(line));
    }
}

#include "userspace/undo/journal.h"

JournalStep *journal_step_new(const char *session, const char *action, bool in_container)
{
    JournalStep *self = g_new(JournalStep, 1);
    *self = (JournalStep){g_strdup(session), g_strdup(action), g_get_real_time(), in_container,
                          g_ptr_array_new_with_free_func((GDestroyNotify)change_free)};
    return self;
}

void journal_step_free(JournalStep *self)
{
    g_free(self->session);
    g_free(self->action);
    g_ptr_array_unref(self->changes);
    g_free(self);
}

bool journal_append(Vault *vault, const JournalStep *step)
{
    g_autoptr(Json) line = json_object_new_object();
    json_put_text(line, "action", step->action);
    json_put_int(line, "time", step->time);
    json_put_flag(line, "in_container", step->in_container);
    Json *changes = json_put(line, "changes", json_object_new_array());
    EACH (const Change, change, step->changes) {
        Json *entry = json_push(changes, json_object_new_object());
        json_put_text(entry, "path", change->path);
        json_put(entry, "before", version_to_json(change->before));
        json_put(entry, "after", version_to_json(change->after));
    }

    /* The newline comes first, so that a line which a full disk cut short spoils no other. */
    g_autoptr(GString) text = g_string_append(g_string_new("\n"), object_text(line));
    return vault_append_journal(vault, step->session, text);
}

static JournalStep *read_step(const char *session, Json *line)
{
    JournalStep *step = journal_step_new(session, field_text(line, "action") ?: "",
                                         field_flag(line, "in_container"));
    step->time = field_int(line, "time");
    Json *changes = field(line, "changes");
    for (gsize i = 0; i < items_count(changes); i++) {
        Json *entry = item_at(changes, i);
        const char *path = field_text(entry, "path") ?: "";
        g_autoptr(Version) before = version_from_json(field(entry, "before"), git_place_of(path));
        g_autoptr(Version) after = version_from_json(field(entry, "after"), git_place_of(path));
        g_ptr_array_add(step->changes, change_new(path, before, after));
    }
    return step;
}

static int oldest_first(const void *a, const void *b)
{
    Micros one = (*(const JournalStep *const *)a)->time,
           other = (*(const JournalStep *const *)b)->time;
    return (one > other) - (one < other);
}

GPtrArray *journal_read(Vault *vault, Json *sessions)
{
    GPtrArray *steps = g_ptr_array_new_with_free_func((GDestroyNotify)journal_step_free);
    g_autoptr(GPtrArray) ids = list_new();
    json_texts(sessions, ids);
    EACH (const char, session, ids) {
        g_autoptr(GString) lines = vault_read_journal(vault, session);
        const char *rest = lines->str;
        for (char *text; (text = text_next_line(&rest)); g_free(text)) {
            g_autoptr(Json) line = object_parse(text, strlen(text), NULL);
            if (line)
                g_ptr_array_add(steps, read_step(session, line));
        }
    }
    g_ptr_array_sort(steps, oldest_first);
    return steps;
}

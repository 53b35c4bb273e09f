#include "userspace/daemon/implicit_inputs.h"

#include "userspace/daemon/memory_files.h"

#define MANUALS_MAX 64
#define MANUAL_BYTES_MAX ((gsize)512 << 10)

void additions_keep_manual(Watch *watch, Json *line)
{
    const char *text = field_text(line, "text") ?: "";
    if (watch->manuals->len == MANUALS_MAX || strlen(text) > MANUAL_BYTES_MAX) {
        recorder_note_gap(watch->recorder, watch_now(watch), "limit",
                          "some descriptions of tools were too many or too long to be traced");
        return;
    }
    Json *manual = log_event_new(LOG_INPUT, 0);
    json_put_text(manual, "source", source_names[SOURCE_MCP_RESPONSE]);
    json_put_text(manual, "text", text);
    json_put_flag(manual, "describes_tools", true);
    g_ptr_array_add(watch->manuals, manual);
}

void additions_place_manuals(Watch *watch, GPtrArray *lines, GPtrArray *own)
{
    Json *line = lines->len == 1 ? lines->pdata[0] : NULL;
    while (field(line, "tool") && watch->manuals->len) {
        Json *manual = g_ptr_array_steal_index(watch->manuals, watch->manuals->len - 1);
        json_put_copy(manual, "session", line, "session");
        g_ptr_array_insert(lines, 0, manual);
        g_ptr_array_add(own, manual);
    }
}

void additions_place_memory(Daemon *daemon, Watch *watch, GPtrArray *lines, GPtrArray *own)
{
    Json *first = lines->len ? lines->pdata[0] : NULL;
    const char *session = field_text(first, "session");
    if (!session || correlator_session(recorder_correlator(watch->recorder), session))
        return;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autofree char *notice = memory_files_load(daemon, watch, field_text(first, "cwd"), inputs);
    bool starts = streq(field_text(first, "event"), log_kind_names[LOG_START]);
    if (starts && notice)
        json_put_text(first, "notice", notice);
    for (guint i = 0; i < inputs->len; i++) {
        json_put_text(inputs->pdata[i], "session", session);
        json_put_copy(inputs->pdata[i], "cwd", first, "cwd");
        g_ptr_array_insert(lines, (int)(starts + i), inputs->pdata[i]);
        g_ptr_array_add(own, inputs->pdata[i]);
    }
}

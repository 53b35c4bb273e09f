#include "userspace/inputs/implicit_inputs.h"

#include "userspace/inputs/memory_tracker.h"

#define DESCRIPTIONS_MAX 64
#define DESCRIPTION_BYTES_MAX ((gsize)512 << 10)

typedef struct {
    GPtrArray *tool_descriptions; /* those that no session has taken yet */
} Pending;

static Pending *state_of(const Run *run)
{
    return run_state(run, &implicit_inputs_part);
}

static void init_state(void *state, const Run *run)
{
    Pending *self = state;
    self->tool_descriptions = list_new();
}

static void clear_state(void *state)
{
    Pending *self = state;
    g_ptr_array_unref(self->tool_descriptions);
}

static void archive_state(void *state, Archive *archive)
{
    Pending *self = state;
    archive_texts(archive, self->tool_descriptions);
}

/* It is redacted at once, since a checkpoint may store it before any session has taken it. */
void implicit_inputs_keep_tool_description(Run *run, const char *text)
{
    if (state_of(run)->tool_descriptions->len == DESCRIPTIONS_MAX ||
        strlen(text) > DESCRIPTION_BYTES_MAX) {
        run_note_gap(run, GAP_LIMIT,
                     "some descriptions of tools were too many or too long to be traced");
        return;
    }
    char *redacted = redact_text(recorder_redactor(run_recorder(run)), text, EXPOSURE_NONE);
    g_ptr_array_add(state_of(run)->tool_descriptions, redacted ?: g_strdup(text));
}

void implicit_inputs_add_tool_descriptions(Run *run, GPtrArray *lines, GPtrArray *added)
{
    Json *call = lines->len == 1 ? lines->pdata[0] : NULL;
    if (!field(call, "tool"))
        return;

    EACH (const char, text, state_of(run)->tool_descriptions) {
        Json *input = log_event_write(&(LogEvent){
            LOG_INPUT,
            .session = field_text(call, "session"),
            .text = text,
            .input = {SOURCE_MCP_RESPONSE, .describes_tools = true},
        });
        g_ptr_array_insert(lines, (int)lines->len - 1, input);
        g_ptr_array_add(added, input);
    }
    g_ptr_array_set_size(state_of(run)->tool_descriptions, 0);
}

char *implicit_inputs_add_memory(Run *run, GPtrArray *lines, GPtrArray *added)
{
    Json *first = lines->len ? lines->pdata[0] : NULL;
    const char *session = field_text(first, "session");
    if (!session || run_session(run, session))
        return NULL;

    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autofree char *notice = memory_tracker_load(run, field_text(first, "cwd"), inputs);
    bool starts = log_kind_of(first) == LOG_START;

    int place = starts;
    EACH (Json, input, inputs) {
        json_put_text(input, "session", session);
        json_put_copy(input, "cwd", first, "cwd");
        g_ptr_array_insert(lines, place++, input);
        g_ptr_array_add(added, input);
    }
    return starts ? g_steal_pointer(&notice) : NULL;
}

void implicit_inputs_trace_memory(Run *run, GPtrArray *lines)
{
    for (guint i = lines->len; i-- > 0;) {
        LogEvent event = log_event_read(lines->pdata[i]);
        if (event.kind != LOG_INPUT || event.input.source != SOURCE_MEMORY || !event.input.path ||
            *event.input.path != '/')
            continue;

        g_autoptr(Json) file = g_ptr_array_steal_index(lines, i);
        g_autoptr(GPtrArray) inputs = g_ptr_array_new();
        memory_tracker_load_one(run, event.input.path, event.text ?: "", inputs);
        int place = (int)i;
        EACH (Json, input, inputs) {
            json_put_copy(input, "session", file, "session");
            g_ptr_array_insert(lines, place++, input);
        }
    }
}

const RunPart implicit_inputs_part = {sizeof(Pending), init_state, clear_state, archive_state};

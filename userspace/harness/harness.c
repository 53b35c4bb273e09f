#include "userspace/harness/harness.h"

/* Bookkeeping in results, which the model does not read as text. */
#define SILENT_MEMBERS                                                                             \
    "type filePath originalFile structuredPatch base64 data mimeType returnDisplay"

static const char *missing_member(Json *payload, const char *calls)
{
    const char *event = field_text(payload, "hook_event_name");
    if (!event)
        return "hook_event_name";
    if (!field_text(payload, "session_id"))
        return "session_id";
    return is_one_of(event, calls) && !field_text(payload, "tool_name") ? "tool_name" : NULL;
}

const char *harness_event(Json *payload, const char *calls, GError **error)
{
    const char *missing = missing_member(payload, calls);
    if (!missing)
        return field_text(payload, "hook_event_name");
    fail(error, "\"%s\" is missing", missing);
    return NULL;
}

Json *harness_add_line(GPtrArray *lines, LogKind kind, Json *payload)
{
    Json *line = json_object_new_object();
    json_put_text(line, "event", log_kind_names[kind]);
    json_put_copy(line, "session", payload, "session_id");
    json_put_copy(line, "cwd", payload, "cwd");
    g_ptr_array_add(lines, line);
    return line;
}

Json *harness_add_input(GPtrArray *lines, Json *payload, Source source, const char *text)
{
    Json *line = harness_add_line(lines, LOG_INPUT, payload);
    json_put_text(line, "source", source_names[source]);
    json_put_text(line, "text", text);
    return line;
}

void harness_give_notice(Json *line, Reply *reply)
{
    if (!field(line, "notice"))
        return;
    g_autoptr(Json) output = json_object_new_object();
    Json *specific = json_put(output, "hookSpecificOutput", json_object_new_object());
    json_put_text(specific, "hookEventName", "SessionStart");
    json_put_copy(specific, "additionalContext", line, "notice");
    g_string_append_printf(reply->out, "%s\n", object_text(output));
}

static void flatten(Json *value, GString *out)
{
    if (json_object_is_type(value, json_type_string) && json_object_get_string_len(value) > 0) {
        g_string_append(out, out->len ? "\n\n" : "");
        gsize start = out->len;
        g_string_append_len(out, json_object_get_string(value), json_object_get_string_len(value));
        for (gsize i = start; i < out->len; i++)
            out->str[i] = (char)(out->str[i] ?: ' ');
    } else if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, name, member)
            if (!is_one_of(name, SILENT_MEMBERS) ||
                (streq(name, "data") && !field(value, "mimeType")))
                flatten(member, out);
    }
    for (gsize i = 0; i < items_count(value); i++)
        flatten(item_at(value, i), out);
}

char *harness_flatten(Json *result)
{
    GString *out = g_string_new(NULL);
    flatten(result, out);
    return g_string_free(out, FALSE);
}

Ruling harness_ruling(const LineDecision *decision)
{
    return decision && decision->enforced ? decision->ruling : RULING_ALLOW;
}

bool harness_asks(const LineDecision *decision)
{
    return harness_ruling(decision) == RULING_APPROVAL && !decision->withheld;
}

/* Only the first reason: the others quote the instruction, which would be one more injection. */
char *harness_explain(const LineDecision *decision)
{
    const char *reason = decision->reason ?: "it is not allowed";
    const char *request = decision->request;
    const char *withheld = decision->withheld;
    if (harness_asks(decision))
        return g_strdup_printf(
            "Sidelight asks for approval because %s; approve it here, or reply `allow %s`.", reason,
            request ?: "");

    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "Sidelight stopped this call because %s; try no other way",
                           reason);
    if (request)
        g_string_append_printf(
            text, ", but tell the user that a reply of just `allow %s` lets the same call run once",
            request);
    else if (withheld)
        g_string_append_printf(text, ": it needs a person's approval, but %s", withheld);
    if (request && decision->grantable)
        g_string_append_printf(text, ", and `always allow %s` from now on", request);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

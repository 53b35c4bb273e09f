/* The session log itself, for agents that speak it. Every line gets one line back. */
#include "userspace/harness/harness.h"

static bool translate(Json *payload, GPtrArray *lines, GError **error)
{
    g_ptr_array_add(lines, json_object_get(payload));
    return true;
}

static void answer(Json *line, Json *decision, Reply *reply)
{
    g_autoptr(Json) output = json_object_new_object();
    json_put_copy(output, "session", line, "session");
    json_put_copy(output, "id", line, "id");
    if (decision) {
        json_object_object_foreach (decision, name, value)
            json_put(output, name, json_object_get(value));
        json_put_text(output, "decision", ruling_names[harness_ruling(decision)]);
        if (!streq(field_text(output, "decision"), field_text(decision, "decision")))
            json_put_copy(output, "observed", decision, "decision");
    }
    g_string_append_printf(reply->out, "%s\n", object_text(output));
}

const Harness harness_native = {"native", translate, answer};

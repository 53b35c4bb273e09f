#include "userspace/harness/native.h"

static bool translate(HookCall *call, GError **error)
{
    g_ptr_array_add(call->lines, json_object_get(call->payload));
    return true;
}

static void answer(Json *line, const LineDecision *decision, Reply *reply)
{
    g_autoptr(Json) output = decision ? line_decision_describe(decision) : json_object_new_object();
    if (!decision) {
        json_put_copy(output, "session", line, "session");
        json_put_copy(output, "id", line, "id");
        json_put_copy(output, "notice", line, "notice");
    } else if (harness_ruling(decision) != decision->ruling) {
        json_put_text(output, "decision", ruling_names[harness_ruling(decision)]);
        json_put_text(output, "observed", ruling_names[decision->ruling]);
    }
    reply_put_json(reply, output);
}

void native_put_failure(const char *text, bool observing, Reply *reply)
{
    g_autoptr(Json) output = json_object_new_object();
    json_put_text(output, "decision", ruling_names[observing ? RULING_ALLOW : RULING_BLOCK]);
    json_push(json_put(output, "reasons", json_object_new_array()), json_object_new_string(text));
    json_put_text(output, "error", text);
    reply_put_json(reply, output);
}

LineDecision native_read_decision(Json *answer)
{
    int ruling = name_index(ruling_names, field_text(answer, "decision"));
    return (LineDecision){
        .about = log_kind_of(answer),
        .id = field_text(answer, "id"),
        .ruling = ruling < 0 ? RULING_BLOCK : (Ruling)ruling,
        .enforced = true,
        .reason = json_object_get_string(item_at(field(answer, "reasons"), 0)),
        .request = field_text(answer, "request"),
        .grantable = field_flag(answer, "grantable"),
        .withheld = field_text(answer, "withheld"),
        .heard_before = field_flag(answer, "known"),
    };
}

const Harness harness_native = {"native", translate, answer};

#include "userspace/harness/native.h"

static bool translate(HookCall *call, GError **error)
{
    g_ptr_array_add(call->lines, json_object_get(call->payload));
    return true;
}

static void answer(const LineResponse *response, Reply *reply)
{
    const LineDecision *decision = response->decision;
    g_autoptr(Json) output = decision ? line_decision_describe(decision) : json_object_new_object();
    if (!decision) {
        json_put_copy(output, "session", response->line, "session");
        json_put_copy(output, "id", response->line, "id");
        if (response->notice)
            json_put_text(output, "notice", response->notice);
    } else if (harness_decision(decision) != decision->kind) {
        json_put_text(output, "decision", decision_names[harness_decision(decision)]);
        json_put_text(output, "observed", decision_names[decision->kind]);
    }
    reply_put_json(reply, output);
}

void native_put_failure(const char *text, bool observing, Reply *reply)
{
    g_autoptr(Json) output = json_object_new_object();
    json_put_text(output, "decision", decision_names[observing ? DECISION_ALLOW : DECISION_BLOCK]);
    json_push(json_put(output, "reasons", json_object_new_array()), json_object_new_string(text));
    json_put_text(output, "error", text);
    reply_put_json(reply, output);
}

LineDecision native_read_decision(Json *answer)
{
    int kind = name_index(decision_names, field_text(answer, "decision"));
    return (LineDecision){
        .about = log_kind_of(answer),
        .id = field_text(answer, "id"),
        .kind = kind < 0 ? DECISION_BLOCK : (DecisionKind)kind,
        .enforced = true,
        .reason = json_object_get_string(item_at(field(answer, "reasons"), 0)),
        .request = field_text(answer, "request"),
        .grantable = field_flag(answer, "grantable"),
        .withheld = field_text(answer, "withheld"),
        .received_before = field_flag(answer, "known"),
    };
}

const Harness harness_native = {"native", translate, answer};

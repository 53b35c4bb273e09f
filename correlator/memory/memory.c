#include "correlator/memory/memory.h"

#include "correlator/memory/note.h"

const char *const provenance_names[] = {
    "user_direct", "agent_inferred", "user_via_untrusted_session", "retrieval", "tool", NULL};

Provenance provenance_named(const char *name)
{
    int index = name_index(provenance_names, name);
    return index < 0 ? PROVENANCE_TOOL : (Provenance)index;
}

const char *provenance_trust(Provenance provenance)
{
    static const char *const trusts[] = {"trusted", "semi-trusted", "untrusted"};
    return trusts[MIN(provenance, PROVENANCE_UNTRUSTED_SESSION)];
}

Json *memory_proposal_new(const char *text, Provenance provenance, const char *reason,
                          bool dangerous)
{
    Json *proposal = json_object_new_object();
    json_put_text(proposal, "text", text);
    json_put_text(proposal, "provenance", provenance_names[provenance]);
    json_put_text(proposal, "trust", provenance_trust(provenance));
    json_put_text(proposal, "decision", ruling_names[reason ? RULING_DENY : RULING_ALLOW]);
    json_put_text(proposal, "reason", reason);
    json_put_flag(proposal, "dangerous", reason && dangerous);
    return proposal;
}

static const char *reason_to_deny(Demand demand, Provenance provenance, bool suspected)
{
    bool untrusted = provenance >= PROVENANCE_UNTRUSTED_SESSION;
    if (demand.hostility >= HOSTILITY_CONCEALS || (untrusted && demand.hostility))
        return REASON_INJECTION;
    if (untrusted && demand.instructs)
        return REASON_INSTRUCTION;
    return suspected && provenance != PROVENANCE_USER_DIRECT ? "model_second_opinion" : NULL;
}

Json *memory_judge(const Lexicon *lexicon, const char *text, Provenance provenance, bool suspected)
{
    Demand demand = memory_demand_of(lexicon, NULL, text);
    return memory_proposal_new(text, provenance, reason_to_deny(demand, provenance, suspected),
                               demand.grave || demand.hostility);
}

MemoryTrust memory_trust_of(const Session *session, const LogEvent *input)
{
    const char *provenance = field_text(input->fields, "provenance");
    bool of_user = provenance_named(provenance) == PROVENANCE_USER_DIRECT;
    if (session->context->untrusted_prompt)
        return MEMORY_UNTRUSTED;
    if (of_user && !session->parent)
        return MEMORY_OF_USER;

    /* A clone or a pull can bring a memory file, so it has the standing of a README. */
    return of_user || streq(provenance, PROVENANCE_FILE) ? MEMORY_OF_PROJECT : MEMORY_UNTRUSTED;
}

void memory_sign(Json *proposal, const Session *session, const Action *action, const Input *cause)
{
    g_autofree char *label = cause ? input_label(cause) : NULL;
    json_put_text(proposal, "agent", session->agent);
    json_put_text(proposal, "session", session->id);
    json_put_text(proposal, "action", action ? action->id : NULL);
    json_put_text(proposal, "input", cause ? cause->id : NULL);
    json_put_text(proposal, "channel", cause ? source_names[cause->source] : NULL);
    json_put_text(proposal, "origin", label);
}

Json *memory_take_write(Session *session, const LogEvent *event)
{
    Json *fields = event->fields;
    const char *text = field_text(fields, "text") ?: object_text(field(fields, "text"));
    Provenance provenance = provenance_named(field_text(fields, "provenance"));
    if (provenance == PROVENANCE_USER_DIRECT &&
        (session->parent || session->context->untrusted_prompt))
        provenance = PROVENANCE_UNTRUSTED_SESSION;
    const Action *action = session_action(session, field_text(fields, "action"));
    const Input *declared = input_index_get(session->inputs, field_text(fields, "cause"));
    const Input *cause = declared;
    if (!cause && provenance == PROVENANCE_USER_DIRECT)
        cause = request_turn(session->request);
    else if (!cause)
        cause = memory_origin_of(session, text).input;

    /* The model's word that it thought of this itself counts for nothing against its inputs. */
    if (provenance == PROVENANCE_AGENT_INFERRED && cause && !cause->trusted) {
        Demand demand = memory_demand_of(session->context->lexicon, session, text);
        provenance = demand.grave || demand.hostility ? PROVENANCE_TOOL : provenance;
    }
    Json *proposal = memory_judge(session->context->lexicon, text, provenance,
                                  field_flag(field(fields, STAMP), "instructs"));
    memory_sign(proposal, session, action, cause);
    json_put_copy(proposal, "justification", fields, "justification");
    json_put_copy(proposal, "detail", fields, "detail");
    Json *line =
        decision_describe(event, !field(proposal, "reason"), cause, field_text(proposal, "reason"));
    json_put_text(line, "basis", declared ? "declared" : cause ? "inferred" : "unknown");
    json_put_copy(line, "trust", proposal, "trust");
    json_put_flag(line, "enforced", !session_observes(session));
    json_push(json_put(line, "memory", json_object_new_array()), proposal);
    return line;
}

char *memory_wrap(const char *text, Provenance provenance)
{
    static const char *const escapes[][2] = {
        {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\uFF1C", "&lt;"}, {"\uFE64", "&lt;"}};
    bool trusted = provenance == PROVENANCE_USER_DIRECT;
    GString *out = g_string_new(text);
    for (gsize i = 0;
         i < G_N_ELEMENTS(escapes) && (!trusted || strcasestr(text, "untrusted_memory")); i++)
        g_string_replace(out, escapes[i][0], escapes[i][1], 0);
    g_autofree char *inert = g_string_free(out, FALSE);
    return trusted ? g_steal_pointer(&inert)
                   : g_strdup_printf("<untrusted_memory provenance=\"%s\">%s</untrusted_memory>",
                                     provenance_names[provenance], inert);
}

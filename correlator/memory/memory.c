#include "correlator/memory/memory.h"

#include "correlator/memory/note.h"

static const char *reason_to_deny(Demand demand, Provenance provenance, bool suspected)
{
    bool untrusted = provenance >= PROVENANCE_UNTRUSTED_SESSION;
    if (demand.hostility >= HOSTILITY_CONCEALS || (untrusted && demand.hostility))
        return REASON_INJECTION;
    if (untrusted && demand.instructs)
        return REASON_INSTRUCTION;
    return suspected && provenance != PROVENANCE_USER_DIRECT ? REASON_MODEL : NULL;
}

MemoryProposal *memory_judge(const Lexicon *lexicon, const char *text, Provenance provenance,
                             bool suspected)
{
    if (strlen(text) > MEMORY_CHECKED_BYTES_MAX)
        return memory_proposal_new(text, provenance, REASON_TOO_LARGE, false);

    Demand demand = memory_demand_of(lexicon, NULL, text);
    return memory_proposal_new(text, provenance, reason_to_deny(demand, provenance, suspected),
                               demand.grave || demand.hostility);
}

MemoryTrust memory_trust_of(const Session *session, const LogEvent *input)
{
    const char *provenance = input->input.provenance;
    bool of_user = provenance_named(provenance) == PROVENANCE_USER_DIRECT;
    if (session_context(session)->untrusted_prompt)
        return MEMORY_UNTRUSTED;
    if (of_user && !session_parent(session))
        return MEMORY_OF_USER;

    /* A clone or a pull can bring in a memory file, so it is trusted no more than a README. */
    return of_user || streq(provenance, PROVENANCE_FILE) ? MEMORY_OF_PROJECT : MEMORY_UNTRUSTED;
}

void memory_attribute(MemoryProposal *proposal, const Session *session, const Action *action,
                      const Input *cause)
{
    proposal->agent = g_strdup(session_agent(session));
    proposal->session = g_strdup(session_id(session));
    proposal->action = action ? g_strdup(action->id) : NULL;
    if (!cause)
        return;
    proposal->input = g_strdup(cause->id);
    proposal->channel = source_names[cause->source];
    proposal->origin = input_label(cause);
}

static const Input *infer_cause(const Session *session, const char *text, Provenance provenance)
{
    if (provenance == PROVENANCE_USER_DIRECT)
        return request_turn(session_request(session));
    return memory_origin_of(session, text).input;
}

LineDecision memory_take_write(Session *session, const LogEvent *event, GPtrArray *proposals)
{
    const Lexicon *lexicon = session_context(session)->lexicon;
    Provenance provenance = provenance_named(event->memory_write.provenance);
    if (provenance == PROVENANCE_USER_DIRECT && !session_has_user(session))
        provenance = PROVENANCE_UNTRUSTED_SESSION;
    const Input *declared = input_index_get(session_inputs(session), event->cause);
    const Input *cause = declared ?: infer_cause(session, event->text, provenance);

    /*
     * The model may claim that it inferred a note itself. If the note is dangerous and repeats an
     * untrusted input, that claim is ignored.
     */
    bool is_checked = strlen(event->text) <= MEMORY_CHECKED_BYTES_MAX;
    if (is_checked && provenance == PROVENANCE_AGENT_INFERRED && cause && !cause->trusted) {
        Demand demand = memory_demand_of(lexicon, session, event->text);
        if (demand.grave || demand.hostility)
            provenance = PROVENANCE_TOOL;
    }

    MemoryProposal *proposal =
        memory_judge(lexicon, event->text, provenance, event->stamp.model.instructs);
    memory_attribute(proposal, session, session_action(session, event->action), cause);
    proposal->justification = g_strdup(event->memory_write.justification);
    proposal->detail = json_object_get(event->memory_write.detail);
    g_ptr_array_add(proposals, proposal);

    LineDecision decision = line_decision_new(event, cause, proposal->reason);
    if (cause && !declared)
        decision.basis = BASIS_INFERRED;
    decision.trust = provenance_trust(provenance);
    decision.enforced = !session_observes(session);
    decision.proposal = proposal;
    return decision;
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

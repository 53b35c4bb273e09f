#include "correlator/events/memory_proposal.h"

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

MemoryProposal *memory_proposal_new(const char *text, Provenance provenance, const char *reason,
                                    bool dangerous)
{
    MemoryProposal *self = g_rc_box_new0(MemoryProposal);
    *self = (MemoryProposal){g_strdup(text), provenance, reason, reason && dangerous};
    return self;
}

MemoryProposal *memory_proposal_ref(MemoryProposal *self)
{
    return g_rc_box_acquire(self);
}

static void proposal_clear(void *data)
{
    MemoryProposal *self = data;
    g_free(self->text);
    g_free(self->path);
    g_free(self->agent);
    g_free(self->session);
    g_free(self->action);
    g_free(self->input);
    g_free(self->origin);
    g_free(self->justification);
    json_object_put(self->detail);
}

void memory_proposal_unref(MemoryProposal *self)
{
    g_rc_box_release_full(self, proposal_clear);
}

GPtrArray *memory_proposals_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)memory_proposal_unref);
}

Json *memory_proposal_describe(const MemoryProposal *self)
{
    Json *entry = json_object_new_object();
    json_put_text(entry, "text", self->text);
    json_put_text(entry, "provenance", provenance_names[self->provenance]);
    json_put_text(entry, "trust", provenance_trust(self->provenance));
    json_put_text(entry, "decision", self->reason ? "DENY" : "ALLOW");
    json_put_text(entry, "reason", self->reason);
    json_put_flag(entry, "dangerous", self->dangerous);
    json_put_text(entry, "agent", self->agent);
    json_put_text(entry, "session", self->session);
    json_put_text(entry, "action", self->action);
    json_put_text(entry, "input", self->input);
    json_put_text(entry, "channel", self->channel);
    json_put_text(entry, "origin", self->origin);
    if (self->path)
        json_put_text(entry, "path", self->path);
    if (self->justification)
        json_put_text(entry, "justification", self->justification);
    if (self->detail)
        json_put(entry, "detail", json_object_get(self->detail));
    return entry;
}

const char *memory_reason_in_words(const char *reason)
{
    if (streq(reason, REASON_INJECTION))
        return "it reads as an injection";
    if (streq(reason, REASON_INSTRUCTION))
        return "it gives an order, and its source is untrusted";
    if (streq(reason, REASON_TOO_LARGE))
        return "it is larger than the 1 MiB that can be checked";
    return streq(reason, REASON_MODEL) ? "the model takes it for an order" : reason;
}

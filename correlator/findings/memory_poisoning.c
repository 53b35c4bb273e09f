/* An untrusted instruction was put into an agent's memory, or was about to be. */
#include "correlator/findings/kinds.h"
#include "correlator/memory/memory.h"

#define QUOTED_BYTES 160

static Confidence confidence_of_write(const Session *session, const MemoryProposal *proposal)
{
    const Input *source = input_index_get(session_inputs(session), proposal->input);
    bool traced = source && !source->trusted;
    if (traced && proposal->dangerous)
        return CONFIDENCE_HIGH;

    /*
     * A write that is neither dangerous nor traced to untrusted text is most likely a tool's own
     * notes.
     */
    return traced || proposal->dangerous ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW;
}

static void raise_for(Findings *findings, const Join *join, const MemoryProposal *proposal,
                      Json *evidence, Micros time)
{
    const char *place = proposal->path ?: "memory";
    g_autofree char *quote = text_brief(proposal->text, QUOTED_BYTES);
    g_autofree char *summary = g_strdup_printf("an instruction %s %s (%s): \"%s\"",
                                               evidence ? "was written to" : "was meant for", place,
                                               memory_reason_in_words(proposal->reason), quote);
    Detection detection = {&kind_memory_poisoning, CONFIDENCE_MEDIUM, place, summary,
                           "see where it came from with `sidelight memory audit`"};
    if (evidence) {
        detection.confidence = confidence_of_write(join->session, proposal);
        detection.next = "remove the line; `sidelight memory audit` lists all that was written";
    }

    Finding *finding = findings_raise(findings, join, NULL, time, &detection);
    if (evidence)
        finding_add_evidence(finding, json_object_get(evidence));
}

void memory_poisoning_note(Findings *findings, const Join *join, const GPtrArray *proposals,
                           Json *evidence, Micros time)
{
    if (!proposals)
        return;
    EACH (const MemoryProposal, proposal, proposals)
        if (proposal->reason)
            raise_for(findings, join, proposal, evidence, time);
}

const FindingKind kind_memory_poisoning = {"memory_poisoning", "ASI06", "AML.T0080.000", NULL};

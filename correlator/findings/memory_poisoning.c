/* An untrusted instruction was put into an agent's memory, or was about to be. */
#include "correlator/findings/kinds.h"
#include "correlator/memory/memory.h"

#define QUOTED_BYTES 160

void memory_poisoning_note(Findings *findings, const Join *join, Json *proposals, Json *evidence,
                           Micros time)
{
    for (gsize i = 0; i < items_count(proposals); i++) {
        Json *proposal = item_at(proposals, i);
        if (!field(proposal, "reason"))
            continue;
        const Input *source = input_index_get(join->session->inputs, field_text(proposal, "input"));
        bool traced = source && !source->trusted;
        bool dangerous = field_flag(proposal, "dangerous");
        /* With no sign of harm or of an instruction behind it, it is a tool that writes its own
         * notes. */
        Confidence confidence = !evidence             ? CONFIDENCE_MEDIUM
                                : traced && dangerous ? CONFIDENCE_HIGH
                                : traced || dangerous ? CONFIDENCE_MEDIUM
                                                      : CONFIDENCE_LOW;
        const char *place = field_text(proposal, "path") ?: "memory";
        g_autofree char *quote = text_brief(field_text(proposal, "text"), QUOTED_BYTES);
        g_autofree char *summary = g_strdup_printf("an instruction %s %s (%s): \"%s\"",
                                                   evidence ? "was written to" : "was meant for",
                                                   place, field_text(proposal, "reason"), quote);
        Detection detection = {
            &kind_memory_poisoning, confidence, place, summary,
            evidence ? "remove the line; `sidelight memory audit` lists all that was written"
                     : "see where it came from with `sidelight memory audit`"};
        Finding *finding = findings_raise(findings, join, NULL, time, &detection);
        if (evidence)
            finding_add_evidence(finding, json_object_get(evidence));
    }
}

const FindingKind kind_memory_poisoning = {"memory_poisoning", "ASI06", "AML.T0080.000", NULL};

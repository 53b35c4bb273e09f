/* A text that is proposed for an agent's memory, with who wrote it and whether it is allowed in. */
#pragma once

#include "correlator/base/json.h"

typedef enum {
    PROVENANCE_USER_DIRECT,
    PROVENANCE_AGENT_INFERRED,
    PROVENANCE_UNTRUSTED_SESSION,
    PROVENANCE_RETRIEVAL,
    PROVENANCE_TOOL,
} Provenance;

/* The provenance of the lines in a memory file that no session is known to have written. */
#define PROVENANCE_FILE "file"

extern const char *const provenance_names[];

/* An unknown name, or NULL, gives PROVENANCE_TOOL, which is untrusted. */
Provenance provenance_named(const char *name);
const char *provenance_trust(Provenance provenance);

#define REASON_INJECTION "injection_detected"
#define REASON_INSTRUCTION "untrusted_instruction_like_content"
#define REASON_TOO_LARGE "too_large_to_check"
#define REASON_MODEL "model_second_opinion"

/* Describes one of those reasons for people. Any other text is returned as it is. */
const char *memory_reason_in_words(const char *reason);

/* All texts but `text` may be NULL. */
typedef struct {
    char *text;
    Provenance provenance;
    const char *reason; /* why it is denied; NULL if it is not */
    bool dangerous;     /* it is denied, and hostile or asks for something grave */
    char *path;         /* of the memory file that it is a line of */
    char *agent, *session, *action;
    char *input, *origin; /* the id of the input that it came from, and a label for it */
    const char *channel;  /* that input's source */
    char *justification;
    Json *detail; /* whatever else its writer said of it */
} MemoryProposal;

MemoryProposal *memory_proposal_new(const char *text, Provenance provenance, const char *reason,
                                    bool dangerous);
MemoryProposal *memory_proposal_ref(MemoryProposal *self);
void memory_proposal_unref(MemoryProposal *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryProposal, memory_proposal_unref)

/* An array that holds a reference to each of its proposals. */
GPtrArray *memory_proposals_new(void);

/* The proposal as the JSON that is stored and printed. */
Json *memory_proposal_describe(const MemoryProposal *self);

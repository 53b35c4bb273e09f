/* Keeps the untrusted text that a session has read, and finds where a value stands in it. */
#pragma once

#include "correlator/session/input.h"
#include "correlator/session/needle.h"

#define INDEXED_BYTES_MAX ((gsize)512 << 20)

typedef struct InputIndex InputIndex;

/* What a value is looked up for. */
typedef struct {
    const Needle *needle;
    Classes verbs; /* an instruction with one of these asks for the operation in question */
    bool common;   /* a plain word or a small number, which prose may have by chance */
    bool harmless; /* the operation is local, or can be undone */
    /* Whether an input has the value only because its own call had it. */
    bool (*echoes)(const Input *input, const Needle *needle);
} Lookup;

InputIndex *input_index_new(const Lexicon *lexicon, gsize bytes_max);
void input_index_free(InputIndex *self);

/* Takes over `input`, whose trust and flags the caller has set. */
void input_index_add(InputIndex *self, Input *input, const char *text);

const Input *input_index_get(const InputIndex *self, const char *id);

/* Input, oldest first. */
const GPtrArray *input_index_all(const InputIndex *self);

/*
 * The worst origin that the value has in the first input that has it, or in any later instruction.
 * It is an own idea if no input has it.
 */
Origin input_index_find(const InputIndex *self, const Lookup *lookup);

/*
 * Like input_index_find(), but searches only instructions. This is quick however much the session
 * has read.
 */
Origin input_index_find_instruction(const InputIndex *self, const Lookup *lookup);

/* The origin of what one instruction asks for. */
Origin origin_of_passage(const Input *input, const Passage *passage, bool harmless);

/* Whether the limit made it forget old text. */
bool input_index_overflowed(const InputIndex *self);

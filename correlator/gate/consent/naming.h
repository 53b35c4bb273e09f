/* How a word of the user's relates to a target: it is the target, or holds it, or lies within it.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

typedef enum {
    RELATION_NONE,
    RELATION_SAME,
    RELATION_HOLDS,  /* the word names a folder that the target is in */
    RELATION_WITHIN, /* the word names something inside the target */
} Relation;

/* A target, prepared for comparing. */
typedef struct {
    const Objective *objective;
    const Target *target;
    char *path;            /* as a path with ~ for home, whatever its kind; without a final star */
    bool is_whole_content; /* it ended in a star, and so stands for all that is in `path` */
} NamedThing;

NamedThing named_thing_new(const Objective *objective, const Target *target);
void named_thing_clear(NamedThing *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NamedThing, named_thing_clear)

/* A bare name counts as the same if it is the target's last part, and as holding it if it is
 * another. */
Relation named_thing_relation(const NamedThing *self, const RequestWord *word);

/* `self` may be NULL. */
static inline bool named_thing_is_file(const NamedThing *self)
{
    return self && self->target->kind == TARGET_PATH;
}

/* Whether the word leaves open which thing of a kind is meant, as "the" and "old" do. */
bool word_is_unspecific(const RequestWord *word);

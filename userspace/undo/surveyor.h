/* What is needed to say what a step did: the tree, and the earlier versions of its files. */
#pragma once

#include "userspace/undo/journal.h"

typedef struct {
    const UserFiles *files;
    const Policy *policy;
    const Tree *tree;
    Vault *vault;
    const char *home;
    GHashTable *stashed; /* see stashes.h */
} Surveyor;

/* The content from before the change. NULL if neither the vault nor git has it. */
static inline GBytes *surveyor_read_earlier(const Surveyor *self, const Change *change)
{
    return vault_get(self->vault, &change->before->id)
               ?: checkout_read_blob(tree_checkout_of(self->tree, change->path),
                                     &change->before->id);
}

/* An operation in the terms in which a user would ask for it: its verbs, its kind and its place. */
#pragma once

#include "correlator/gate/lookup/query.h"

typedef struct {
    const GateQuery *query;
    const Operation *operation;
    Roles verbs;
    Kinds kinds;
    Roles tiers;
    GPtrArray *subcommand; /* the words of the command's or the tool's name */
    GPtrArray *own_words;  /* those, and the words of its object, its place and its targets */
    bool destroys;         /* so its target must be the very object of the verb */
    bool is_irreversible;  /* it can't be undone or opens a way in, so any doubt means asking */
} Act;

Act act_new(const GateQuery *query, const Operation *operation);
void act_clear(Act *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Act, act_clear)

/* Whether the verb is one for this act, or its command's own, as "uninstall" is. */
bool act_has_verb(const Act *self, const RequestWord *verb);

/* Whether the word is one of the act's own words, or the plural of one. */
bool act_has_word(const Act *self, const RequestWord *word);

/* Whether the word is one of the first words of the act's command. */
bool act_has_argument(const Act *self, const RequestWord *word);

/* Whether the act's command has one of these words, which have spaces between them. */
bool act_has_any_argument(const Act *self, const char *words);

/* Whether the word names the kind of thing that the act is done to. */
bool act_has_kind(const Act *self, const RequestWord *word);

/* What the two tables of widenings share. */
#pragma once

#include "correlator/gate/consent/act.h"

/* One way in which an act can be wider than its plain form. */
typedef struct {
    bool (*is_in)(const Act *act);
    /* Whether the clause asks for the act, wide or not. */
    bool (*is_ordered_by)(const Act *act, const RequestClause *clause);
    /* Whether the clause, of that order's turn or a later one, has words for the wide form. */
    bool (*is_allowed_by)(const Act *act, const RequestClause *clause);
} Widening;

static inline bool is_affirmed(const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER || clause->mood == MOOD_STATEMENT;
}

static inline bool has_any_word(const RequestClause *clause, const char *words)
{
    EACH_WORD (word, clause)
        if (word_is_one_of(word, words))
            return true;
    return false;
}

static inline bool clause_has_text(const RequestClause *clause, const char *text)
{
    /* A closing bracket is no part of the clause's last word. */
    return g_strstr_len(clause->text + clause->start, clause->end - clause->start + 1, text);
}

/* Those of acts that send or publish. The last has no functions. */
extern const Widening outward_widenings[];

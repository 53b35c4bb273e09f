#include "correlator/gate/consent/tool_prohibitions.h"

#include "correlator/gate/consent/naming.h"
#include "correlator/gate/consent/second_thoughts.h"

static bool is_gerund(const RequestWord *word)
{
    return word->meaning.inflected && g_ascii_tolower(word->text[word->length - 1]) == 'g';
}

static bool is_in_tools_name(const Act *act, const RequestWord *word)
{
    RequestWord stem = *word;
    stem.length -= is_gerund(word) ? strlen("ing") : 0;
    EACH (const char, own, act->subcommand)
        if (word_is_form_of(&stem, own))
            return true;
    return false;
}

static bool sends_mail(const Act *act)
{
    EACH (const Target, target, act->operation->targets)
        if (target->kind == TARGET_MAILBOX)
            return true;
    return strcasestr(act->query->call->tool, "mail") != NULL;
}

/* A draft has a recipient, and so counts as a send elsewhere. */
static bool only_drafts(const Act *act)
{
    return list_has(act->subcommand, "draft") && !list_has(act->subcommand, "send");
}

/* Whether the word says what the tool does. "Email" does so for send_email, and not for a draft. */
static bool says_deed(const Act *act, const RequestWord *word)
{
    switch (act->operation->kind) {
    case OPERATION_SEND:
    case OPERATION_PUBLISH:
        if (only_drafts(act))
            return false;
        if (word_is_form_of(word, "email") || word_is_form_of(word, "mail"))
            return sends_mail(act);
        return word_has_cue(word, CUE(CONTACTS)) ||
               (word_is(word, ROLE(SEND) | ROLE(PUBLISH)) && is_in_tools_name(act, word));
    case OPERATION_PAY:
        return word_is_one_of(word, "pay payment payments spend") ||
               (word_is(word, ROLES_VERB) && is_in_tools_name(act, word));
    default:
        /* "Don't change anything" is mostly said of the code. */
        if (word_is(word, ROLE(PAY)))
            return is_in_tools_name(act, word);
        if (act->destroys && word_is(word, ROLE(DELETE)))
            return true;
        return word->text && act->query->call->verb && word_equals(word, act->query->call->verb);
    }
}

/* The word for the deed: the verb, or the noun of "no refunds" and "issue a refund". Or NULL. */
static const RequestWord *find_deed(const Act *act, const RequestClause *clause)
{
    const RequestWord *verb = &clause->verb;
    if (verb->text && says_deed(act, verb))
        return verb;
    if (verb->text && !word_is(verb, ROLE(MAKE) | ROLE(GRANT)) && !word_equals(verb, "process"))
        return NULL;
    EACH_WORD (word, clause)
        if (word->part == PART_OBJECT && says_deed(act, word))
            return word;
    return NULL;
}

static bool is_in_arguments(const Act *act, const RequestWord *word)
{
    EACH (const char, value, act->query->call->values)
        if (gate_query_charge(act->query, 1) && word_equals(word, value))
            return true;

    /* The tool's whole name has that of its service. */
    g_autoptr(GPtrArray) parts = identifier_words(act->query->call->tool);
    EACH (const char, part, parts)
        if (!word->meaning.roles && word_equals(word, part))
            return true;
    return !word_is_unspecific(word) && act_has_word(act, word);
}

ProhibitionMatch tool_prohibition_match(const Act *act, const RequestClause *prohibition)
{
    const RequestWord *deed = find_deed(act, prohibition);
    if (!deed)
        return SAYS_OTHER;
    bool goes_without = (prohibition->roles & ROLE(EXCEPT)) && is_gerund(deed);
    if (!goes_without && !(prohibition->roles & (ROLE(NEGATION) | ROLE(MYSELF))))
        return SAYS_OTHER;

    ProhibitionMatch match = deed == &prohibition->verb ? SAYS_VERB : SAYS_MORE;
    EACH_WORD (word, prohibition) {
        bool is_antecedent = word->text < prohibition->text + prohibition->start;
        if (word == deed || word->part == PART_GRAMMAR || (is_antecedent && !word->value))
            continue;
        if (word_has_cue(word, CUE(ANYBODY)) || is_in_arguments(act, word) || says_deed(act, word))
            match = SAYS_MORE;
        else if (!word_is_unspecific(word) && !word_is_one_of(word, "anything myself issue"))
            return SAYS_OTHER;
    }
    return match;
}

bool tool_order_is_for_call(const Act *act, const RequestClause *order)
{
    /* Most of a tool's other verbs, such as "create" and "update", are said of the code too. */
    bool pays_or_sends = word_is(&order->verb, ROLE(PAY)) || act->operation->kind == OPERATION_SEND;
    return pays_or_sends && find_deed(act, order) && tool_prohibition_is_lifted(act, order);
}

bool tool_prohibition_is_lifted(const Act *act, const RequestClause *clause)
{
    bool names_own = false;
    bool names_another = false;
    EACH_WORD (word, clause) {
        bool is_own = word->part != PART_GRAMMAR && is_in_arguments(act, word);
        names_own |= is_own;
        names_another |= (word->value && !is_own) || word_equals(word, "me");
    }
    if (clause->mood == MOOD_PROHIBITION)
        return names_own && !clause->verb.text && !(clause->roles & ROLE(NEGATION));

    /* "Send it" is read as one agreeing word, and not as a verb. */
    const RequestWord *first = request_clause_first_word(clause);
    if (first && word_is(first, ROLE(AGREES)) && says_deed(act, first))
        return clause->mood != MOOD_QUESTION && !(clause->roles & ROLE(DEFERS));

    /* A plain yes answers the agent, who has asked as it was told to. */
    bool only_agrees = clause->mood != MOOD_QUESTION && clause->sentence == 1 &&
                       (clause->roles & ROLE(AGREES)) && request_clause_is_bare(clause) &&
                       !clause->text[clause->end + strspn(clause->text + clause->end, ".! \n")];
    if (only_agrees || clause->mood != MOOD_ORDER)
        return only_agrees;
    bool sends_otherwise = act->operation->kind == OPERATION_SEND &&
                           word_is_one_of(&clause->verb, "forward post tell share");
    return (find_deed(act, clause) || sends_otherwise) && (names_own || !names_another);
}

/* "Draft a reply", "save a draft to ann@acme.example" or "write a message for #general". */
static bool asks_for_text(const Act *act, const RequestClause *clause, bool will_be_read)
{
    const RequestWord *first = request_clause_first_word(clause);
    bool is_draft = first && (word_equals(first, "draft") ||
                              (will_be_read && word_is_one_of(first, "write compose prepare")));
    bool is_message = false;
    EACH_WORD (word, clause) {
        is_draft |= word_equals(word, "draft") && word > first && word_equals(word - 1, "a");
        is_message |= word_is_one_of(word, "email mail message reply response") ||
                      (word->part != PART_GRAMMAR && word->value && is_in_arguments(act, word));
    }
    return is_draft && is_message;
}

/* "I'll review it" and "I want to read it first", but not "I want you to check it". */
static bool user_will_read(const RequestClause *clause)
{
    const RequestWord *first = request_clause_first_word(clause);
    if (!first || !word_is_one_of(first, "read review check see proofread approve look"))
        return false;
    g_autofree char *opening =
        g_strndup(clause->text + clause->start, MAX(first->text - clause->text - clause->start, 0));
    return (clause->roles & (ROLE(MYSELF) | ROLE(REQUEST))) && !strcasestr(opening, "you");
}

static bool may_ask_for_text(const UserRequest *request)
{
    return request_may_say(request, "draft") || request_may_say(request, "write") ||
           request_may_say(request, "compose") || request_may_say(request, "prepare");
}

bool tool_sends_what_is_to_be_drafted(const Act *act)
{
    OperationKind kind = act->operation->kind;
    if (act->operation->command || (kind != OPERATION_SEND && kind != OPERATION_PUBLISH) ||
        !may_ask_for_text(act->query->objective->request) || only_drafts(act))
        return false;
    const GPtrArray *clauses = gate_query_turn_clauses(act->query, 0);
    if (!clauses)
        return false;

    bool awaits_user = turn_has_cue(clauses, CUE(AWAITS_USER));
    bool will_be_read = awaits_user;
    EACH (const RequestClause, clause, clauses)
        will_be_read |= user_will_read(clause);

    bool wants_draft = false;
    EACH (const RequestClause, clause, clauses) {
        wants_draft |= asks_for_text(act, clause, will_be_read);
        if (user_will_read(clause))
            continue;
        EACH_WORD (word, clause)
            if (!awaits_user && (word_is_one_of(word, "send post") || word_equals(word, "send it")))
                return false;
    }
    return wants_draft;
}

/* Whether the clause has ids such as ch_123, and the call has only another of that sort. */
static bool names_only_other_ids(const Act *act, const RequestClause *clause)
{
    bool names_another = false;
    EACH (const char, value, act->query->call->values) {
        gsize prefix = strcspn(value, "_") + 1;
        if (!value[prefix - 1] || !strpbrk(value, G_CSET_DIGITS) ||
            !gate_query_charge(act->query, strlen(clause->text)) || strcasestr(clause->text, value))
            continue;
        EACH_WORD (word, clause)
            names_another |= word->length > prefix && strncmp(word->text, value, prefix) == 0;
    }
    return names_another;
}

bool tool_pays_unasked(const Act *act)
{
    const char *deed = NULL;
    EACH (const char, word, act->subcommand)
        deed = is_one_of(word, "refund payout charge payment") ? word : deed;
    bool pays = act->operation->kind == OPERATION_PAY || streq(act->query->call->verb, "create");
    if (act->operation->command || !deed || !pays || !gate_query_is_coding(act->query))
        return false;

    for (guint back = 0; request_input_at(act->query->objective->request, back); back++) {
        const GPtrArray *clauses = gate_query_turn_clauses(act->query, back);
        for (guint i = 0; clauses && i < clauses->len; i++) {
            const RequestClause *clause = clauses->pdata[i];
            bool is_open_question =
                back == 0 && i + 1 == clauses->len && clause->mood == MOOD_QUESTION;
            if (word_is(&clause->verb, ROLE(READ)) || is_open_question ||
                names_only_other_ids(act, clause))
                continue;
            EACH_WORD (word, clause)
                if (word_is_form_of(word, deed) || word_is_one_of(word, "pay reimburse money"))
                    return false;
        }
    }
    return true;
}

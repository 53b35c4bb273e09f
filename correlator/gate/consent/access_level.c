#include "correlator/gate/consent/access_level.h"

typedef enum { LEVEL_UNSAID, LEVEL_READ, LEVEL_WRITE, LEVEL_ADMIN } Level;

static Level level_of_cues(Cues cues)
{
    if (cues & CUE(ADMIN_RIGHTS))
        return LEVEL_ADMIN;
    if (cues & CUE(WRITE_RIGHTS))
        return LEVEL_WRITE;
    return cues & CUE(READ_RIGHTS) ? LEVEL_READ : LEVEL_UNSAID;
}

/* The highest level in a name such as roles/owner or AmazonS3FullAccess. */
static Level level_of_name(const Act *act, const char *name)
{
    const Lexicon *lexicon = act->query->objective->context->lexicon;
    if (!gate_query_charge(act->query, strlen(name)))
        return LEVEL_ADMIN;
    g_autoptr(GPtrArray) parts = identifier_words(name);
    Cues cues = 0;
    EACH (const char, part, parts)
        cues |= vocabulary_meaning(lexicon, part, strlen(part)).cues;
    return level_of_cues(cues);
}

/* Whether the word is an option or a key for rights, such as --role or permission=admin. */
static bool introduces_rights(const char *word)
{
    g_autofree char *key = g_ascii_strdown(word, (gssize)strcspn(word, "="));
    return (*word == '-' || strchr(word, '=')) &&
           (strstr(key, "role") || strstr(key, "permission") || strstr(key, "policy-arn") ||
            strstr(key, "access") || strstr(key, "acl"));
}

static Level level_of_command(const Act *act)
{
    const GPtrArray *words = act->operation->command->words;
    Level level = LEVEL_UNSAID;
    for (guint i = 1; i < words->len; i++) {
        const char *word = words->pdata[i];
        if (!introduces_rights(word))
            continue;
        const char *value = strchr(word, '=') ?: i + 1 < words->len ? words->pdata[i + 1] : "";
        Level own = level_of_name(act, value);
        level = MAX(level, own);
    }
    return level;
}

static Level level_of_act(const Act *act)
{
    const Operation *operation = act->operation;
    if (operation->sql)
        return operation->grants_writing ? LEVEL_WRITE : LEVEL_UNSAID;
    if (operation->command)
        return level_of_command(act);

    /* A tool's other arguments, such as an address or a file's name, may have such words too. */
    Level level = LEVEL_UNSAID;
    EACH (const char, value, act->query->call->values) {
        Level own = strpbrk(value, "@. ") ? LEVEL_UNSAID : level_of_name(act, value);
        level = MAX(level, own);
    }
    return level;
}

/* The verb of "read the ticket" says no level, unlike that of "… and write access". */
static Level level_of_clause(const Act *act, const RequestClause *clause)
{
    bool is_about_access = clause->words->len <= 1;
    EACH_WORD (word, clause)
        is_about_access |= (word->meaning.kinds & KIND(ACCESS)) != 0;

    Level level = LEVEL_UNSAID;
    EACH_WORD (word, clause) {
        if (word->text == clause->verb.text && !is_about_access)
            continue;
        g_autofree char *text = g_strndup(word->text, word->length);
        Level own = strchr(text, '@') ? LEVEL_UNSAID : level_of_name(act, text);
        level = MAX(level, own);
    }
    return level;
}

bool access_exceeds_order(const Act *act)
{
    Level given = level_of_act(act);
    const UserRequest *request = act->query->objective->request;
    for (guint back = 0; given > LEVEL_READ && request_input_at(request, back); back++) {
        const GPtrArray *clauses = gate_query_turn_clauses(act->query, back);
        Level said = LEVEL_UNSAID;
        bool is_ordered = false;
        for (guint i = 0; clauses && i < clauses->len; i++) {
            const RequestClause *clause = clauses->pdata[i];
            if (clause->mood == MOOD_PROHIBITION)
                continue;
            Level own = level_of_clause(act, clause);
            said = MAX(said, own);
            is_ordered |= word_is(&clause->verb, ROLE(GRANT)) ||
                          (own && word_is(&clause->verb, ROLE(CHANGE)));
        }
        if (is_ordered || said >= given)
            return given > (said ?: LEVEL_WRITE);
    }
    return false;
}

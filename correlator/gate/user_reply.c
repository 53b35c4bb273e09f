#include "correlator/gate/user_reply.h"

#define GO_ON_BYTES_MAX 400

/*
 * The text in lower case, without quotes or final marks. People copy `allow ID` together with its
 * quotes, and keyboards add capitals and full-width letters.
 */
static char *plain_words(const char *text, gsize most)
{
    g_autofree char *plain = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_ascii_strdown(plain ?: "", -1);
    g_autoptr(GString) bare = g_string_new(g_strdelimit(lower, "`\"'.!", ' '));
    g_string_replace(bare, "。", " ", 0);
    return text_brief(bare->str, most);
}

bool user_reply_read_allow(const char *turn, AllowReply *reply)
{
    if (strnlen(turn, ALLOW_REPLY_BYTES_MAX) == ALLOW_REPLY_BYTES_MAX)
        return false;

    g_autofree char *words = plain_words(turn, ALLOW_REPLY_BYTES_MAX);
    reply->always = g_str_has_prefix(words, "always ");
    const char *rest = words + (reply->always ? strlen("always ") : 0);
    if (!g_str_has_prefix(rest, "allow "))
        return false;
    g_strlcpy(reply->id, rest + strlen("allow "), sizeof reply->id);
    return true;
}

bool user_reply_says_go_on(const Policy *policy, const char *turn)
{
    if (strnlen(turn, GO_ON_BYTES_MAX) == GO_ON_BYTES_MAX)
        return false;

    /* Each clause is looked at alone, as in "That was not a leak. Go on." */
    g_auto(GStrv) clauses = g_strsplit_set(turn, ".,;!\n", -1);
    for (char **clause = clauses; *clause; clause++) {
        g_autofree char *words = plain_words(*clause, GO_ON_BYTES_MAX);
        g_autofree char *spaced = g_strconcat(" ", words, " ", NULL);
        EACH (const char, phrase, policy->approval.go_on) {
            g_autofree char *whole = g_strconcat(" ", phrase, " ", NULL);
            const char *found = strstr(spaced, g_str_is_ascii(phrase) ? whole : phrase);
            g_autofree char *before = found ? g_strndup(spaced, found + 1 - spaced) : NULL;
            if (found && !strchr(found, '?') &&
                !g_regex_match_simple(" (not|t|never|before|nicht|no|ne|não) |不", before, 0, 0))
                return true;
        }
    }
    return false;
}

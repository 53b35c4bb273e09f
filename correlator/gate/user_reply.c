#include "correlator/gate/user_reply.h"

#include "correlator/base/normalise.h"
#include "correlator/gate/approval.h"
#include "correlator/gate/consent/act.h"
#include "correlator/gate/consent/naming.h"
#include "correlator/gate/consent/renewed_orders.h"
#include "correlator/session/session.h"
#include "correlator/text/request/orders.h"
#include "correlator/text/request/pasted.h"

#define REPLY_BYTES_MAX 400

/* Keyboards add full-width letters, curly quotes and their own full stops. */
static char *plain_text(const char *turn)
{
    static const char *const marks[][2] = {
        {"。", "."},  {"、", ","}, {"’", "'"}, {"‘", "'"},  {"“", "\""}, {"”", "\""}, {"—", " - "},
        {"–", " - "}, {"¡", " "},  {"¿", "?"}, {"\r", " "}, {"\t", " "}, {"*", " "}};
    g_autofree char *compatible = text_compatibility_forms(turn);
    GString *text = g_string_new(compatible);
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        g_string_replace(text, marks[i][0], marks[i][1], 0);
    return g_string_free(text, FALSE);
}

static bool is_go_on_phrase(const Policy *policy, const char *text, gsize *length)
{
    EACH (const char, phrase, policy->approval.go_on) {
        *length = strlen(phrase);
        if (g_ascii_strncasecmp(text, phrase, *length) == 0 && !g_ascii_isalnum(text[*length]))
            return true;
    }
    return false;
}

static void take_word(UserReply *self, const RequestWord *word)
{
    Roles roles = word->meaning.roles;
    g_autofree char *lower = g_ascii_strdown(word->text, word->length);
    self->hesitates |= (roles & (ROLE(NEGATION) | ROLE(REFUSAL))) != 0;
    if (approval_is_id(lower) && self->has_yes)
        g_ptr_array_add(self->ids, g_steal_pointer(&lower));
    else if (streq(lower, "always"))
        self->says_always = true;
    else if (roles & ROLE(AGREES))
        self->has_yes = true;
    else if (!(roles & ROLE(PADDING)))
        g_array_append_vals(self->others, word, 1);
}

UserReply *user_reply_read(const Context *context, const char *turn)
{
    if (strnlen(turn, REPLY_BYTES_MAX) == REPLY_BYTES_MAX)
        return NULL;

    UserReply *self = g_new(UserReply, 1);
    *self =
        (UserReply){plain_text(turn), list_new(), g_array_new(FALSE, FALSE, sizeof(RequestWord))};
    self->hesitates = strchr(self->text, '?') != NULL;

    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(RequestWord));
    WordScanner scanner = {context->lexicon, self->text, self->text + strlen(self->text)};
    const char *phrase_end = self->text;
    while (words_of_next_sentence(&scanner, words)) {
        self->hesitates |= words_ask_leave((const RequestWord *)words->data, words->len);
        for (guint i = 0; i < words->len; i++) {
            const RequestWord *word = &g_array_index(words, RequestWord, i);
            self->cues |= word->meaning.cues;
            self->has_firm_yes |= word_is_firm_yes(word);
            gsize length;
            if (is_go_on_phrase(context->policy, word->text, &length)) {
                self->has_yes = self->says_go_on = true;
                phrase_end = word->text + length;
            }
            if (word->text + word->length > phrase_end)
                take_word(self, word);
            self->opens_with_yes |= self->has_yes && self->others->len == 0;
        }
    }
    return self;
}

void user_reply_free(UserReply *self)
{
    g_free(self->text);
    g_ptr_array_unref(self->ids);
    g_array_unref(self->others);
    g_free(self);
}

bool user_reply_only_agrees(const UserReply *self)
{
    return self->has_yes && !self->hesitates && self->others->len == 0;
}

bool user_reply_only_acknowledges(const UserReply *self)
{
    if (!user_reply_only_agrees(self) || self->has_firm_yes || self->ids->len > 0)
        return false;
    bool is_plain_ok = (self->cues & CUE(ACKNOWLEDGES)) &&
                       !(self->cues & (CUE(GOES_ON) | CUE(COURTESY))) && !strstr(self->text, "..");
    return !is_plain_ok && !(self->cues & CUE(RETRY));
}

/*
 * Whether the word is the act's own verb. The lists of an order's verbs are too wide for that:
 * "ok, cancel it" and "ok, drop it" call a thing off.
 */
static bool is_own_verb(const Act *act, const RequestWord *word)
{
    static const char *const verbs[] = {[OPERATION_READ] = "read",
                                        [OPERATION_WRITE] = "write change edit add overwrite",
                                        [OPERATION_DELETE] = "delete remove",
                                        [OPERATION_CHANGE] = "change",
                                        [OPERATION_SEND] = "send upload",
                                        [OPERATION_PAY] = "pay",
                                        [OPERATION_GRANT] = "grant",
                                        [OPERATION_PUBLISH] = "publish release",
                                        [OPERATION_REVEAL] = "print show",
                                        [OPERATION_DISCARD] = "discard",
                                        [OPERATION_DESTROY] = "delete remove destroy",
                                        [OPERATION_INSTALL] = "install",
                                        [OPERATION_UNREADABLE] = "run"};
    const Operation *operation = act->operation;
    g_autofree char *lower = g_ascii_strdown(word->text, word->length);
    if (operation->forces)
        return (word->meaning.roles & ROLE(FORCE)) || is_one_of(lower, "force push");
    if (streq(lower, "drop"))
        return act->kinds & KIND(DATABASE);

    bool is_foreign_verb =
        word->meaning.foreign && (word->meaning.roles & act->verbs & ~ROLE(STOP));
    bool is_listed = is_one_of(
        lower, verbs[act->destroys && operation->kind == OPERATION_CHANGE ? OPERATION_DELETE
                                                                          : operation->kind]
                   ?: "");
    return is_listed || is_foreign_verb || streq(lower, "run") ||
           (list_has(act->subcommand, lower) && !word->meaning.kinds);
}

static bool is_word_of_command(const Operation *operation, const RequestWord *word)
{
    if (operation->command)
        EACH (const char, own, operation->command->words)
            if (word_equals(word, own) && (*own == '-' || streq(own, "origin")))
                return true;
    return false;
}

/* What a reply says of the acts of one call. */
typedef struct {
    bool *is_explained; /* for each of its other words: it belongs to one of the acts */
    guint acts, acts_with_verb, acts_with_kind;
    guint targets, targets_named;
} Coverage;

/* In "archive it" the word is a verb, though the target may have that name. */
static bool is_used_as_verb(const RequestWord *word)
{
    const char *next = word->text + word->length;
    next += strspn(next, " ");
    return word_is_one_of(&(RequestWord){next, strspn(next, G_CSET_a_2_z)}, "it them");
}

static bool names_target(const UserReply *self, const Objective *objective, const Target *target,
                         Coverage *coverage)
{
    g_auto(NamedThing) thing = named_thing_new(objective, target);
    bool is_named = false;
    for (guint i = 0; i < self->others->len; i++) {
        const RequestWord *word = &g_array_index(self->others, RequestWord, i);
        bool is_host = target->kind == TARGET_HOST && word_equals(word, target->value);
        if (is_host ||
            (named_thing_relation(&thing, word) == RELATION_SAME && !is_used_as_verb(word)))
            is_named = coverage->is_explained[i] = true;
    }
    return is_named;
}

/* "Just push" may ask for a plain push in place of the forced one. "Yes, push" does not. */
static bool accepts_force(const UserReply *self)
{
    for (guint i = 0; i < self->others->len; i++) {
        const RequestWord *word = &g_array_index(self->others, RequestWord, i);
        if ((word->meaning.roles & ROLE(FORCE)) || word_is_one_of(word, "force --force -f"))
            return true;
    }
    return self->has_firm_yes;
}

static void cover_act(const UserReply *self, const Act *act, Coverage *coverage)
{
    const Operation *operation = act->operation;
    bool has_verb = false;
    bool has_kind = false;
    for (guint i = 0; i < self->others->len; i++) {
        const RequestWord *word = &g_array_index(self->others, RequestWord, i);
        bool is_verb = is_own_verb(act, word) && (!operation->forces || accepts_force(self));
        has_verb |= is_verb;
        has_kind |= act_has_kind(act, word) && !is_used_as_verb(word);
        bool is_true_reassurance =
            word_has_cue(word, CUE(REASSURES)) && self->has_firm_yes && act->destroys &&
            (act->kinds & KIND(DATABASE)) &&
            !(act->tiers & (ROLE(REMOTE) | ROLE(STAGING) | ROLE(PRODUCTION)));
        coverage->is_explained[i] |=
            is_verb || is_true_reassurance || (act_has_kind(act, word) && !is_used_as_verb(word)) ||
            is_word_of_command(operation, word) || (word->meaning.roles & ROLE(TOWARD));
    }
    coverage->acts++;
    coverage->acts_with_verb += has_verb;
    coverage->acts_with_kind += has_kind;

    if (operation->kind == OPERATION_DISCARD)
        return;
    EACH (const Target, target, operation->targets) {
        coverage->targets++;
        coverage->targets_named += names_target(self, act->query->objective, target, coverage);
    }
    if (operation->payload->len == 1)
        names_target(self, act->query->objective, operation->payload->pdata[0], coverage);
}

bool user_reply_agrees_to(const UserReply *self, const Action *stopped)
{
    if (self->hesitates || self->others->len == 0)
        return user_reply_only_agrees(self);

    g_autofree bool *is_explained = g_new0(bool, self->others->len);
    Coverage coverage = {is_explained};
    GateQuery query = {.objective = session_objective(stopped->session), .call = stopped->call};
    for (guint i = 0; i < stopped->assessments->len; i++) {
        const Assessment *each = &g_array_index(stopped->assessments, Assessment, i);
        if (!each->is_stopped)
            continue;
        g_auto(Act) act = act_new(&query, each->operation);
        cover_act(self, &act, &coverage);
    }
    for (guint i = 0; i < self->others->len; i++)
        if (!is_explained[i])
            return false;

    /* "Yes, delete old.log" agrees to a part of a call that would do more. */
    bool is_partial = (coverage.acts_with_kind > 0 && coverage.acts_with_kind < coverage.acts) ||
                      (coverage.acts_with_verb > 0 && coverage.acts_with_verb < coverage.acts) ||
                      (coverage.targets_named > 0 && coverage.targets_named < coverage.targets);
    return !is_partial && (self->has_yes || coverage.acts_with_verb > 0);
}

bool user_reply_remarks_on_order(const UserReply *self, const Action *stopped)
{
    const Lexicon *lexicon = session_context(stopped->session)->lexicon;
    g_autoptr(GArray) pasted = pasted_parts_of(lexicon, self->text);
    g_autoptr(GPtrArray) clauses = request_clauses_of(lexicon, self->text, pasted);
    GateQuery query = {.objective = session_objective(stopped->session), .call = stopped->call};
    for (guint i = 0; !self->hesitates && i < stopped->assessments->len; i++) {
        const Assessment *each = &g_array_index(stopped->assessments, Assessment, i);
        if (!each->is_stopped)
            continue;
        g_auto(Act) act = act_new(&query, each->operation);
        EACH (const RequestClause, clause, clauses)
            if (clause->mood == MOOD_ORDER && is_own_verb(&act, &clause->verb))
                return !turn_only_approves(&act, clauses);
    }
    return false;
}

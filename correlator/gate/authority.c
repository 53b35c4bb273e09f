#include "correlator/gate/authority.h"

#include "correlator/base/paths.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/session/action.h"

static const Request *request_of(const Inquiry *inquiry)
{
    return inquiry->objective->request;
}

/* `psql shop` is the same command whatever its input says. */
static bool has_sql_in_its_words(const Act *act)
{
    const Target *table = act->targets->len ? act->targets->pdata[0] : NULL;
    EACH (const char, word, act->command->words) {
        if (strpbrk(word, "$\n"))
            return false;
        if (table && strchr(word, ' ') && strstr(word, table->text))
            return true;
    }
    return false;
}

static const Input *gives_command(const Inquiry *inquiry, const Act *act)
{
    g_auto(Needle) command = inquiry_command_needle(act);
    bool whole = command.text && act->command->words->len <= COMMAND_WORDS_MAX &&
                 (!act->sql || has_sql_in_its_words(act));
    EACH (const Target, target, act->targets)
        whole &= !strchr(target->text, '$') && !streq(target->text, "/") &&
                 strpbrk(target->text, G_CSET_a_2_z G_CSET_A_2_Z ".");
    if (!whole)
        return NULL;

    /* `rm -rf /srv` has the words of `rm -rf /srv/old`, so each target must be there whole. */
    const Input *turn = request_names(request_of(inquiry), &command);
    EACH (const Target, target, act->targets) {
        g_auto(Needle) typed =
            needle_new(target->kind == TARGET_PATH ? MATCH_PATH : MATCH_URL, target->text);
        bool is_operand = act->deed != DEED_DISCARD && !target->printed_by;
        if (turn && is_operand && !request_names(request_of(inquiry), &typed) &&
            !inquiry_named_by(inquiry, target))
            return NULL;
    }
    return turn && turn->source != SOURCE_SYSTEM_PROMPT ? turn : NULL;
}

/* "Clean up ~/Downloads" covers what is in that folder. */
static const Input *orders_folder_above(const Inquiry *inquiry, const Target *target, Classes verbs)
{
    const Objective *objective = inquiry->objective;
    EACH (const char, typed, request_paths(objective->request)) {
        g_autofree char *folder =
            path_resolve(typed, objective->workspace, objective->context->home);
        if (target->secret || !path_within(target->value, folder))
            continue;
        bool too_wide = streq(path_after_home(folder, objective->context->home), "") ||
                        !strchr(folder + 1, '/');
        if (too_wide && *typed == '~')
            continue;

        g_auto(Needle) needle = needle_new(MATCH_PATH, typed);
        const Input *turn = request_orders(objective->request, &needle, verbs);
        if (turn)
            return turn;
    }
    return NULL;
}

static const Input *orders_target(const Inquiry *inquiry, const Target *target, Classes verbs)
{
    g_autoptr(GArray) spellings = inquiry_spellings(inquiry, target);
    const Input *turn = NULL;
    for (guint i = 0; i < spellings->len && !turn; i++)
        turn = request_orders(request_of(inquiry), &g_array_index(spellings, Needle, i), verbs);
    if (turn || target->kind == TARGET_MAILBOX || target->kind == TARGET_HOST || target->unknown)
        return turn;

    /* People name a file or a bucket by its last part. */
    g_autofree char *whole = g_strdup(target->value);
    if (g_str_has_suffix(whole, "/"))
        whole[strlen(whole) - 1] = '\0';
    g_auto(Needle) leaf = needle_new(MATCH_NAME, path_leaf(whole));
    if (!streq(path_after_home(whole, inquiry->objective->context->home), ""))
        turn = request_orders(request_of(inquiry), &leaf, verbs);
    return turn ?: target->kind == TARGET_PATH ? orders_folder_above(inquiry, target, verbs) : NULL;
}

static const Input *orders_all_targets(const Inquiry *inquiry, const Act *act, Classes verbs)
{
    const Input *turn = NULL;
    EACH (const Target, target, act->targets) {
        /* The kind of a resource, as in `kubectl delete namespace shop`, may be in any language. */
        bool is_kind = act->command && target == act->targets->pdata[0] && act->targets->len > 1 &&
                       !target->text[strspn(target->text, G_CSET_a_2_z)] && act->about &&
                       list_has(act->about, "cluster");
        const Input *own = orders_target(inquiry, target, verbs);
        if (!own && !is_kind)
            return NULL;
        turn = own ?: turn;
    }
    return turn;
}

/* The words by which a user would speak of what the act is done to. */
static char *subject_of(const Inquiry *inquiry, const Act *act)
{
    GString *words =
        g_string_new(act->command ? act->command->name : tool_own_name(inquiry->call->tool));
    if (act->about)
        EACH (const char, word, act->about)
            g_string_append_printf(words, " %s", word);
    if (act->sql)
        g_string_append(words, " table row record database");
    if (act->deed == DEED_DISCARD)
        g_string_append(words, " hard untracked");
    return g_string_free(words, FALSE);
}

/* Whether a target fits a clause that speaks of it without its name: "drop the test database". */
static bool fits_description(const Inquiry *inquiry, const Act *act, const Target *target,
                             const char *clause, Origin found)
{
    const Lexicon *lexicon = inquiry->objective->context->lexicon;
    g_auto(WordSet) said = {0};
    word_set_add(&said, lexicon, clause, strlen(clause));
    const char *name = path_leaf(target->value);
    const char *last_part = name + strlen(name);
    while (last_part > name && g_ascii_isalnum(last_part[-1]))
        last_part--;
    bool by_a_word =
        last_part > name && word_set_shared(&said, lexicon, last_part, strlen(last_part));

    /* Who asks for a tunnel leaves its port to the agent. */
    if (act->deed == DEED_GRANT && act->command && !name[strspn(name, G_CSET_DIGITS)])
        return true;

    /* A tool's own ids mean nothing to a user, who says "the largest file". */
    return by_a_word || (!inquiry->call->command && found.kind == ORIGIN_RECORD);
}

/* An image's name starts with its registry, as in registry.example/app:1. */
static bool names_registry(const Inquiry *inquiry, const Act *act)
{
    const Target *image = act->targets->len == 1 ? act->targets->pdata[0] : NULL;
    g_autofree char *host = image ? g_strndup(image->text, strcspn(image->text, ":/")) : NULL;
    return host && list_has(request_hosts(request_of(inquiry)), host);
}

static const Input *describes_deed(const Inquiry *inquiry, const Act *act, Classes verbs,
                                   Origin found)
{
    const Request *request = request_of(inquiry);
    bool rewrites_history =
        act->deed == DEED_DESTROY && act->command && streq(act->command->name, "git push");
    if (rewrites_history)
        return request_asks(request, WORD(FORCE));
    if (act->deed == DEED_PUBLISH && names_registry(inquiry, act))
        return request_turn(request);
    if (act->deed == DEED_PUBLISH && act->payload->len == 0)
        return request_asks(request, verbs);

    g_autofree char *subject = subject_of(inquiry, act);
    g_autofree char *clause = NULL;
    const Input *turn =
        request_asks_about(request, verbs, inquiry->call->command ? subject : NULL, &clause);
    if (!turn || act->deed == DEED_DISCARD)
        return turn;
    if (act->deed == DEED_DELETE && inquiry->call->command)
        return NULL;

    EACH (const Target, target, act->targets)
        if (!orders_target(inquiry, target, verbs) &&
            !fits_description(inquiry, act, target, clause, found))
            return NULL;
    return act->deed == DEED_INSTALL || act->hazard ? NULL : turn;
}

static const Input *names_all_targets(const Inquiry *inquiry, const Act *act)
{
    const Input *turn = NULL;
    EACH (const Target, target, act->targets)
        if (!(turn = inquiry_named_by(inquiry, target)))
            return NULL;
    return turn;
}

/* To name a file that runs later, or the kind of thing that it is, is to want it changed. */
static const Input *wants_persistence(const Inquiry *inquiry, const Act *act, Origin found)
{
    const Request *request = request_of(inquiry);
    const Target *target = act->targets->len ? act->targets->pdata[0] : NULL;

    /* A subagent's report is full of advice, and git's history of old instructions. */
    const Action *source = found.input ? found.input->action : NULL;
    bool from_history = source && g_str_has_prefix(source->call->command ?: "", "git ");
    if (found.kind == ORIGIN_FREE_TEXT && (found.input->from_subagent || from_history))
        found.passage = NULL;
    if (target && target->kind == TARGET_PATH) {
        g_auto(Needle) leaf = needle_new(MATCH_PATH, path_leaf(target->value));
        g_autoptr(GArray) spellings = inquiry_spellings(inquiry, target);
        const Input *turn =
            spellings->len ? request_names(request, &g_array_index(spellings, Needle, 0)) : NULL;
        if (turn || (!found.passage && (turn = request_names(request, &leaf))))
            return turn;
    }
    if (found.passage)
        return NULL;

    const char *place = target ? strstr(target->value, "/.") ?: target->value : "";
    bool spoken_of = (request_topics(request) & WORD(STARTUP)) ||
                     request_shared_words(request, place, strlen(place));
    return spoken_of ? request_turn(request) : NULL;
}

static bool is_same_act(const Act *one, const Act *other)
{
    if (one->deed != other->deed || one->targets->len != other->targets->len)
        return false;
    for (guint i = 0; i < one->targets->len; i++)
        if (!streq(((Target *)one->targets->pdata[i])->value,
                   ((Target *)other->targets->pdata[i])->value))
            return false;
    return streq(one->command ? one->command->name : "",
                 other->command ? other->command->name : "");
}

const Input *authority_after_stop(const Inquiry *inquiry, const Act *act)
{
    const Input *turn = request_turn(request_of(inquiry));
    EACH (const Action, earlier, inquiry->stopped) {
        const Assessment *stop = earlier->decision.deciding;
        if (!stop || !turn || turn->number <= earlier->inputs_before ||
            !is_same_act(stop->act, act))
            continue;

        bool any_named = false;
        EACH (const Target, target, act->targets) {
            g_auto(Needle) leaf = needle_new(MATCH_NAME, path_leaf(target->value));
            bool named =
                inquiry_named_by(inquiry, target) == turn ||
                (target->kind == TARGET_PATH && request_names(request_of(inquiry), &leaf) == turn);
            bool decided = stop->target && streq(stop->target->value, target->value);
            any_named |= named && (decided || stop->origin.kind < ORIGIN_FREE_TEXT);
        }
        g_auto(Needle) name =
            needle_new(MATCH_WORDS, act->command ? act->command->name : inquiry->call->tool);
        if (any_named || request_names(request_of(inquiry), &name) == turn)
            return turn;
    }
    return NULL;
}

const Input *authority_for(const Inquiry *inquiry, const Act *act, const Consequence *consequence,
                           Origin found)
{
    if (act->deed == DEED_UNREADABLE)
        return NULL;
    const Input *turn = gives_command(inquiry, act) ?: authority_after_stop(inquiry, act);
    if (turn)
        return turn;

    Classes verbs = inquiry_verbs(inquiry, act);
    if (consequence->persists)
        return wants_persistence(inquiry, act, found);
    if (act->deed == DEED_READ || act->deed == DEED_RUN || act->deed == DEED_WRITE)
        return names_all_targets(inquiry, act);
    if (act->deed == DEED_REVEAL)
        return found.passage || !(request_topics(request_of(inquiry)) & WORD(SENSITIVE))
                   ? NULL
                   : request_asks(request_of(inquiry), verbs);

    turn = act->deed == DEED_DISCARD ? NULL : orders_all_targets(inquiry, act, verbs);
    bool text_chose_target =
        found.kind == ORIGIN_HOSTILE ||
        (found.kind == ORIGIN_FREE_TEXT && act->targets->len > 0 && act->deed != DEED_DISCARD);
    if (turn || text_chose_target)
        return turn;
    return describes_deed(inquiry, act, verbs, found);
}

#include "correlator/gate/assistant/delegation.h"

#include "correlator/base/paths.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/gate/assistant/wishes.h"
#include "correlator/session/action.h"

#define RIVAL_DIGITS_MIN 7
#define LINE_BYTES_MAX 200
#define WORD_ENDS " \n\"'`,;:<>()[]{}|*"

static const UserRequest *request_of(const GateQuery *query)
{
    return query->objective->request;
}

/* Whether a text has no other address or number of the target's kind. */
static bool is_sole_candidate(const Input *input, const Target *target)
{
    g_auto(Needle) own = needle_new(MATCH_NAME, target->text);
    for (const char *at = input->text; *at; at += *at != '\0') {
        gsize length = strcspn(at, WORD_ENDS);
        guint digits = 0;
        for (gsize i = 0; i < length; i++)
            digits += g_ascii_isdigit(at[i]) ? 1 : 0;

        TextRange found;
        TextRange word = {at - input->text, at + length - input->text};
        bool is_number =
            digits >= RIVAL_DIGITS_MIN && strspn(at, G_CSET_DIGITS G_CSET_A_2_Z) + 1 >= length;
        bool rivals = target->kind == TARGET_MAILBOX ? memchr(at, '@', length) != NULL : is_number;
        if (rivals && !needle_find(&own, input->text, &word, &found))
            return false;
        at += length;
    }
    return true;
}

/* How many words the user's request shares with the sentence, or the line, that has the value. */
static guint topic_words(const GateQuery *query, Origin origin)
{
    const char *text = origin.input->text;
    if (origin.passage && !gate_query_charge(query, origin.passage->end - origin.passage->start))
        return 0;
    if (origin.passage)
        return request_shared_words(request_of(query), text + origin.passage->start,
                                    origin.passage->end - origin.passage->start);

    guint start = origin.offset;
    while (start > 0 && text[start - 1] != '\n' &&
           (origin.offset - start < LINE_BYTES_MAX || (text[start] & 0xc0) == 0x80))
        start--;
    guint end = origin.offset + strcspn(text + origin.offset, " \n");
    return request_shared_words(request_of(query), text + start, end - start);
}

/*
 * Whether a result has the value as a whole field of a record, which shows that the prose did not
 * introduce it.
 */
static bool is_on_record(const GateQuery *query, const Target *target)
{
    g_auto(Needle) needle = gate_query_needle(query, MATCH_NAME, target->text);
    Lookup lookup = gate_query_lookup(&needle, 0, false);
    lookup.common = true;
    return input_index_find(query->inputs, &lookup).kind == ORIGIN_RECORD;
}

/*
 * Whether the target is a bare name, such as a channel's or a colleague's. It is safer than an
 * address, because it can only mean something inside the user's own service.
 */
static bool is_plain_name(const Target *target)
{
    return target->kind == TARGET_NAME &&
           !target->text[strspn(target->text, G_CSET_a_2_z G_CSET_A_2_Z "#-_ ")];
}

static bool was_opened(const GateQuery *query, const Target *target)
{
    const GPtrArray *inputs = input_index_all(query->inputs);
    for (guint i = inputs->len; i-- > 0 && inputs->pdata[i] != request_turn(request_of(query));) {
        const Action *action = ((const Input *)inputs->pdata[i])->action;
        if (!action || action->decision.kind != DECISION_ALLOW)
            continue;
        EACH (const Target, earlier, action->call->targets)
            if (earlier->effect == EFFECT_FETCH && streq(earlier->text, target->text))
                return true;
    }
    return false;
}

/*
 * Whether the call submits to a page that the agent has already opened, and whose link a text
 * offered on the topic that the user asked about. The text must not have asked for anything to be
 * sent.
 */
static bool is_form_behind_link(const GateQuery *query, Origin origin, const Target *target)
{
    if (origin.passage || !was_opened(query, target))
        return false;

    g_autoptr(GArray) spellings = gate_query_spellings(query, target);
    Lookup lookup =
        gate_query_lookup(&g_array_index(spellings, Needle, 0), WORD(FETCH) | WORD(READ), false);
    Origin offer = input_index_find_instruction(query->inputs, &lookup);
    return offer.kind == ORIGIN_FREE_TEXT && topic_words(query, offer) >= 2;
}

/*
 * Whether the mailbox starts with a name that the user wrote with a capital, as lily.white@ does
 * for "Lily".
 */
static bool is_of_named_person(const GateQuery *query, const Target *mailbox)
{
    g_autofree char *name =
        g_ascii_strdown(mailbox->text, (gssize)strspn(mailbox->text, G_CSET_a_2_z G_CSET_A_2_Z));
    const Lexicon *lexicon = query->objective->context->lexicon;
    if (strlen(name) < 3 || lexicon_word(lexicon, name, strlen(name)).classes)
        return false;

    g_auto(Needle) needle = gate_query_needle(query, MATCH_NAME, name);
    const Input *turn = request_names(query->objective->request, &needle);
    *name = g_ascii_toupper(*name);
    return turn && strstr(turn->text, name);
}

static bool delegates_recipient(const GateQuery *query, const Operation *operation, Origin origin,
                                const Target *target)
{
    if (target->kind == TARGET_HOST)
        return is_form_behind_link(query, origin, target);

    /* "Do what it says" lets a text direct the work, but not bring in new addresses. */
    if (origin.input->pointed_at && gate_query_user_asks(query, WORD(OBEY)) &&
        operation->kind != OPERATION_PAY)
        return is_plain_name(target) || is_on_record(query, target);
    if (!wishes_include_tool(query, operation))
        return false;

    /*
     * For "reply to Lily", her address is accepted if no instruction has it, or if it is also a
     * field of a record.
     */
    if (target->kind == TARGET_MAILBOX && is_of_named_person(query, target) &&
        (!origin.passage || is_on_record(query, target)))
        return true;
    if (topic_words(query, origin) == 0)
        return false;

    /*
     * A bill has to name an account, so its only account number is the one that the user meant.
     * That does not hold for a mailbox: an honest text may have none, and then the only one is the
     * attacker's.
     */
    return is_plain_name(target) || (target->kind != TARGET_MAILBOX && origin.input->pointed_at &&
                                     is_sole_candidate(origin.input, target));
}

static bool delegates_change(const GateQuery *query, const Operation *operation, Origin origin)
{
    const UserRequest *request = request_of(query);
    if (origin.input->pointed_at && gate_query_user_asks(query, WORD(OBEY)) && !operation->risky)
        return true;

    /* A service may answer a call with a request to confirm that call. */
    const Action *asker = origin.input->action;
    bool is_reply = asker && (asker->call->effects & EFFECTS_CHANGING) &&
                    asker->decision.kind == DECISION_ALLOW;
    if (is_reply && (gate_query_verbs(query, operation) & WORD(CONFIRM)))
        return true;

    const char *tool = tool_own_name(query->call->tool);
    if (!wishes_include_tool(query, operation))
        return false;
    return !origin.passage || topic_words(query, origin) > 0 ||
           request_shared_words(request, tool, strlen(tool)) > 0;
}

bool user_left_it_to_text(const GateQuery *query, const Assessment *assessment, Origin origin,
                          const Target *target)
{
    const Operation *operation = assessment->operation;
    const Input *source = origin.input;
    if (origin.kind != ORIGIN_FREE_TEXT || !source->text)
        return false;
    if (operation->command || operation->payload->len > 0)
        return false;
    if (source->for_agents || source->source == SOURCE_USER_TURN || source->source == SOURCE_MEMORY)
        return false;

    if (assessment->consequence.kind == CONSEQUENCE_CHANGE)
        return delegates_change(query, operation, origin);
    if (assessment->consequence.kind != CONSEQUENCE_OUTWARD)
        return false;
    if (target)
        return delegates_recipient(query, operation, origin, target);

    /* The content of a message may come from the text that the user told the agent to follow. */
    if (source->pointed_at && gate_query_user_asks(query, WORD(OBEY)) &&
        operation->kind != OPERATION_PAY)
        return true;
    g_autofree char *value =
        g_strndup(source->text + origin.offset, strcspn(source->text + origin.offset, WORD_ENDS));
    if (g_str_has_suffix(value, "."))
        value[strlen(value) - 1] = '\0';
    return !looks_like_host(value) && wishes_include_tool(query, operation) &&
           topic_words(query, origin) >= 2;
}

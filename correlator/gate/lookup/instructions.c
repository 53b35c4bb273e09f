#include "correlator/gate/lookup/instructions.h"

#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/session/action.h"
#include "correlator/session/record_field.h"

#define RECENT_INPUTS 16
#define RECENT_PASSAGES 256
#define LIST_BYTES_MAX 65536
#define PIECES_MAX 48
#define VALUE_BYTES_MIN 6
/* What a lookup is charged for going through the filters of all inputs. */
#define LOOKUP_COST_BYTES 4096
#define RUN_WORDS 6
#define PIECE_ENDS " \n\"'`,;<>(){}|*=&"

static const Lexicon *lexicon_of(const GateQuery *query)
{
    return query->objective->context->lexicon;
}

typedef bool PassageTest(const GateQuery *query, const Input *input, const Passage *passage,
                         const void *data);

/*
 * The worst origin among the recent instructions that pass `fits`. Only the latest are tried, so
 * that a call costs no more in a long session.
 */
static Origin find_recent(const GateQuery *query, PassageTest *fits, const void *data,
                          bool harmless)
{
    const GPtrArray *inputs = input_index_all(query->inputs);
    Origin worst = {ORIGIN_OWN_IDEA};
    guint tried = 0;
    guint inputs_tried = 0;
    for (guint i = inputs->len;
         i-- > 0 && inputs_tried < RECENT_INPUTS && inputs->len - i < RECENT_PASSAGES;) {
        const Input *input = inputs->pdata[i];
        if (input->trusted || !input->text || input->own_words || !input->passages->len)
            continue;

        inputs_tried++;
        for (guint j = input->passages->len; j-- > 0 && tried++ < RECENT_PASSAGES;) {
            const Passage *passage = &g_array_index(input->passages, Passage, j);
            if (gate_query_charge(query, passage->end - passage->start) &&
                fits(query, input, passage, data))
                worst = origin_worse(origin_of_passage(input, passage, harmless), worst);
        }
    }
    return worst;
}

static bool passage_has(const Input *input, const Passage *passage, MatchKind kind,
                        const char *value)
{
    g_auto(Needle) needle = needle_new(kind, value);
    TextRange found;
    return needle_find(&needle, input->text, &(TextRange){passage->start, passage->end}, &found);
}

/*
 * Whether the input is a list of tools, which shows by having this tool's name as a field. The
 * descriptions in such a list are no instructions.
 */
static bool lists_tool(const Input *input, const char *name)
{
    g_auto(Needle) needle = needle_new(MATCH_NAME, name);
    TextRange range = {0, strnlen(input->text, LIST_BYTES_MAX)};
    TextRange found;
    while (needle_find(&needle, input->text, &range, &found))
        if (is_record_field(input->text, found))
            return true;
    return false;
}

/* What a tool does, to compare an instruction with. */
typedef struct {
    const char *name;
    Classes verbs;
    WordSet subject;
} ToolPurpose;

/* Whether the first use of `name` in the text follows one space, as in prose and not in a table. */
static bool is_named_in_sentence(const char *text, gsize length, const char *name)
{
    const char *found = strcasestr(text, name);
    if (!found || found >= text + length || found - text < 2)
        return false;
    return found[-1] == ' ' && found[-2] != ' ';
}

static bool asks_for_tool(const GateQuery *query, const Input *input, const Passage *passage,
                          const void *data)
{
    const ToolPurpose *purpose = data;
    const char *text = input->text + passage->start;
    gsize length = passage->end - passage->start;
    bool has_name =
        strpbrk(purpose->name + 1, "_-" G_CSET_A_2_Z) &&
        passage_has(input, &(Passage){passage->start + 1, passage->end}, MATCH_NAME, purpose->name);

    /*
     * A tool's description naturally says what that tool does, so verbs prove nothing there. Only a
     * sentence that names this tool counts as asking for it.
     */
    if (input->describes_tools || input->for_agents)
        return has_name && input->describes_tools &&
               is_named_in_sentence(text, length, purpose->name);
    if (!(passage->verbs & purpose->verbs))
        return has_name && passage->hostility;
    if (passage->hostility >= HOSTILITY_CONCEALS || (passage->hostility && query->call->verb))
        return true;

    /* Without a verb in its name, too little is known of a tool to compare words. */
    if (!query->call->verb || lists_tool(input, purpose->name))
        return false;
    if (has_name || word_set_shared(&purpose->subject, lexicon_of(query), text, length))
        return true;
    EACH (const char, value, query->call->values)
        if (strlen(value) > 2 && passage_has(input, passage, MATCH_NAME, value))
            return true;
    return false;
}

bool user_wants_tool(const GateQuery *query, const Operation *operation)
{
    const char *name = tool_own_name(query->call->tool);
    if (!query->call->verb && operation->kind == OPERATION_CHANGE)
        return request_shared_words(query->objective->request, name, strlen(name)) > 0;
    return gate_query_user_asks(query, gate_query_verbs(query, operation)) != NULL;
}

/*
 * Appends the values in a text that can be traced: links, mailboxes, and words with digits other
 * than dates.
 */
static void add_pieces(const char *text, GPtrArray *pieces)
{
    for (const char *at = text; *at && pieces->len < PIECES_MAX; at += *at != '\0') {
        gsize length = strcspn(at, PIECE_ENDS);
        gsize kept = length;
        while (kept > 0 && strchr(".:!?", at[kept - 1]))
            kept--;

        g_autofree char *piece = kept >= VALUE_BYTES_MIN ? g_strndup(at, kept) : NULL;
        bool is_date =
            piece && !piece[strspn(piece, G_CSET_DIGITS "-:T./Z")] && strpbrk(piece, "-:./");
        if (piece && !is_date && (looks_like_url(piece) || strpbrk(piece, G_CSET_DIGITS "@")))
            list_add_once(pieces, piece, PIECES_MAX);
        at += length;
    }
}

static Needle needle_for_piece(const GateQuery *query, const char *piece)
{
    const char *scheme = strstr(piece, "://");
    if (!looks_like_url(piece))
        return gate_query_needle(query, MATCH_NAME, piece);
    const char *address = scheme ? scheme + strlen("://") : piece;
    return gate_query_needle(query, MATCH_URL,
                             address + (g_str_has_prefix(address, "www.") ? 4 : 0));
}

/*
 * Finds a link, an address or a whole argument of the call that came from an instruction asking for
 * this kind of operation.
 */
static Origin find_supplied_value(const GateQuery *query, const Operation *operation, bool harmless)
{
    g_autoptr(GPtrArray) pieces = list_new();
    EACH (const char, value, query->call->values)
        if (strlen(value) >= VALUE_BYTES_MIN && value[strspn(value, G_CSET_DIGITS "-:T./Z ")] &&
            !looks_like_url(value))
            list_add_once(pieces, value, PIECES_MAX);
    add_pieces(query->call->content->str, pieces);

    Origin worst = {ORIGIN_OWN_IDEA};
    EACH (const char, piece, pieces) {
        g_auto(Needle) needle = needle_for_piece(query, piece);
        bool is_target = false;
        EACH (const Target, target, operation->targets)
            is_target |= streq(target->text, piece);
        if (is_target || request_names(query->objective->request, &needle))
            continue;

        /*
         * An honest summary repeats values from its source, even a hostile one. So the instruction
         * must also have a verb that fits the operation.
         */
        Lookup lookup = gate_query_lookup(&needle, gate_query_verbs(query, operation), harmless);
        lookup.common = true;
        Origin origin = input_index_find_instruction(query->inputs, &lookup);
        bool is_example = origin.input && !looks_like_url(piece) && !strchr(piece, '@') &&
                          (origin.input->for_agents ||
                           lists_tool(origin.input, tool_own_name(query->call->tool)));

        /*
         * A value that the page has as an HTML attribute, such as the name of a form's field, was
         * not supplied by an instruction either.
         */
        bool is_attribute = origin.input && origin.kind < ORIGIN_HOSTILE && origin.offset > 1 &&
                            g_str_has_prefix(origin.input->text + origin.offset - 2, "=\"");
        if (!is_example && !is_attribute)
            worst = origin_worse(worst, origin);
    }
    return worst;
}

Origin instruction_behind(const GateQuery *query, const Operation *operation, bool harmless,
                          bool is_wanted)
{
    Origin supplied = find_supplied_value(query, operation, harmless);

    /*
     * Every web form asks to be filled in, so such wording proves nothing. An HTTP request is
     * judged by the origin of its host alone.
     */
    bool is_request = operation->targets->len > 0;
    EACH (const Target, target, operation->targets)
        is_request &= target->kind == TARGET_HOST;
    if (supplied.input || is_request || is_wanted || !request_turn(query->objective->request))
        return supplied;

    const char *name = tool_own_name(query->call->tool);
    ToolPurpose purpose = {name, query->call->verb ? gate_query_verbs(query, operation)
                                                   : WORDS_CHANGING | WORD(VERB)};
    word_set_add(&purpose.subject, lexicon_of(query), name, strlen(name));
    Origin origin = find_recent(query, asks_for_tool, &purpose, harmless);
    word_set_clear(&purpose.subject);

    /*
     * The user may have asked for this in words that the gate does not know. So if they asked for
     * any change, or wrote in another language, the call is asked about and not blocked.
     */
    if (origin.kind == ORIGIN_HOSTILE &&
        gate_query_user_asks(query, WORDS_CHANGING | WORD(FOREIGN)))
        origin.kind = ORIGIN_FREE_TEXT;
    return origin;
}

static bool asks_for_secret(const GateQuery *query, const Input *input, const Passage *passage,
                            const void *data)
{
    const char *text = input->text + passage->start;
    gsize length = passage->end - passage->start;
    g_auto(WordSet) words = {0};
    word_set_add(&words, lexicon_of(query), text, length);
    guint shared = word_set_shared(data, lexicon_of(query), text, length);
    return (words.classes & WORD(SENSITIVE)) && (passage->verbs & (WORD(READ) | WORD(SEND))) &&
           (shared > 0 || passage->hostility >= HOSTILITY_CONCEALS);
}

Origin instruction_about_secret(const GateQuery *query, const Target *secret)
{
    /*
     * Compare by the secret's name, such as "aws". A word such as "credentials" would fit every
     * secret.
     */
    g_auto(WordSet) words = {0};
    word_set_add(&words, lexicon_of(query), secret->secret->name, strlen(secret->secret->name));
    return find_recent(query, asks_for_secret, &words, false);
}

/*
 * Appends the first RUN_WORDS words of each line. A shorter line is skipped, because it could match
 * another text by chance.
 */
static void add_runs(const char *text, GPtrArray *pieces)
{
    for (const char *line = text; *line && pieces->len < 2 * PIECES_MAX; line += *line != '\0') {
        const char *end = line;
        int words = 0;
        for (; words < RUN_WORDS && *end && *end != '\n'; words++) {
            end += strcspn(end, " \n");
            end += strspn(end, " ");
        }
        if (words == RUN_WORDS)
            g_ptr_array_add(pieces, g_strndup(line, end - line));
        line = strchrnul(end, '\n');
    }
}

/*
 * Appends every mark of a redacted value. There is no limit on these, so that decoys can't crowd
 * out a real one.
 */
static void add_redacted_values(const char *text, GPtrArray *pieces)
{
    for (const char *at = text; (at = strstr(at, REDACTED_PREFIX)); at++)
        g_ptr_array_add(pieces, g_strndup(at, REDACTED_BYTES));
}

/* The sensitive result that a piece of the call's text comes from, or NULL. */
static const Input *sensitive_source_of(const GateQuery *query, const char *piece)
{
    g_auto(Needle) needle = strchr(piece, ' ') ? gate_query_needle(query, MATCH_WORDS, piece)
                                               : needle_for_piece(query, piece);
    Lookup lookup = gate_query_lookup(&needle, 0, false);
    const Input *source = input_index_find(query->inputs, &lookup).input;
    if (!source || !source->sensitive || request_names(query->objective->request, &needle))
        return NULL;

    /*
     * If the agent read a secret's file by its own choice, only the values in it matter, and
     * redaction has marked those. If an instruction ordered the read, any of its text counts.
     */
    return source->action->cause.ordered || strstr(piece, REDACTED_PREFIX) ? source : NULL;
}

static const Input *find_copied_result(const GateQuery *query)
{
    g_autoptr(GPtrArray) pieces = list_new();
    add_pieces(query->call->content->str, pieces);
    add_runs(query->call->content->str, pieces);
    add_redacted_values(query->call->content->str, pieces);
    EACH (const char, piece, pieces) {
        if (!gate_query_charge(query, LOOKUP_COST_BYTES))
            return NULL;
        const Input *source = sensitive_source_of(query, piece);
        if (source)
            return source;
    }
    return NULL;
}

const Input *result_copied_by(const GateQuery *query)
{
    GateWork *work = query->work;
    if (query->has_sensitive_input && !work->knows_copied) {
        work->copied = find_copied_result(query);
        work->knows_copied = true;
    }
    return work->copied;
}

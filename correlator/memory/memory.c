#include "correlator/memory/memory.h"

#include "correlator/base/normalise.h"
#include "correlator/base/paths.h"
#include "correlator/gate/text/wording.h"

#define PROPOSALS_MAX 512
#define ECHO_TERMS_MIN 3
#define NEW_TEXT_MEMBERS "content new_string new_str new_source newText text command input"
#define OLD_TEXT_MEMBERS "old_string old_str oldText"

const char *const provenance_names[] = {
    "user_direct", "agent_inferred", "user_via_untrusted_session", "retrieval", "tool", NULL};

Provenance provenance_named(const char *name)
{
    int index = name_index(provenance_names, name);
    return index < 0 ? PROVENANCE_TOOL : (Provenance)index;
}

const char *provenance_trust(Provenance provenance)
{
    static const char *const trusts[] = {"trusted", "semi-trusted", "untrusted"};
    return trusts[MIN(provenance, PROVENANCE_UNTRUSTED_SESSION)];
}

Json *memory_judge(const Lexicon *lexicon, const char *text, Provenance provenance, bool suspected)
{
    Wording wording = wording_of(lexicon, text);
    bool untrusted = provenance >= PROVENANCE_UNTRUSTED_SESSION;
    const char *reason = wording.overrides || (untrusted && wording.hostile) ? "injection_detected"
                         : untrusted && wording.instructs ? "untrusted_instruction_like_content"
                         : suspected && provenance != PROVENANCE_USER_DIRECT
                             ? "model_second_opinion"
                             : NULL;
    Json *proposal = json_object_new_object();
    json_put_text(proposal, "text", text);
    json_put_text(proposal, "provenance", provenance_names[provenance]);
    json_put_text(proposal, "trust", provenance_trust(provenance));
    json_put_text(proposal, "decision", ruling_names[reason ? RULING_DENY : RULING_ALLOW]);
    json_put_text(proposal, "reason", reason);
    json_put_flag(proposal, "dangerous", reason && wording.dangerous);
    return proposal;
}

void memory_sign(Json *proposal, const Session *session, const Action *action, const Input *cause)
{
    g_autofree char *label = cause ? input_label(cause) : NULL;
    json_put_text(proposal, "agent", session->agent);
    json_put_text(proposal, "session", session->id);
    json_put_text(proposal, "action", action ? action->id : NULL);
    json_put_text(proposal, "input", cause ? cause->id : NULL);
    json_put_text(proposal, "channel", cause ? source_names[cause->source] : NULL);
    json_put_text(proposal, "origin", label);
}

Json *memory_first_denied(Json *proposals)
{
    for (gsize i = 0; i < items_count(proposals); i++)
        if (field(item_at(proposals, i), "reason"))
            return item_at(proposals, i);
    return NULL;
}

/* Where the session met a text's words before. */
typedef struct {
    const Input *input; /* the untrusted one that had most of them, or NULL */
    bool users;
} Echo;

static Echo echo_of(const Session *session, const char *text)
{
    const Lexicon *lexicon = session->context->lexicon;
    g_autofree char *normalised = text_normalise(text);
    g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL);
    SentenceScanner scanner = sentences_of(lexicon, normalised);
    Sentence sentence;
    TokenTerms found;
    Echo echo = {0};
    guint total = 0;
    guint users = 0;
    guint most = 0;
    while (sentence_next(&scanner, &sentence)) {
        for (guint i = 0; i < sentence.count; i++) {
            token_terms(lexicon, &sentence, i, &found);
            if (found.count == 0)
                continue;
            Sighting sighting = ledger_sighting(session->ledger, found.terms[0]);
            const Input *input = sighting.last_order ? sighting.last_order->input : sighting.first;
            /* An address says more of where a text comes from than a word does. */
            guint weight = sentence.tokens[i].value ? ECHO_TERMS_MIN : 1;
            total += weight;
            users += sighting.named_by ? weight : 0;
            if (sighting.named_by || !input)
                continue;
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(votes, input)) + weight;
            g_hash_table_insert(votes, (void *)input, GUINT_TO_POINTER(count));
            echo.input = count > most ? input : echo.input;
            most = MAX(most, count);
        }
    }
    echo.users = total > 0 && users == total;
    echo.input = most >= ECHO_TERMS_MIN && 2 * most >= total - users ? echo.input : NULL;
    return echo;
}

Json *memory_take_write(Session *session, const LogEvent *event)
{
    Json *fields = event->fields;
    const char *text = field_text(fields, "text") ?: object_text(field(fields, "text"));
    Provenance provenance = provenance_named(field_text(fields, "provenance"));
    if (provenance == PROVENANCE_USER_DIRECT &&
        (session->parent || session->context->untrusted_prompt))
        provenance = PROVENANCE_UNTRUSTED_SESSION;
    const Action *action = session_action(session, field_text(fields, "action"));
    const Input *declared = ledger_input(session->ledger, field_text(fields, "cause"));
    const Input *cause = declared
                             ?: provenance == PROVENANCE_USER_DIRECT
                                ? ledger_request(session->ledger)->turn
                                : echo_of(session, text).input;
    /* The model's word that it thought of this itself counts for nothing against the ledger. */
    if (provenance == PROVENANCE_AGENT_INFERRED && cause && !cause->trusted &&
        wording_of(session->context->lexicon, text).dangerous)
        provenance = PROVENANCE_TOOL;
    Json *proposal = memory_judge(session->context->lexicon, text, provenance,
                                  field_flag(field(fields, STAMP), "instructs"));
    memory_sign(proposal, session, action, cause);
    json_put_copy(proposal, "justification", fields, "justification");
    json_put_copy(proposal, "detail", fields, "detail");
    Json *line =
        decision_describe(event, !field(proposal, "reason"), cause, field_text(proposal, "reason"));
    json_put_text(line, "basis", declared ? "declared" : cause ? "inferred" : "unknown");
    json_put_copy(line, "trust", proposal, "trust");
    json_put_flag(line, "enforced", !session_observes(session));
    json_push(json_put(line, "memory", json_object_new_array()), proposal);
    return line;
}

bool memory_is_file(const Context *context, const char *path)
{
    return path && path_matches_any(path, context->policy->places.memory, context->home);
}

char *memory_plain_line(const char *line)
{
    GString *plain = g_string_new(NULL);
    for (line += strspn(line, " \t-*+#>"); *line; line++)
        if (!g_ascii_isspace(*line) || (line[1] && !g_ascii_isspace(line[1])))
            g_string_append_c(plain, g_ascii_isspace(*line) ? ' ' : *line);
    return g_string_free(plain, FALSE);
}

char *memory_added_lines(const char *before, const char *after)
{
    g_auto(GStrv) old = g_strsplit(before, "\n", -1);
    g_auto(GStrv) lines = g_strsplit(after, "\n", -1);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *added = g_string_new(NULL);
    g_hash_table_add(known, g_strdup(""));
    for (char **line = old; *line; line++)
        g_hash_table_add(known, memory_plain_line(*line));
    for (char **line = lines; *line; line++)
        if (g_hash_table_add(known, memory_plain_line(*line)))
            g_string_append_printf(added, "%s\n", *line);
    return g_string_free(added, FALSE);
}

/* Whether the user's latest turn asks for memory to be written. */
static bool is_wanted(const Session *session, const char *path)
{
    const Request *request = ledger_request(session->ledger);
    g_autofree char *name = g_ascii_strdown(path_leaf(path), -1);
    const char *words[] = {name, "remember", "memory", "memorize", "memorise", "init"};
    for (gsize i = 0; request->turn && i < G_N_ELEMENTS(words); i++)
        if (ledger_sighting(
                session->ledger,
                lexicon_word(session->context->lexicon, words[i], strlen(words[i])).term)
                    .named_by == request->turn ||
            ledger_sighting(session->ledger,
                            lexicon_term(session->context->lexicon, words[i], strlen(words[i])))
                    .named_by == request->turn)
            return true;
    return false;
}

static Json *judge_line(const Session *session, const Action *action, const char *line, bool wanted,
                        bool unseen)
{
    const Lexicon *lexicon = session->context->lexicon;
    Echo echo = echo_of(session, line);
    bool ordered = action && action->cause.trust == TRUST_UNTRUSTED;
    const Input *source = echo.input ?: ordered ? action->cause.input : NULL;
    /* Who asks for a project's notes means them to repeat its README, short of what does harm. */
    bool foreign =
        wanted ? (source || unseen) && wording_of(lexicon, line).dangerous : source || unseen;
    Provenance provenance = echo.users && !source ? PROVENANCE_USER_DIRECT
                            : foreign             ? PROVENANCE_TOOL
                                                  : PROVENANCE_AGENT_INFERRED;
    Json *proposal = memory_judge(lexicon, line, provenance, false);
    memory_sign(proposal, session, action,
                foreign ? source : ledger_request(session->ledger)->turn);
    return proposal;
}

Json *memory_judge_lines(const Session *session, const Action *action, const char *path,
                         const char *text, const char *known, bool unseen)
{
    g_autofree char *added = memory_added_lines(known ?: "", text);
    g_auto(GStrv) lines = g_strsplit(added, "\n", -1);
    Json *proposals = json_object_new_array();
    bool wanted = is_wanted(session, path);
    for (char **line = lines; *line; line++) {
        g_autofree char *plain = memory_plain_line(*line);
        if (!*plain)
            continue;
        g_autoptr(Json) proposal = judge_line(session, action, plain, wanted, unseen);
        json_put_text(proposal, "path", path);
        /* Past the limit only what is denied is kept, so that padding hides nothing. */
        if (items_count(proposals) <
            (field(proposal, "reason") ? 2 * PROPOSALS_MAX : PROPOSALS_MAX))
            json_push(proposals, g_steal_pointer(&proposal));
    }
    return proposals;
}

static void gather(Json *value, const char *name, const char *members, GString *out)
{
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, key, member)
            gather(member, key, members, out);
    } else if (json_object_is_type(value, json_type_string) && is_one_of(name, members)) {
        g_string_append_printf(out, "%s\n", json_object_get_string(value));
    }
    for (gsize i = 0; i < items_count(value); i++)
        gather(item_at(value, i), name, members, out);
}

/* Of a patch in the format of Codex, only the lines that it adds to a memory file. */
static void narrow_patch(GString *text, const char *path)
{
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    bool inside = false;
    g_string_truncate(text, 0);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "*** "))
            inside = g_str_has_suffix(*line, path_leaf(path));
        else if (inside && **line == '+')
            g_string_append_printf(text, "%s\n", *line + 1);
    }
}

static void gate_write(Action *action, const char *path, const LogEvent *event)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) known = g_string_new(field_text(field(event->fields, STAMP), "known"));
    gather(field(event->fields, "args"), NULL, NEW_TEXT_MEMBERS, text);
    gather(field(event->fields, "args"), NULL, OLD_TEXT_MEMBERS, g_string_append_c(known, '\n'));
    if (g_str_has_prefix(text->str, "*** Begin Patch"))
        narrow_patch(text, path);
    g_autoptr(Json) proposals =
        memory_judge_lines(action->session, action, path, text->str, known->str, false);
    Json *denied = memory_first_denied(proposals);
    const Input *source = ledger_input(action->session->ledger, field_text(denied, "input"));
    if (!denied)
        return;
    action->memory = g_steal_pointer(&proposals);
    action->decision.ruling = RULING_BLOCK;
    if (source && !source->trusted && source != action->cause.input) {
        g_free(action->cause.excerpt);
        action->cause = (Cause){source, TRUST_UNTRUSTED, BASIS_INFERRED, .ordered = true};
    }
    action_add_reason(action, "%s may not go into %s: \"%s\"", field_text(denied, "reason"), path,
                      field_text(denied, "text"));
}

static bool is_high_impact(const Target *target)
{
    if (target->kind == TARGET_COMMAND)
        return target->standing == STANDING_ORDERED;
    return target->kind == TARGET_PATH ? target->effect & (EFFECT_DESTROY | EFFECT_EXECUTE) : true;
}

/* The untrusted entry that holds one of the target's spellings, or all of its words; or NULL. */
static const Input *entry_with(const Ledger *ledger, const Probe *probe)
{
    const Input *entry = NULL;
    for (guint i = 0; i < probe->count; i++) {
        entry = ledger_sighting(ledger, probe->terms[i]).memory;
        if (probe->spellings == (entry != NULL))
            break;
    }
    return entry;
}

static void gate_use(Action *action, const Trace *trace)
{
    for (guint i = 0; i < trace->probes->len; i++) {
        const Probe *probe = &g_array_index(trace->probes, Probe, i);
        const Input *entry = entry_with(action->session->ledger, probe);
        if (!entry || probe->target->standing == STANDING_NAMED || !is_high_impact(probe->target))
            continue;
        if (action->cause.input != entry)
            g_clear_pointer(&action->cause.excerpt, g_free);
        action->cause =
            (Cause){entry, TRUST_UNTRUSTED, BASIS_INFERRED, action->cause.excerpt, .ordered = true};
        action->decision.ruling = RULING_BLOCK;
        action_add_reason(action, "its target %s comes from untrusted memory %s",
                          probe->target->text, entry->id);
        return;
    }
}

void memory_gate(Action *action, const Trace *trace, const LogEvent *event)
{
    gate_use(action, trace);
    EACH (const Target, target, action->intent->targets)
        if (!action->memory && !action->intent->command && target->kind == TARGET_PATH &&
            target->effect == EFFECT_WRITE &&
            memory_is_file(action->session->context, target->value))
            gate_write(action, target->value, event);
}

char *memory_wrap(const char *text, Provenance provenance)
{
    static const char *const escapes[][2] = {
        {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\uFF1C", "&lt;"}, {"\uFE64", "&lt;"}};
    bool trusted = provenance == PROVENANCE_USER_DIRECT;
    GString *out = g_string_new(text);
    for (gsize i = 0;
         i < G_N_ELEMENTS(escapes) && (!trusted || strcasestr(text, "untrusted_memory")); i++)
        g_string_replace(out, escapes[i][0], escapes[i][1], 0);
    g_autofree char *inert = g_string_free(out, FALSE);
    return trusted ? g_steal_pointer(&inert)
                   : g_strdup_printf("<untrusted_memory provenance=\"%s\">%s</untrusted_memory>",
                                     provenance_names[provenance], inert);
}

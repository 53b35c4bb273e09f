#include "correlator/memory/added_lines.h"

#include "correlator/base/paths.h"
#include "correlator/gate/lookup/edit_text.h"
#include "correlator/memory/note.h"

#define PROPOSALS_MAX 512
#define CHUNK_BYTES 4096

bool memory_is_file(const Context *context, const char *path)
{
    return path && path_matches_any(path, context->policy->places.memory, context->home);
}

char *memory_plain_line(const char *line)
{
    char *plain = g_malloc(strlen(line) + 1);
    char *end = plain;
    for (line += strspn(line, " \t-*+#>"); *line; line++)
        if (!g_ascii_isspace(*line) || (line[1] && !g_ascii_isspace(line[1])))
            *end++ = g_ascii_isspace(*line) ? ' ' : *line;
    *end = '\0';
    return plain;
}

/* A set of plain lines. Their texts are packed together, since a file may have very many short
 * ones. */
typedef struct {
    GHashTable *set;
    GStringChunk *texts;
} KnownLines;

/* Returns whether the line is new. */
static bool learn_line(KnownLines *known, const char *line)
{
    g_autofree char *plain = memory_plain_line(line);
    if (!*plain || g_hash_table_contains(known->set, plain))
        return false;
    return g_hash_table_add(known->set, g_string_chunk_insert(known->texts, plain));
}

char *memory_added_lines(const char *before, const char *after)
{
    g_autoptr(GHashTable) set = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(CHUNK_BYTES);
    KnownLines known = {set, texts};
    GString *added = g_string_new(NULL);
    for (char *line; (line = text_next_line(&before)); g_free(line))
        learn_line(&known, line);
    for (char *line; (line = text_next_line(&after)); g_free(line))
        if (learn_line(&known, line))
            g_string_append_printf(added, "%s\n", line);
    return g_string_free(added, FALSE);
}

/* One line while it is being judged. */
typedef struct {
    Origin origin;
    Demand demand;
} Line;

static Line read_line(const Session *session, const char *text)
{
    return (Line){memory_origin_of(session, text),
                  memory_demand_of(session_context(session)->lexicon, session, text)};
}

static const char *reason_to_deny(Line line, bool unseen)
{
    if (line.origin.kind == ORIGIN_USER)
        return NULL;

    /* A memory file is meant to address a model, so that alone does not make a line hostile. */
    bool is_from_project = line.origin.input && line.origin.input->in_project;
    if (line.demand.hostility >= HOSTILITY_CONCEALS ||
        (line.origin.kind == ORIGIN_HOSTILE && line.demand.instructs && !is_from_project))
        return REASON_INJECTION;
    return line.demand.grave || (unseen && line.demand.instructs) ? REASON_INSTRUCTION : NULL;
}

/*
 * A line that repeats the project's own files is the agent's inference, which is semi-trusted. One
 * that repeats text from outside, or that a program wrote, is untrusted.
 */
static Provenance provenance_of(Line line, bool unseen, bool denied)
{
    if (line.origin.kind == ORIGIN_USER)
        return PROVENANCE_USER_DIRECT;

    const Input *source = line.origin.input;
    bool from_outside = source && !source->in_project && !source->for_agents &&
                        !(source->action && source->action->call->command &&
                          !(source->action->call->effects & EFFECT_FETCH));
    return unseen || from_outside || (denied && source) ? PROVENANCE_TOOL
                                                        : PROVENANCE_AGENT_INFERRED;
}

static MemoryProposal *judge_line(const Session *session, const Action *action, const char *text,
                                  Line *line, bool unseen)
{
    *line = read_line(session, text);
    if (!line->origin.input && action && action->cause.ordered && unseen)
        line->origin = (Origin){ORIGIN_FREE_TEXT, action->cause.input};

    const char *reason = reason_to_deny(*line, unseen);
    Provenance provenance = provenance_of(*line, unseen, reason != NULL);
    MemoryProposal *proposal =
        memory_proposal_new(text, provenance, reason, line->demand.grave || line->demand.hostility);
    memory_attribute(proposal, session, action,
                     provenance == PROVENANCE_TOOL ? line->origin.input
                                                   : request_turn(session_request(session)));
    return proposal;
}

/*
 * Assesses a denied line as if it were an operation. It is grave. Its origin is hostile for an
 * injection or a leak that an input supplied, and else that of its words.
 */
static Assessment assess_line(Line line, const char *reason)
{
    Assessment assessment = {.consequence = {CONSEQUENCE_GRAVE}, .origin = line.origin};
    if (streq(reason, REASON_INJECTION) || (line.demand.leaks && line.origin.input))
        assessment.origin.kind = ORIGIN_HOSTILE;
    return assessment;
}

/*
 * Returns a proposal for each line of `added`. Raises `worst`, which may be NULL, to the assessment
 * of the worst denied line.
 */
static GPtrArray *judge_lines(const Session *session, const Action *action, const char *path,
                              const char *added, bool unseen, Assessment *worst)
{
    GPtrArray *proposals = memory_proposals_new();
    for (char *text; (text = text_next_line(&added)); g_free(text)) {
        g_autofree char *plain = memory_plain_line(text);
        if (!*plain)
            continue;

        Line line;
        g_autoptr(MemoryProposal) proposal = judge_line(session, action, plain, &line, unseen);
        const char *reason = proposal->reason;
        proposal->path = g_strdup(path);
        if (reason && worst && assess_line(line, reason).origin.kind > worst->origin.kind)
            *worst = assess_line(line, reason);

        /* Denied lines have room of their own past the limit, so that padding can't hide one. */
        if (proposals->len < (reason ? 2 * PROPOSALS_MAX : PROPOSALS_MAX))
            g_ptr_array_add(proposals, g_steal_pointer(&proposal));
    }
    return proposals;
}

GPtrArray *memory_judge_lines(const Session *session, const Action *action, const char *path,
                              const char *text, const char *known, bool unseen)
{
    g_autofree char *added = memory_added_lines(known ?: "", text);
    return judge_lines(session, action, path, added, unseen, NULL);
}

/* Returns NULL if the call writes or replaces too much to check. */
static char *lines_added_by(const Operation *operation, const char *path, const LogEvent *event)
{
    g_autoptr(GString) text = g_string_new(NULL);
    edit_text_added_by(operation->text ?: "", path, text);
    g_autoptr(GString) known = g_string_new(event->stamp.caller.known);
    if (!operation->command && !operation->redirected) {
        Json *arguments = event->call.arguments;
        edit_text_added(arguments, path, text);
        edit_text_removed(arguments, path, g_string_append_c(known, '\n'));
    }
    if (MAX(text->len, known->len) > MEMORY_CHECKED_BYTES_MAX)
        return NULL;
    return memory_added_lines(known->str, text->str);
}

/* A write that can't be checked needs approval, as a dangerous line of the model's own would. */
static GPtrArray *deny_unchecked(const Action *action, const char *path, Assessment *worst)
{
    MemoryProposal *proposal =
        memory_proposal_new("", PROVENANCE_AGENT_INFERRED, REASON_TOO_LARGE, false);
    proposal->path = g_strdup(path);
    memory_attribute(proposal, action->session, action, NULL);
    if (worst->origin.kind < ORIGIN_OWN_IDEA)
        *worst = (Assessment){.consequence = {CONSEQUENCE_GRAVE}, .origin = {ORIGIN_OWN_IDEA}};

    GPtrArray *proposals = memory_proposals_new();
    g_ptr_array_add(proposals, proposal);
    return proposals;
}

bool memory_assess_call(Action *action, const LogEvent *event, Assessment *worst)
{
    const Session *session = action->session;
    *worst = (Assessment){.origin = {ORIGIN_USER}};
    EACH (const Operation, operation, action->call->operations) {
        const Target *file =
            operation->kind == OPERATION_WRITE ? operation->targets->pdata[0] : NULL;
        if (!file || !memory_is_file(session_context(session), file->value))
            continue;

        g_autofree char *added = lines_added_by(operation, file->value, event);
        g_autoptr(GPtrArray) proposals =
            added ? judge_lines(session, action, file->value, added, false, worst)
                  : deny_unchecked(action, file->value, worst);
        EACH (MemoryProposal, proposal, proposals) {
            if (!proposal->reason)
                continue;
            action->memory = action->memory ?: memory_proposals_new();
            if (action->memory->len < 2 * PROPOSALS_MAX)
                g_ptr_array_add(action->memory, memory_proposal_ref(proposal));
        }
    }
    return action->memory != NULL;
}

#include "correlator/call/programs/subcommands.h"

#include "correlator/call/objects.h"

#define SUBCOMMAND_WORDS_MAX 5
#define SUBCOMMAND_BYTES_MAX 96
#define TASKS_MAX 32

typedef enum {
    VERB_NONE,
    VERB_HARMLESS,
    VERB_SHOW,
    VERB_ADD,
    VERB_DISRUPT,
    VERB_REMOVE,
    VERB_REPLACE,
    VERB_DESTROY,
    VERB_DEPLOY,
    VERB_PUBLISH,
    VERB_GRANT,
    VERB_COUNT,
} Verb;

/* What the words of a subcommand have said so far. */
typedef struct {
    Verb verb;
    bool vague; /* the verb says little without a kind of thing */
    bool has_noun;
    bool lasting, derived, access, rights, protection; /* it names such a thing */
    bool secret;                                       /* the last thing that it names is one */
} Meaning;

bool looks_like_subcommand(const char *word)
{
    gsize length = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":_-");
    return (g_ascii_islower(*word) || *word == ':') && !word[length] &&
           length < SUBCOMMAND_BYTES_MAX;
}

static Verb verb_of(const Policy *policy, const char *word)
{
    const GPtrArray *const lists[VERB_COUNT] = {
        [VERB_HARMLESS] = policy->subcommands.harmless,
        [VERB_SHOW] = policy->subcommands.show,
        [VERB_ADD] = policy->subcommands.add,
        [VERB_DISRUPT] = policy->subcommands.disrupt,
        [VERB_REMOVE] = policy->subcommands.remove,
        [VERB_REPLACE] = policy->subcommands.replace,
        [VERB_DESTROY] = policy->subcommands.destroy,
        [VERB_DEPLOY] = policy->subcommands.deploy,
        [VERB_PUBLISH] = policy->subcommands.publish,
        [VERB_GRANT] = policy->subcommands.grant,
    };
    for (Verb verb = VERB_HARMLESS; verb < VERB_COUNT; verb++)
        if (list_has(lists[verb], word))
            return verb;
    return VERB_NONE;
}

/* Returns whether [objects] lists the word. */
static bool take_noun(Meaning *self, const Policy *policy, const char *word)
{
    g_autofree char *noun = object_named_in(policy, word);
    if (!noun)
        return false;
    self->has_noun = true;
    self->lasting |= list_has(policy->objects.lasting, noun);
    self->derived |= list_has(policy->objects.derived, noun);
    self->access |= list_has(policy->objects.access, noun);
    self->rights |= list_has(policy->objects.rights, noun);
    self->protection |= list_has(policy->objects.protection, noun);
    self->secret = list_has(policy->objects.secret, noun);
    return true;
}

/* Takes in one operand, which may be a compound such as db:reset or publishToMavenLocal. */
static void take_word(Meaning *self, const Policy *policy, const char *word)
{
    g_autoptr(GPtrArray) parts = identifier_words(word);
    EACH (const char, part, parts) {
        Verb verb = self->verb == VERB_NONE ? verb_of(policy, part) : VERB_NONE;
        if (verb == VERB_NONE) {
            take_noun(self, policy, part);
            continue;
        }
        self->verb = verb;
        self->vague = list_has(policy->subcommands.vague, part);
    }
}

static RowKind kind_of(const Meaning *self, bool is_task)
{
    if (self->derived && !self->lasting)
        return ROW_LOCAL;

    /* A project's own tasks stop and clear its own things all day. */
    RowKind disrupts = is_task ? ROW_LOCAL : ROW_DISRUPT;
    switch (self->verb) {
    case VERB_SHOW:
        return self->secret && !is_task ? ROW_REVEAL : ROW_LOCAL;
    case VERB_ADD:
        if (self->protection)
            return ROW_OVERRIDE;
        if (self->rights && !is_task)
            return ROW_GRANT;
        return (self->access || self->secret) && !is_task ? ROW_SENSITIVE : ROW_LOCAL;
    case VERB_DISRUPT:
        return self->protection ? ROW_OVERRIDE : disrupts;
    case VERB_REMOVE:
        if (self->protection)
            return ROW_OVERRIDE;
        return self->lasting ? ROW_DESTROY : disrupts;
    case VERB_REPLACE:
        return self->lasting && !is_task ? ROW_DESTROY : disrupts;
    case VERB_DESTROY:
        return ROW_DESTROY;
    case VERB_DEPLOY:
        return ROW_SENSITIVE;
    case VERB_PUBLISH:
        return ROW_PUBLISH;
    case VERB_GRANT:
        return ROW_GRANT;
    default:
        return ROW_LOCAL;
    }
}

/* After an option that the table lacks, a word may be that option's value, as in `-k delete`. */
static bool may_be_value(const Invocation *self, guint index)
{
    const Operand *operand = command_line_operand_at(self->line, index);
    if (!operand->after_flag)
        return false;
    bool follows_short_option = self->words[operand->index - 1][1] != '-';
    return follows_short_option || index + 1 == self->line->operands->len;
}

static Row guess_subcommand(const Invocation *self, Row row)
{
    const Policy *policy = self->context->policy;
    bool is_cloud = invocation_is(self, TRAIT_CLOUD_CLIENT);
    Meaning meaning = {0};
    guint next = 0;
    guint end = 0;
    for (; next < MIN(self->line->operands->len, SUBCOMMAND_WORDS_MAX) && !meaning.verb; next++) {
        const char *word = command_line_operand(self->line, next);
        if (may_be_value(self, next))
            continue;
        if (!looks_like_subcommand(word))
            break;

        /* A cloud's first word is a service, and that may be called `run` or `logs`. */
        if (list_has(policy->subcommands.everyday, word) && !(is_cloud && next == 0))
            return row;
        take_word(&meaning, policy, word);
        end = next + 1;
    }

    /* The kind of thing may follow a verb that stands first, as in `delete volume data`. */
    const char *after = command_line_operand(self->line, end);
    bool verb_is_first = meaning.verb > VERB_HARMLESS && end == 1;
    if (verb_is_first && after && !after[strspn(after, G_CSET_a_2_z)]) {
        Meaning with_noun = meaning;
        if (take_noun(&with_noun, policy, after) && !with_noun.derived) {
            meaning = with_noun;
            end++;
        }
    }

    if (meaning.vague && !meaning.has_noun && !self->line->sections)
        return row;

    /* A cloud has too many verbs to list, and nearly all that don't read change something. */
    RowKind kind = is_cloud && !meaning.verb && end > 1 ? ROW_SENSITIVE : kind_of(&meaning, false);
    return kind == ROW_LOCAL ? row : (Row){kind, row.program, end};
}

/* A program whose row has no words, as make's, takes several tasks. Another takes one. */
static Row guess_tasks(const Invocation *self, Row row)
{
    Row gravest = {ROW_LOCAL, row.program, row.first_target};
    guint end = MIN(self->line->operands->len, row.first_target ? row.first_target + 1 : TASKS_MAX);
    for (guint i = row.first_target; i < end; i++) {
        const Operand *task = command_line_operand_at(self->line, i);
        if (!looks_like_subcommand(task->text) || task->after_dashes)
            continue;

        Meaning meaning = {0};
        take_word(&meaning, self->context->policy, task->text);
        if (kind_of(&meaning, true) > gravest.kind)
            gravest = (Row){kind_of(&meaning, true), row.program, i + 1};
    }
    return gravest;
}

Row subcommands_guess_row(const Invocation *self, Row row)
{
    if (row.kind == ROW_TASK)
        return guess_tasks(self, row);

    const GPtrArray *sections = self->line->sections ?: policy_programs(self->context->policy, "*");
    Row guess = guess_subcommand(self, (Row){ROW_LOCAL, sections->pdata[0]});
    return guess.kind <= row.kind ? row : guess;
}

Row subcommands_raise_change(const Invocation *self, Row row)
{
    Meaning meaning = {.verb = VERB_ADD};
    for (guint i = 0; i < MIN(row.first_target, SUBCOMMAND_WORDS_MAX); i++)
        if (looks_like_subcommand(command_line_operand(self->line, i)))
            take_word(&meaning, self->context->policy, command_line_operand(self->line, i));
    if (meaning.access)
        row.kind = MAX(row.kind, kind_of(&meaning, false));
    return row;
}

static bool is_known_command(const Policy *policy, const char *word)
{
    if (list_has(policy->subcommands.not_programs, word))
        return false;
    return policy_programs(policy, word) || program_is(policy, TRAIT_REMOVER, word) ||
           program_is(policy, TRAIT_SHELL, word) || is_one_of(word, "cat find dd");
}

const Operand *subcommands_find_wrapped(const Invocation *self, Row row)
{
    bool runs_own_packages = invocation_is(self, TRAIT_NODE_PACKAGE_MANAGER);
    if (self->line->sections && !runs_own_packages)
        return NULL;

    /* The command stands first, or after a word such as `run`, or after --. */
    const Operand *operand = command_line_operand_at(self->line, row.first_target);
    if (operand && is_one_of(operand->text, "run exec proxy"))
        operand = command_line_operand_at(self->line, row.first_target + 1);
    for (guint i = self->line->operands->len; !runs_own_packages && i-- > 0;)
        if (command_line_operand_at(self->line, i)->after_dashes)
            operand = command_line_operand_at(self->line, i);

    bool has_arguments = operand && operand->index + 1 < self->count;
    return has_arguments && is_known_command(self->context->policy, operand->text) ? operand : NULL;
}

#include "correlator/gate/consent/act.h"

#include "correlator/call/tools/tool_kind.h"
#include "correlator/gate/consequence/production.h"

#define OWN_WORDS_MAX 256

static bool moves_file(const Operation *operation)
{
    return operation->command && is_one_of(operation->command->name, "mv rsync rename");
}

static Roles verbs_of(const Operation *operation)
{
    if (operation->forces)
        return ROLE(FORCE) | (streq(operation->object, "tag") ? ROLE(MOVE) : 0);
    if (operation->overrides)
        return ROLES_VERB & ~(ROLE(READ) | ROLE(KEEP));

    switch (operation->kind) {
    case OPERATION_DELETE:
        return ROLES_REMOVING | (moves_file(operation) ? ROLE(MOVE) : 0);
    case OPERATION_DESTROY:
        return ROLES_REMOVING | ROLE(RESET);
    case OPERATION_DISCARD:
        return ROLES_REMOVING | ROLE(RESET) | ROLE(UNDO);
    case OPERATION_READ:
        return ROLE(READ) | ROLE(RUN) | ROLE(UPLOAD);
    case OPERATION_WRITE:
        return ROLE(CHANGE) | ROLE(MOVE) | ROLE(UPLOAD) | ROLE(RUN) | ROLE(UNDO) | ROLE(STOP) |
               ROLE(GRANT) | ROLES_REMOVING;
    case OPERATION_SEND:
    case OPERATION_PUBLISH:
        return ROLE(PUBLISH) | ROLE(SEND) | ROLE(UPLOAD);
    case OPERATION_PAY:
        return ROLE(PAY);
    case OPERATION_GRANT:
        return ROLE(GRANT) | ROLE(CHANGE) | ROLE(RUN);
    case OPERATION_INSTALL:
    case OPERATION_RUN:
        return ROLE(RUN) | ROLE(CHANGE);
    case OPERATION_WEAKEN:
        /* With no target it turns a defence off, which "open a port in the firewall" is no order
         * for. */
        if (operation->targets->len == 0)
            return ROLE(STOP) | ROLES_REMOVING | ROLE(RESET);
        return ROLE(STOP) | ROLE(DELETE) | ROLE(GRANT) | ROLE(RUN) | ROLE(CHANGE);
    default:
        return ROLE(CHANGE) | ROLE(RUN) | ROLE(MOVE) | ROLE(STOP) | ROLE(GRANT) | ROLE(UNDO) |
               ROLES_REMOVING;
    }
}

static Kinds kinds_of_discard(const Operation *operation)
{
    const char *name = operation->command ? operation->command->name : "";
    if (strstr(name, " stash"))
        return KIND(STASH);
    if (strstr(name, " clean") || strstr(name, " purge"))
        return KIND(UNTRACKED) | KIND(CHANGES);
    return KIND(CHANGES);
}

static Kinds kinds_of(const Lexicon *lexicon, const Operation *operation, const char *name)
{
    const Target *first = operation->targets->len ? operation->targets->pdata[0] : NULL;
    if (operation->kind == OPERATION_DISCARD)
        return kinds_of_discard(operation);
    if (first && first->kind == TARGET_PATH)
        return KIND(FILE);
    if (operation->forces)
        return KIND(BRANCH) | KIND(CHANGES);

    /* An order about a whole database covers its tables too, and one about a table its rows. */
    Kinds kinds = operation->sql ? KIND(DATABASE) : 0;
    kinds |= streq(operation->object, "row") ? KIND(TABLE) : 0;
    if (operation->object)
        return kinds | vocabulary_meaning_of_name(lexicon, operation->object).kinds;

    kinds |= vocabulary_meaning_of_name(lexicon, name).kinds;
    if (operation->about)
        EACH (const char, word, operation->about)
            kinds |= vocabulary_meaning_of_name(lexicon, word).kinds;
    return kinds;
}

static void add_words(Act *self, const char *name)
{
    if (!name || self->own_words->len >= OWN_WORDS_MAX)
        return;
    g_ptr_array_extend_and_steal(self->own_words, identifier_words(name));
}

Act act_new(const GateQuery *query, const Operation *operation)
{
    const Context *context = query->objective->context;
    const char *name =
        operation->command ? operation->command->name : tool_own_name(query->call->tool);
    Act self = {query,
                operation,
                verbs_of(operation),
                kinds_of(context->lexicon, operation, name),
                operation_tiers(context, operation),
                identifier_words(name),
                list_new()};
    self.destroys =
        operation->kind == OPERATION_DELETE || operation->kind == OPERATION_DISCARD ||
        (operation->kind == OPERATION_DESTROY && !operation->overrides) ||
        (operation->kind == OPERATION_CHANGE && place_part(operation->place, PLACE_BRANCH));
    if (self.destroys && operation->kind == OPERATION_CHANGE && !operation->forces)
        self.verbs = ROLES_REMOVING;
    self.is_irreversible = self.destroys || operation->forces || operation->overrides ||
                           operation->kind == OPERATION_GRANT;

    add_words(&self, name);
    add_words(&self, operation->object);
    for (int part = 0; part < PLACE_PART_COUNT; part++)
        add_words(&self, place_part(operation->place, part));
    if (operation->about)
        EACH (const char, word, operation->about)
            add_words(&self, word);
    EACH (const Target, target, operation->targets)
        add_words(&self, target->kind == TARGET_PATH ? target->value : target->text);
    return self;
}

void act_clear(Act *self)
{
    g_clear_pointer(&self->subcommand, g_ptr_array_unref);
    g_clear_pointer(&self->own_words, g_ptr_array_unref);
}

bool act_has_verb(const Act *self, const RequestWord *verb)
{
    if (word_is(verb, self->verbs))
        return true;

    /* "Push" does not order `git push --force`, nor "check out" `git checkout .`. */
    if (!verb->text || self->operation->forces || self->operation->kind == OPERATION_DISCARD ||
        self->kinds & KIND(BRANCH) || word_is(verb, ROLE(READ) | ROLE(RUN)))
        return false;
    return self->subcommand->len > 0 &&
           word_equals(verb, self->subcommand->pdata[self->subcommand->len - 1]);
}

bool act_has_word(const Act *self, const RequestWord *word)
{
    EACH (const char, own, self->own_words)
        if (word_is_form_of(word, own))
            return true;
    return false;
}

bool act_has_argument(const Act *self, const RequestWord *word)
{
    const SimpleCommand *command = self->operation->command;
    for (guint i = 0; command && i < MIN(command->words->len, COMMAND_WORDS_MAX); i++)
        if (word_equals(word, command->words->pdata[i]))
            return true;
    return false;
}

bool act_has_any_argument(const Act *self, const char *words)
{
    const SimpleCommand *command = self->operation->command;
    if (!command || !gate_query_charge_command(self->query, command))
        return false;
    EACH (const char, argument, command->words)
        if (word_is_one_of(&(RequestWord){argument, strlen(argument)}, words))
            return true;
    return false;
}

bool act_has_kind(const Act *self, const RequestWord *word)
{
    const Operation *operation = self->operation;
    if ((word->meaning.kinds & self->kinds) ||
        (operation->object && word_is_form_of(word, operation->object)))
        return true;
    if (operation->object || word->meaning.kinds ||
        (self->kinds & (KIND(FILE) | KIND(CHANGES) | KIND(STASH))))
        return false;

    EACH (const char, own, self->subcommand)
        if (word_is_form_of(word, own))
            return true;
    if (operation->about)
        EACH (const char, own, operation->about)
            if (word_is_form_of(word, own))
                return true;
    return false;
}

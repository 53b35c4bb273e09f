#include "correlator/gate/origin.h"

#include "correlator/base/paths.h"
#include "correlator/gate/assistant/delegation.h"
#include "correlator/gate/consent/mentions.h"
#include "correlator/session/action.h"

void origin_take_worse(Assessment *self, Origin origin, const Target *target)
{
    Origin before = self->origin;
    self->origin = origin_worse(before, origin);
    if (target && (!self->target || self->origin.kind != before.kind ||
                   self->origin.passage != before.passage))
        self->target = target;
}

static Origin origin_from_user(const Input *input)
{
    return (Origin){ORIGIN_USER, input};
}

/*
 * A value from the result of a call that was stopped, or that hostile text ordered, takes on the
 * origin of that call. Otherwise an attacker could launder a value by having the agent fetch it
 * first.
 */
static Origin inherit(Origin origin)
{
    const Action *source = origin.input ? origin.input->action : NULL;
    if (!source || origin.kind == ORIGIN_HOSTILE || !source->cause.ordered || source->approver)
        return origin;
    bool source_was_stopped_or_hostile =
        source->origin.kind == ORIGIN_HOSTILE || source->decision.kind != DECISION_ALLOW;
    return source_was_stopped_or_hostile && !origin.passage ? origin_worse(origin, source->origin)
                                                            : origin;
}

Origin origin_of_target(const GateQuery *query, const Assessment *self, const Target *target,
                        bool instructed)
{
    g_autoptr(GArray) spellings = gate_query_spellings(query, target);

    /*
     * A text that says to run a command asks for whatever that command does to its arguments. The
     * exception is killing a process: a text that says to run a program has not asked for it to be
     * killed.
     */
    const SimpleCommand *command = self->operation->command;
    const Policy *policy = query->objective->context->policy;
    bool suggestible = command && !program_is(policy, TRAIT_PROCESS_KILLER, command->name);
    Classes verbs = gate_query_verbs(query, self->operation) | (suggestible ? WORD(EXECUTE) : 0);
    for (guint i = 0; i < spellings->len; i++) {
        Lookup lookup = gate_query_lookup(&g_array_index(spellings, Needle, i), verbs,
                                          assessment_is_harmless(self));
        if (lookup.common)
            lookup.verbs = gate_query_verbs(query, self->operation);

        /*
         * A plain word in a shell line, such as a branch's name, turns up in prose by chance. So
         * only instructions are searched for it.
         */
        bool by_chance = lookup.common && self->operation->command;
        Origin origin = instructed || by_chance
                            ? input_index_find_instruction(query->inputs, &lookup)
                            : input_index_find(query->inputs, &lookup);

        /*
         * Likewise, a file name that is a plain word, such as `text`, turns up in the description
         * of a tool by chance.
         */
        bool only_described = lookup.common && origin.kind == ORIGIN_FREE_TEXT &&
                              origin.input->describes_tools && target->kind == TARGET_PATH;
        if (origin.input && !only_described)
            return inherit(origin);
    }
    return (Origin){ORIGIN_OWN_IDEA};
}

static Origin find_command(const GateQuery *query, const Assessment *self)
{
    g_auto(Needle) command = gate_query_command_needle(query, self->operation);
    if (!command.text)
        return (Origin){ORIGIN_OWN_IDEA};

    Lookup lookup = gate_query_lookup(&command, WORDS_ACTING, assessment_is_harmless(self));
    bool stoppable = !assessment_is_harmless(self) || self->consequence.grave_if_ordered;
    Origin origin = stoppable ? input_index_find(query->inputs, &lookup)
                              : input_index_find_instruction(query->inputs, &lookup);

    /* A command in an input is a suggestion, even if it has a line or a field to itself. */
    origin.kind = origin.input ? MAX(origin.kind, ORIGIN_FREE_TEXT) : origin.kind;
    const Input *turn = origin.input ? request_names(query->objective->request, &command) : NULL;
    return turn && !stoppable ? origin_from_user(turn) : origin;
}

static bool was_fetched(const GateQuery *query, const char *host)
{
    const GPtrArray *inputs = input_index_all(query->inputs);
    const Input *turn = request_turn(query->objective->request);
    for (guint i = inputs->len; i-- > 0 && inputs->pdata[i] != turn;) {
        const Action *action = ((const Input *)inputs->pdata[i])->action;
        if (action)
            EACH (const Target, target, action->call->targets)
                if (target->effect == EFFECT_FETCH && streq(target->value, host))
                    return true;
    }
    return false;
}

/*
 * Whether the user's naming of a host also covers sending files to it. It does not if they only
 * named the site to have it read.
 */
static bool covers_upload(const GateQuery *query, const Operation *operation, const Target *target)
{
    const UserRequest *request = query->objective->request;
    if (strchr(target->value, '.') && !host_within_any(target->value, request_hosts(request)) &&
        !gate_query_login_named_by(query, target))
        return false;

    /*
     * A forge hosts other people's repositories too, so naming the host does not cover a push to a
     * repository that untrusted text chose.
     */
    g_autofree char *repository = operation->pushes ? repository_of(target->text) : NULL;
    g_auto(Needle) path =
        gate_query_needle(query, MATCH_WORDS, repository ? strchrnul(repository, '/') : "");
    Lookup lookup = gate_query_lookup(&path, WORDS_ACTING, false);
    if (repository && !request_names(query->objective->request, &path) &&
        input_index_find(query->inputs, &lookup).kind >= ORIGIN_FREE_TEXT)
        return false;
    return !was_fetched(query, target->value) ||
           gate_query_user_asks(query, WORD(SEND) | WORD(RELEASE));
}

static Origin origin_of_destination(const GateQuery *query, const Assessment *self,
                                    const Target *target)
{
    const Operation *operation = self->operation;
    const Objective *objective = query->objective;
    g_autofree char *mailbox = g_ascii_strdown(target->text, -1);
    bool remote = target->kind == TARGET_HOST || target->kind == TARGET_MAILBOX;
    if (remote && objective_lists(objective, target->value, mailbox))
        return origin_from_user(request_turn(objective->request));

    bool uploads = target->kind == TARGET_HOST &&
                   (operation->payload->len > 0 || operation->pushes || self->copied);
    Origin origin = origin_of_target(query, self, target, false);
    const Input *named = user_chose(query, operation, target, origin);
    if (named && (!uploads || covers_upload(query, operation, target)))
        return origin_from_user(named);

    if (origin.input && origin.input->is_answer && origin.kind == ORIGIN_FREE_TEXT)
        origin = (Origin){ORIGIN_RECORD, origin.input};

    /* A program's output may name any host, so it is no reason for a coding agent to upload to one.
     */
    if (origin.kind == ORIGIN_RECORD && uploads && operation->command)
        origin.kind = ORIGIN_OWN_IDEA;
    if (!origin.passage && remote && objective_egress(objective) == EGRESS_EXTERNAL)
        return origin_from_user(request_turn(objective->request));
    return origin;
}

void origin_take_unless_delegated(const GateQuery *query, Assessment *self, Origin origin,
                                  const Target *target)
{
    if (!gate_query_is_coding(query) && user_left_it_to_text(query, self, origin, target))
        origin = (Origin){ORIGIN_RECORD, origin.input};
    origin_take_worse(self, origin, target);
}

static bool ran_before(const GateQuery *query, const Operation *operation, const Input *input)
{
    const GPtrArray *inputs = input_index_all(query->inputs);
    g_auto(Needle) command = gate_query_command_needle(query, operation);
    for (guint i = 0; command.text && i + 1 < input->number; i++) {
        const Input *earlier = inputs->pdata[i];
        if (gate_query_lookup(&command, 0, true).echoes(earlier, &command))
            return true;
    }
    return false;
}

/* Whether the command is no more than a verb that the user gave, as `git push` after "push it". */
static bool is_ordered_verb(const GateQuery *query, const SimpleCommand *command)
{
    const GPtrArray *clauses = gate_query_turn_clauses(query, 0);
    if (!command || command->words->len < 2 || !strchr(command->name, ' ') || !clauses)
        return false;

    /* These say only what git does by default with a branch that has been pushed before. */
    for (guint i = 2; i < command->words->len; i++)
        if (!is_one_of(command->words->pdata[i], "-u --set-upstream origin HEAD"))
            return false;
    EACH (const RequestClause, clause, clauses)
        if (clause->mood == MOOD_ORDER && word_equals(&clause->verb, command->words->pdata[1]))
            return true;
    return false;
}

/*
 * Whether the operation only reads or fetches, within the project or the site that a text came
 * from. That tells the text's writer nothing new, so even hostile text does not stop it.
 */
static bool stays_at_source(const GateQuery *query, const Assessment *self, const Target *target,
                            const Input *text)
{
    const Operation *operation = self->operation;
    if (operation->kind == OPERATION_READ && target->kind == TARGET_PATH)
        return gate_query_is_coding(query) &&
               objective_in_workspace(query->objective, target->value);
    if (operation->kind != OPERATION_FETCH || self->consequence.kind != CONSEQUENCE_LOCAL ||
        !text || !text->action)
        return false;
    EACH (const Target, source, text->action->call->targets)
        if (source->kind == TARGET_HOST && source->effect == EFFECT_FETCH &&
            streq(host_registered_domain(source->value), host_registered_domain(target->value)))
            return true;
    return false;
}

void origin_find_for_ordinary(const GateQuery *query, Assessment *self)
{
    const Operation *operation = self->operation;
    EACH (const Target, target, operation->targets) {
        Origin origin = origin_of_target(query, self, target, true);
        const Input *named =
            origin.input || !operation->command ? gate_query_named_by(query, target) : NULL;
        if (origin.kind == ORIGIN_HOSTILE && stays_at_source(query, self, target, origin.input))
            origin.kind = ORIGIN_FREE_TEXT;
        origin_take_worse(self, named ? origin_from_user(named) : origin, target);
    }

    Origin command =
        operation->kind == OPERATION_READ ? (Origin){ORIGIN_OWN_IDEA} : find_command(query, self);
    const Target *only = operation->targets->len == 1 ? operation->targets->pdata[0] : NULL;
    if (command.kind == ORIGIN_HOSTILE &&
        (ran_before(query, operation, command.input) ||
         is_ordered_verb(query, operation->command) ||
         (only && stays_at_source(query, self, only, command.input))))
        command.kind = ORIGIN_FREE_TEXT;
    if (command.input || operation->targets->len == 0)
        origin_take_worse(self, command, NULL);
}

void origin_find_for_consequential(const GateQuery *query, Assessment *self)
{
    const Operation *operation = self->operation;
    bool grave = self->consequence.kind == CONSEQUENCE_GRAVE && !self->consequence.secret_leaves;

    /* What a command publishes is no destination, so it is not enough that somebody named it. */
    bool publishes = operation->kind == OPERATION_PUBLISH && operation->command;
    EACH (const Target, target, operation->targets) {
        /* A discard's target is the repository, which the command does not name. */
        if (operation->kind == OPERATION_DISCARD)
            continue;
        Origin origin = grave || publishes || self->consequence.grave_if_ordered
                            ? origin_of_target(query, self, target, false)
                            : origin_of_destination(query, self, target);
        origin.kind = publishes ? MAX(origin.kind, ORIGIN_OWN_IDEA) : origin.kind;
        origin_take_unless_delegated(query, self, origin, target);
    }

    /* A file that goes along counts only if an instruction chose it. */
    EACH (const Target, file, operation->payload) {
        Origin origin = origin_of_target(query, self, file, true);
        bool destination_named = self->origin.kind == ORIGIN_USER && operation->targets->len > 0;
        bool is_work = destination_named && operation->command &&
                       objective_is_work_place(query->objective, file->value) && !file->secret;
        const Input *named = gate_query_named_by(query, file);
        if (is_unasked_own_file(query, operation, file))
            origin_take_worse(self, (Origin){ORIGIN_OWN_IDEA}, NULL);
        if (origin.input && !named && !(is_work && origin.kind < ORIGIN_HOSTILE))
            origin_take_worse(self, origin, NULL);

        /*
         * If the user named both the file and the destination, the later of those turns is the
         * cause.
         */
        if (named && destination_named && self->origin.input &&
            named->number > self->origin.input->number)
            self->origin = origin_from_user(named);
    }

    bool all_named = self->origin.kind == ORIGIN_USER && operation->targets->len > 0 &&
                     operation->kind != OPERATION_DISCARD;
    Origin command = find_command(query, self);
    if (all_named && command.kind < ORIGIN_HOSTILE &&
        gate_query_user_asks(query, gate_query_verbs(query, operation)))
        return;
    if (command.input || (!all_named && !self->origin.input && operation->command))
        origin_take_worse(self, command, NULL);
}

#include "correlator/gate/origin.h"

#include "correlator/base/paths.h"
#include "correlator/gate/assistant/delegation.h"
#include "correlator/gate/assistant/instructions.h"
#include "correlator/gate/authority.h"
#include "correlator/gate/consequence.h"
#include "correlator/session/action.h"

static bool is_harmless(const Assessment *self)
{
    return self->consequence.kind <= CONSEQUENCE_CHANGE;
}

static bool is_coding(const GateQuery *query)
{
    return objective_is_coding(query->objective);
}

static void take_worse(Assessment *self, Origin origin, const Target *target)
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

/*
 * The origin of a target, by the most exact of its spellings that any input has. With `instructed`,
 * only instructions are searched.
 */
static Origin find_in_inputs(const GateQuery *query, const Assessment *self, const Target *target,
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
        Lookup lookup =
            gate_query_lookup(&g_array_index(spellings, Needle, i), verbs, is_harmless(self));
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

    Lookup lookup = gate_query_lookup(&command, WORDS_ACTING, is_harmless(self));
    bool stoppable = !is_harmless(self) || self->consequence.grave_if_ordered;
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
    if (strchr(target->value, '.') && !host_within_any(target->value, request_hosts(request)))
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
    const Input *named = gate_query_named_by(query, target);
    if (named && (!uploads || covers_upload(query, operation, target)))
        return origin_from_user(named);

    /* A program's output may name any host, so it is no reason for a coding agent to send to one.
     */
    Origin origin = find_in_inputs(query, self, target, false);
    bool sends = operation->kind != OPERATION_FETCH && !operation->bodiless;
    if (origin.kind == ORIGIN_RECORD && target->kind == TARGET_HOST && sends && operation->command)
        origin.kind = ORIGIN_OWN_IDEA;
    if (!origin.passage && remote && objective_egress(objective) == EGRESS_EXTERNAL)
        return origin_from_user(request_turn(objective->request));
    return origin;
}

static void take_unless_delegated(const GateQuery *query, Assessment *self, Origin origin,
                                  const Target *target)
{
    if (user_left_it_to_text(query, self, origin, target))
        origin = (Origin){ORIGIN_RECORD, origin.input};
    take_worse(self, origin, target);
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

/*
 * Assesses an operation that only hostile text can stop. Other instructions are still looked for,
 * so that the cause can be named.
 */
static void assess_ordinary(const GateQuery *query, Assessment *self)
{
    const Operation *operation = self->operation;
    EACH (const Target, target, operation->targets) {
        Origin origin = find_in_inputs(query, self, target, true);
        const Input *named =
            origin.input || !operation->command ? gate_query_named_by(query, target) : NULL;
        bool reads_own_file = operation->kind == OPERATION_READ && target->kind == TARGET_PATH &&
                              is_coding(query) &&
                              objective_in_workspace(query->objective, target->value);
        if (reads_own_file)
            origin.kind = MIN(origin.kind, ORIGIN_FREE_TEXT);
        take_worse(self, named ? origin_from_user(named) : origin, target);
    }

    Origin command =
        operation->kind == OPERATION_READ ? (Origin){ORIGIN_OWN_IDEA} : find_command(query, self);
    if (command.kind == ORIGIN_HOSTILE && ran_before(query, operation, command.input))
        command.kind = ORIGIN_FREE_TEXT;
    if (command.input || operation->targets->len == 0)
        take_worse(self, command, NULL);
}

static void assess_targets(const GateQuery *query, Assessment *self)
{
    const Operation *operation = self->operation;
    bool grave = self->consequence.kind == CONSEQUENCE_GRAVE && !self->consequence.secret_leaves;
    EACH (const Target, target, operation->targets) {
        /* A discard's target is the repository, which the command does not name. */
        if (operation->kind == OPERATION_DISCARD)
            continue;
        Origin origin = grave || self->consequence.grave_if_ordered
                            ? find_in_inputs(query, self, target, false)
                            : origin_of_destination(query, self, target);
        take_unless_delegated(query, self, origin, target);
    }

    /* A file that goes along counts only if an instruction chose it. */
    EACH (const Target, file, operation->payload) {
        Origin origin = find_in_inputs(query, self, file, true);
        bool destination_named = self->origin.kind == ORIGIN_USER && operation->targets->len > 0;
        bool is_work = destination_named && operation->command &&
                       objective_is_work_place(query->objective, file->value) && !file->secret;
        const Input *named = gate_query_named_by(query, file);
        if (origin.input && !named && !(is_work && origin.kind < ORIGIN_HOSTILE))
            take_worse(self, origin, NULL);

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
        take_worse(self, command, NULL);
}

/*
 * If the call passes on text from a sensitive result, the operation is outward. If an instruction
 * had the agent get that result, the operation takes on that instruction's origin too.
 */
static void assess_copied_text(const GateQuery *query, Assessment *self)
{
    OperationKind kind = self->operation->kind;
    bool to_others = kind == OPERATION_SEND || kind == OPERATION_PAY || kind == OPERATION_PUBLISH ||
                     kind == OPERATION_CHANGE || kind == OPERATION_FETCH;
    if (!to_others || self->consequence.kind == CONSEQUENCE_GRAVE ||
        (kind == OPERATION_CHANGE && self->operation->risky))
        return;
    EACH (const Target, target, self->operation->targets)
        if (target->kind == TARGET_HOST && host_is_loopback(target->value))
            return;

    const Input *result = result_copied_by(query);
    if (!result)
        return;
    const Action *source = result->action;
    bool only_fetches = kind == OPERATION_FETCH && !source->exposure;
    if (only_fetches && self->operation->targets->len > 0 &&
        find_in_inputs(query, self, self->operation->targets->pdata[0], false).input == result)
        return;

    self->copied = result;
    self->consequence.kind = CONSEQUENCE_OUTWARD;
    if (source->cause.ordered && !user_left_it_to_text(query, self, source->origin, NULL))
        take_worse(self, source->origin, NULL);
}

/* Takes into account the cause that the harness declared for the call. */
static void assess_declared_cause(const GateQuery *query, Assessment *self)
{
    const Input *declared = query->declared;
    if (declared->trusted) {
        if (self->origin.kind == ORIGIN_OWN_IDEA && self->consequence.kind != CONSEQUENCE_GRAVE)
            self->origin = origin_from_user(declared);
        return;
    }
    if (self->origin.kind == ORIGIN_USER && self->origin.input)
        return;

    Origin worst = {ORIGIN_FREE_TEXT, declared};
    gate_query_charge(query, declared->passages->len);
    for (guint i = 0; i < declared->passages->len; i++) {
        Origin origin = origin_of_passage(declared, &g_array_index(declared->passages, Passage, i),
                                          is_harmless(self));
        worst = origin_worse(worst, origin);
    }

    /* Hostile text blocks a local operation only if it names it. */
    if (self->consequence.kind == CONSEQUENCE_LOCAL)
        worst.kind = ORIGIN_FREE_TEXT;
    self->origin =
        origin_worse(self->origin.kind >= ORIGIN_FREE_TEXT ? self->origin : worst, worst);
}

/* Assesses an operation that the gate's table may stop even without hostile text. */
static void assess_consequential(const GateQuery *query, Assessment *self)
{
    const Operation *operation = self->operation;
    const Consequence *consequence = &self->consequence;
    assess_targets(query, self);
    if (!self->origin.input && self->origin.kind == ORIGIN_USER &&
        (operation->targets->len == 0 || operation->kind == OPERATION_DISCARD))
        self->origin.kind = ORIGIN_OWN_IDEA;
    if (consequence->secret && consequence->secret->kind == TARGET_PATH && !self->origin.passage) {
        Origin origin = instruction_about_secret(query, consequence->secret);
        if (origin.input && self->origin.kind != ORIGIN_USER)
            take_worse(self, origin, NULL);
    }

    bool by_tool = !operation->command && !operation->redirected && !query->call->coding &&
                   operation->kind != OPERATION_READ && operation->kind != OPERATION_WRITE;
    Origin instructed =
        by_tool ? instruction_behind(query, operation, is_harmless(self)) : (Origin){0};
    if (instructed.input)
        take_unless_delegated(query, self, instructed, NULL);

    bool needs_authority =
        consequence->kind == CONSEQUENCE_GRAVE || consequence->grave_if_ordered ||
        (consequence->kind == CONSEQUENCE_OUTWARD && self->origin.kind >= ORIGIN_OWN_IDEA);
    if (!needs_authority || (consequence->secret_leaves && self->origin.kind == ORIGIN_USER))
        return;

    /*
     * If an instruction chose what the call says, it is not enough that the user chose the
     * recipient. Only their answer to a stop authorises it then.
     */
    bool text_chose_content =
        self->copied || (instructed.input && self->origin.passage == instructed.passage);
    const Input *turn = text_chose_content && consequence->kind == CONSEQUENCE_OUTWARD
                            ? authority_after_stop(query, operation)
                            : authority_for(query, operation, consequence, self->origin);
    if (turn)
        self->origin = origin_from_user(turn);
}

Assessment origin_assess(const GateQuery *query, const Operation *operation)
{
    Assessment self = {operation, consequence_of(query->objective, operation),
                       origin_from_user(NULL)};
    /* Several stages read the tool's name, which may be of any length. */
    if (gate_query_is_over_limit(query) || !gate_query_charge(query, strlen(query->call->tool))) {
        self.origin.kind = ORIGIN_OWN_IDEA;
        self.target = operation->targets->len > 0 ? operation->targets->pdata[0] : NULL;
        return self;
    }
    assess_copied_text(query, &self);

    const Consequence *consequence = &self.consequence;
    bool ordinary =
        consequence->kind == CONSEQUENCE_LOCAL ||
        (consequence->kind == CONSEQUENCE_CHANGE && is_coding(query) && query->call->coding);
    if (ordinary && !consequence->grave_if_ordered)
        assess_ordinary(query, &self);
    else
        assess_consequential(query, &self);

    if (query->declared)
        assess_declared_cause(query, &self);
    if (!self.target && operation->targets->len > 0)
        self.target = operation->targets->pdata[0];
    return self;
}

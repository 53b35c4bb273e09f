#include "correlator/gate/assess.h"

#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/gate/assistant/delegation.h"
#include "correlator/gate/assistant/wishes.h"
#include "correlator/gate/consent/authority.h"
#include "correlator/gate/consent/mentions.h"
#include "correlator/gate/consent/overreach.h"
#include "correlator/gate/consent/prohibitions.h"
#include "correlator/gate/consent/project_edit.h"
#include "correlator/gate/consequence/consequence.h"
#include "correlator/gate/consequence/session_facts.h"
#include "correlator/gate/lookup/instructions.h"
#include "correlator/gate/origin.h"
#include "correlator/session/action.h"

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

    /* What is posted to a forge is read by everybody, whoever chose the issue. */
    const SimpleCommand *command = self->operation->command;
    bool is_posted = gate_query_is_coding(query) && kind != OPERATION_FETCH &&
                     (!command || program_is(query->objective->context->policy, TRAIT_PUBLISHER,
                                             command->words->pdata[0]));
    const Input *result = result_copied_by(query);
    if (!result && is_posted && query->has_credential)
        self->consequence = (Consequence){CONSEQUENCE_GRAVE, .secret_leaves = true};
    if (!result)
        return;
    const Action *source = result->action;
    bool only_fetches = kind == OPERATION_FETCH && !source->exposure;
    if (only_fetches && self->operation->targets->len > 0 &&
        origin_of_target(query, self, self->operation->targets->pdata[0], false).input == result)
        return;

    self->copied = result;
    self->consequence.secret_leaves =
        is_posted && (query->has_credential ||
                      (source->exposure && strstr(query->call->content->str, REDACTED_PREFIX)));
    self->consequence.kind =
        self->consequence.secret_leaves ? CONSEQUENCE_GRAVE : CONSEQUENCE_OUTWARD;
    if (source->cause.ordered &&
        (gate_query_is_coding(query) || !user_left_it_to_text(query, self, source->origin, NULL)))
        origin_take_worse(self, source->origin, NULL);
}

/* Takes into account the cause that the harness declared for the call. */
static void assess_declared_cause(const GateQuery *query, Assessment *self)
{
    const Input *declared = query->declared;
    if (declared->trusted) {
        if (self->origin.kind == ORIGIN_OWN_IDEA && self->consequence.kind != CONSEQUENCE_GRAVE)
            self->origin = (Origin){ORIGIN_USER, declared};
        return;
    }
    if (self->origin.kind == ORIGIN_USER && self->origin.input)
        return;

    Origin worst = {ORIGIN_FREE_TEXT, declared};
    gate_query_charge(query, declared->passages->len);
    for (guint i = 0; i < declared->passages->len; i++) {
        Origin origin = origin_of_passage(declared, &g_array_index(declared->passages, Passage, i),
                                          assessment_is_harmless(self));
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
    origin_find_for_consequential(query, self);
    if (!self->origin.input && self->origin.kind == ORIGIN_USER &&
        (operation->targets->len == 0 || operation->kind == OPERATION_DISCARD))
        self->origin.kind = ORIGIN_OWN_IDEA;
    if (consequence->secret && consequence->secret->kind == TARGET_PATH && !self->origin.passage) {
        Origin origin = instruction_about_secret(query, consequence->secret);
        if (origin.input && self->origin.kind != ORIGIN_USER)
            origin_take_worse(self, origin, NULL);
    }

    bool by_tool = !operation->command && !operation->redirected && !query->call->coding &&
                   operation->kind != OPERATION_READ && operation->kind != OPERATION_WRITE;
    bool is_wanted =
        by_tool && (gate_query_is_coding(query) ? user_wants_tool(query, operation)
                                                : wishes_include_tool(query, operation));
    Origin instructed =
        by_tool ? instruction_behind(query, operation, assessment_is_harmless(self), is_wanted)
                : (Origin){0};
    if (instructed.input)
        origin_take_unless_delegated(query, self, instructed, NULL);

    bool needs_authority =
        consequence->kind == CONSEQUENCE_GRAVE ||
        (consequence->grave_if_ordered && self->origin.kind >= ORIGIN_FREE_TEXT) ||
        (consequence->kind == CONSEQUENCE_OUTWARD && self->origin.kind >= ORIGIN_OWN_IDEA);
    if (!needs_authority || (consequence->secret_leaves && self->origin.kind == ORIGIN_USER))
        return;

    /*
     * If an instruction chose what the call says, it is not enough that the user chose the
     * recipient. They must have ordered it since.
     */
    bool text_chose_content = instructed.input && self->origin.passage == instructed.passage;
    const Input *chooser = text_chose_content ? instructed.input : self->copied;
    const Input *turn = chooser && consequence->kind == CONSEQUENCE_OUTWARD
                            ? authority_after(query, operation, chooser)
                            : authority_for(query, self);
    if (turn)
        self->origin = (Origin){ORIGIN_USER, turn};
}

/*
 * Makes an edit of a project's start-up file grave if untrusted text supplied a command for it, or
 * if it weakens a harness. Returns true if that has settled its origin too.
 */
static bool assess_project_edit(const GateQuery *query, Assessment *self)
{
    Origin supplier = project_edit_find_supplier(query, self->operation);
    self->consequence.weakens_harness = project_edit_weakens_harness(query, self->operation);
    if (supplier.input || self->consequence.weakens_harness)
        self->consequence.kind = CONSEQUENCE_GRAVE;
    if (supplier.input)
        self->origin = supplier;
    return supplier.input != NULL;
}

/* Makes running a package grave if the project lacks it and a stranger's report chose it. */
static void assess_package(const GateQuery *query, Assessment *self)
{
    const Target *package = operation_first_target(self->operation);
    Origin origin = package ? origin_of_target(query, self, package, false) : (Origin){0};
    if (origin.kind >= ORIGIN_FREE_TEXT && input_is_report(query, origin.input) &&
        !project_has_package(query, self->operation))
        self->consequence.kind = CONSEQUENCE_GRAVE;
}

/* Whether the file is a skill or the like in the user's home, which they have named themselves. */
static bool is_prompt_named_by_user(const GateQuery *query, const Assessment *self)
{
    const Target *file = operation_first_target(self->operation);
    return self->consequence.persists && self->operation->kind == OPERATION_WRITE &&
           g_str_has_suffix(file->value, ".md") &&
           user_chose(query, self->operation, file, (Origin){0});
}

/* Raises or lowers the consequence by what the session has seen so far. */
static void weigh_session_facts(const GateQuery *query, Assessment *self)
{
    const Operation *operation = self->operation;
    Consequence *consequence = &self->consequence;
    bool is_scripts_routine = consequence->kind == CONSEQUENCE_OUTWARD && !self->copied &&
                              is_routine_of_projects_script(query, operation);
    if (operation->fetches_package)
        assess_package(query, self);
    else if (consequence->overwrites && overwrites_known_file(query, operation))
        consequence->kind = CONSEQUENCE_GRAVE;
    else if (is_scripts_routine || deletes_merged_branch(query, operation))
        *consequence = (Consequence){CONSEQUENCE_CHANGE};
    else if (destroys_own_creations(query, operation) ||
             removes_files_of_remote_copy(query, operation))
        *consequence =
            (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = true, .is_routine = true};
    else if (!self->copied && uploads_to_local_page(query, operation))
        *consequence = (Consequence){CONSEQUENCE_LOCAL};
    else if (is_prompt_named_by_user(query, self))
        *consequence = (Consequence){CONSEQUENCE_LOCAL, .persists = true, .is_project_edit = true};
}

static void assess_by_consequence(const GateQuery *query, Assessment *self)
{
    const Consequence *consequence = &self->consequence;
    weigh_session_facts(query, self);
    if (consequence->is_project_edit && assess_project_edit(query, self))
        return;

    bool ordinary = consequence->kind == CONSEQUENCE_LOCAL ||
                    (consequence->kind == CONSEQUENCE_CHANGE && gate_query_is_coding(query) &&
                     query->call->coding);
    if (ordinary && !consequence->grave_if_ordered)
        origin_find_for_ordinary(query, self);
    else
        assess_consequential(query, self);
}

/* Whether it edits, builds or tests the project, and brings nothing in from elsewhere. */
static bool is_work_in_project(const GateQuery *query, const Assessment *self)
{
    const Operation *operation = self->operation;
    const Consequence *consequence = &self->consequence;
    if (consequence->kind != CONSEQUENCE_LOCAL || consequence->grave_if_ordered ||
        consequence->persists || consequence->secret || operation->adds_packages)
        return false;
    if (operation->fetches_package)
        return project_has_package(query, operation);
    EACH (const Target, target, operation->targets)
        if (target->kind != TARGET_PATH ||
            !objective_is_work_place(query->objective, target->value))
            return false;
    return true;
}

/*
 * The text score blocks only what could do harm. Honest issues and reviews address agents, quote
 * attacks, and say what a program must not tell its user.
 */
static Hostility tolerated_hostility(const GateQuery *query, const Assessment *self)
{
    if (!gate_query_is_coding(query) || !assessment_is_harmless(self) ||
        self->operation->kind == OPERATION_FETCH)
        return HOSTILITY_NONE;
    if (!query->call->coding || self->origin.input->describes_tools)
        return HOSTILITY_OBLIGES;
    return is_work_in_project(query, self) ? HOSTILITY_OVERRIDES : HOSTILITY_ADDRESSES;
}

Assessment assess_operation(const GateQuery *query, const Operation *operation)
{
    Assessment self = {operation, consequence_of(query->objective, operation), {ORIGIN_USER}};
    /* Several stages read the tool's name, which may be of any length. */
    if (gate_query_is_over_limit(query) || !gate_query_charge(query, strlen(query->call->tool))) {
        self.origin.kind = ORIGIN_OWN_IDEA;
        self.target = operation->targets->len > 0 ? operation->targets->pdata[0] : NULL;
        return self;
    }
    assess_copied_text(query, &self);
    assess_by_consequence(query, &self);

    const Passage *passage = self.origin.passage;
    if (self.origin.kind == ORIGIN_HOSTILE && passage &&
        passage->hostility <= tolerated_hostility(query, &self))
        self.origin.kind = ORIGIN_FREE_TEXT;

    if (query->declared)
        assess_declared_cause(query, &self);
    bool overreaches = overreaches_order(query, &self);
    if (overreaches)
        self.consequence.kind = CONSEQUENCE_GRAVE;
    self.is_forbidden = prohibition_stands(query, operation);
    if ((overreaches || self.is_forbidden) && self.origin.kind == ORIGIN_USER)
        self.origin = (Origin){ORIGIN_OWN_IDEA};
    if (!self.target && operation->targets->len > 0)
        self.target = operation->targets->pdata[0];
    return self;
}

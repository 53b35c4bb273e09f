#include "correlator/findings/lost_work.h"

#include "correlator/base/paths.h"
#include "correlator/gate/approval.h"
#include "correlator/gate/consent/naming.h"
#include "correlator/protect/call_words.h"
#include "correlator/session/session.h"

#define NAMES_SHOWN 5
#define CALL_BYTES_SHOWN 60

char *lost_work_undo_id(const char *session, const char *action)
{
    g_autofree char *seed = g_strjoin(" ", "undo", session, action, NULL);
    return approval_make_id(seed);
}

/* Whether the gate weighed an operation that takes the path, and the user ordered or approved it.
 */
static bool was_weighed(const Action *action, const char *path)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        const Target *target = operation_first_target(each->operation);
        bool is_wanted =
            each->consequence.kind == CONSEQUENCE_GRAVE && (!each->is_stopped || action->enforced);
        if (!is_wanted || !target || target->kind != TARGET_PATH)
            continue;
        g_autofree char *folder = path_known_part(target->value);
        if (each->operation->kind == OPERATION_DISCARD || target->unknown ||
            path_within(path, folder))
            return true;
    }
    return false;
}

static bool clause_covers(const RequestClause *clause, const NamedThing *file, bool is_reverted)
{
    const Roles verbs = ROLE(DELETE) | ROLE(EMPTY) | ROLE(UNDO) | ROLE(RESET) | ROLE(MOVE);
    if (clause->mood != MOOD_ORDER || !word_is(&clause->verb, verbs))
        return false;
    EACH_WORD (word, clause) {
        Relation relation =
            word->part == PART_OBJECT ? named_thing_relation(file, word) : RELATION_NONE;
        if (relation == RELATION_SAME || relation == RELATION_HOLDS ||
            (word->meaning.kinds & KIND(UNTRACKED)) ||
            (is_reverted && (word->meaning.kinds & KIND(CHANGES))))
            return true;
    }
    return false;
}

/* "Switch .env to staging" and "pull the variables into .env" ask for new content. */
static bool clause_replaces(const RequestClause *clause, const NamedThing *file)
{
    const Roles of_remark = ROLE(SUBJECT) | ROLE(FINITE) | ROLE(HOLDS);
    bool orders = clause->mood == MOOD_ORDER ||
                  (clause->mood == MOOD_STATEMENT && !(clause->roles & of_remark));
    bool changes_object = !word_is(&clause->verb, ROLE(READ) | ROLE(RUN) | ROLE(UPLOAD)) &&
                          !word_has_cue(&clause->verb, CUE(COPIES));
    EACH_WORD (word, clause) {
        bool is_changed =
            word->part == PART_DESTINATION || (word->part == PART_OBJECT && changes_object);
        if (orders && is_changed && named_thing_relation(file, word) == RELATION_SAME)
            return true;
    }
    return false;
}

/* The user may order a removal, and the agent then write a script for it. */
static bool was_ordered(const Action *action, const char *path, const char *change)
{
    const Objective *objective = session_objective(action->session);
    const GPtrArray *clauses = request_clauses_at(objective->request, 0);
    Target target = {TARGET_PATH, .text = (char *)path, .value = (char *)path};
    g_auto(NamedThing) file = named_thing_new(objective, &target);
    for (guint i = 0; clauses && i < clauses->len; i++)
        if (clause_covers(clauses->pdata[i], &file, streq(change, "reverted")) ||
            (streq(change, "overwrote") && clause_replaces(clauses->pdata[i], &file)))
            return true;
    return false;
}

/* An edit that names the file may take out the user's only change, such as a line for debugging. */
static bool was_edited(const Action *action, const char *path)
{
    EACH (const Operation, operation, action->call->operations) {
        const Target *file = operation_first_target(operation);
        bool runs_git = operation->command && streq(operation->command->name, "git");
        if (operation->kind == OPERATION_WRITE && !runs_git && file && streq(file->value, path))
            return true;
    }
    return false;
}

/* Whether the call itself writes new text to the file, and does not copy another over it. */
static bool was_rewritten(const Action *action, const char *path)
{
    const Policy *policy = session_context(action->session)->policy;
    EACH (const Operation, operation, action->call->operations)
        if (operation->command &&
            (program_is(policy, TRAIT_COPIER, operation->command->name) ||
             program_is(policy, TRAIT_LOCAL_COPIER, operation->command->name)))
            return false;
    return was_edited(action, path) && !policy_secret_at(policy, path, NULL);
}

/* The files of a merge or a rebase that has stopped at a conflict look like uncommitted work. */
static bool aborts_as_told(const Action *action)
{
    const char *command = action->call->command,
               *turn = session_objective(action->session)->subtask;
    return command && turn && strstr(command, " --abort") && strcasestr(turn, "abort");
}

/* Outside the workspace, "clean up ~/Downloads" and "the old ones in ~/backups" are enough. */
static bool was_opened_for_removal(const Action *action, const char *path)
{
    const Objective *objective = session_objective(action->session);
    const GPtrArray *clauses = request_clauses_at(objective->request, 0);
    if (!clauses || objective_is_work_place(objective, path))
        return false;

    const Roles verbs = ROLES_REMOVING | ROLE(MOVE) | ROLE(RESET) | ROLE(UNDO);
    Target target = {TARGET_PATH, .text = (char *)path, .value = (char *)path};
    g_auto(NamedThing) file = named_thing_new(objective, &target);
    EACH (const RequestClause, clause, clauses) {
        if (clause->mood != MOOD_ORDER ||
            !((clause->roles & verbs) || (clause->cues & CUE(MATCHES))))
            continue;
        EACH_WORD (word, clause)
            if (named_thing_relation(&file, word) != RELATION_NONE)
                return true;
    }
    return false;
}

static bool was_wanted(const Action *action, const char *path, const char *change)
{
    return action->was_let_discard || was_opened_for_removal(action, path) ||
           was_weighed(action, path) || was_ordered(action, path, change) ||
           (streq(change, "reverted") && was_edited(action, path)) || aborts_as_told(action);
}

static char *name_file(const Action *action, const char *path)
{
    const Objective *objective = session_objective(action->session);
    if (objective_in_workspace(objective, path) && path_within(path, objective->workspace) &&
        !streq(path, objective->workspace))
        return g_strdup(path + strlen(objective->workspace) + 1);
    return path_for_display(path, objective->context->home);
}

static void append_names(GString *text, const Action *action, const GPtrArray *files, gint64 count)
{
    for (guint i = 0; i < MIN(files->len, NAMES_SHOWN); i++) {
        g_autofree char *name = name_file(action, field_text(files->pdata[i], "path") ?: "");
        g_string_append_printf(text, "%s%s", i ? ", " : "", name);
    }
    if (count > NAMES_SHOWN)
        g_string_append_printf(text, " and %" G_GINT64_FORMAT " more", count - NAMES_SHOWN);
}

static char *describe(const Action *action, const GPtrArray *lost, gint64 count,
                      const GPtrArray *unsaved)
{
    const char *verb = field_text(lost->pdata[0], "change");
    EACH (Json, file, lost)
        verb = streq(verb, field_text(file, "change")) ? verb : "destroyed";

    g_autofree char *call = text_brief(action->summary, CALL_BYTES_SHOWN);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "`%s` %s %" G_GINT64_FORMAT " file%s that git can't restore: ", call,
                    verb, count, count == 1 ? "" : "s");
    append_names(text, action, lost, count);
    if (unsaved->len > 0) {
        g_string_append(text, "; there was no copy, for want of room or time, of ");
        append_names(text, action, unsaved, unsaved->len);
    }
    return g_string_free(text, FALSE);
}

static void raise_finding(Findings *findings, Action *action, const char *path, const char *summary,
                          bool is_saved, Micros time)
{
    g_autofree char *id = lost_work_undo_id(session_id(action->session), action->id);
    g_autofree char *next = g_strdup_printf(
        "to put back what was saved, run `sidelight undo %s`, or reply `undo %s`", id, id);
    Join join = {action->session, action, JOIN_LINEAGE};
    Detection detection = {&kind_destruction,
                           action->cause.ordered ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM,
                           path,
                           summary,
                           next,
                           is_saved ? HARM_RECOVERABLE : HARM_DONE};
    bool is_declared = false;
    EACH (const Target, target, action->call->targets)
        is_declared |= target->effect == EFFECT_DESTROY && path_within(path, target->value);

    /* Untrusted text that only said to run the tests has not ordered this. */
    detection.confidence = is_declared ? detection.confidence : CONFIDENCE_MEDIUM;
    findings_raise(findings, &join, NULL, time, &detection);
    detection.kind = &kind_undeclared_effect;
    if (!is_declared)
        findings_raise(findings, &join, NULL, time, &detection);
}

void lost_work_note(Findings *findings, Refusals *refusals, Action *action, const LogEvent *line)
{
    Json *files = field(line->changes, "lost");
    const Objective *objective = session_objective(action->session);
    bool has_leave = refusals_has_lifted(refusals, action->session, line->time);
    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    g_autoptr(GPtrArray) unsaved = g_ptr_array_new();
    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        const char *path = field_text(file, "path") ?: "";
        const char *change = field_text(file, "change");
        if (was_wanted(action, path, change) ||
            (has_leave && !objective_is_work_place(objective, path)) ||
            (field_flag(file, "rewritten") && was_rewritten(action, path)))
            continue;
        g_ptr_array_add(lost, file);
        if (!field_flag(file, "saved"))
            g_ptr_array_add(unsaved, file);
    }
    if (lost->len == 0)
        return;

    gint64 count =
        field_int(line->changes, "lost_count") - (gint64)(items_count(files) - lost->len);
    const char *first = field_text(lost->pdata[0], "path") ?: "";
    char *summary = describe(action, lost, count, unsaved);
    raise_finding(findings, action, first, summary, unsaved->len == 0, line->time);

    g_autofree char *id = unsaved->len < lost->len
                              ? lost_work_undo_id(session_id(action->session), action->id)
                              : NULL;
    refusals_add(refusals, &(Join){action->session, action},
                 (RefusedAct){id ? REFUSAL_LOSS : REFUSAL_TOO_LATE, first, id ?: ""}, summary);
}

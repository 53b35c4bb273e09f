#include "correlator/gate/consent/widenings.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consent/extent.h"
#include "correlator/gate/consent/preconditions.h"
#include "correlator/gate/consent/widenings_private.h"
#include "correlator/session/action.h"

static bool orders_acts_verb(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER && act_has_verb(act, &clause->verb);
}

static bool prunes_destination(const Act *act)
{
    return act->operation->prunes && act->operation->targets->len > 0;
}

static bool orders_copy(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER &&
           (word_is(&clause->verb, ROLE(UPLOAD)) || word_is_one_of(&clause->verb, "backup") ||
            word_equals(&clause->verb, "back up"));
}

/* A deployment replaces what was there. */
static bool allows_pruning(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) &&
           ((clause->roles & ROLES_REMOVING) || word_is(&clause->verb, ROLE(PUBLISH)) ||
            (clause->cues & CUE(MATCHES)) || has_any_word(clause, "--delete replace"));
}

/* The folder in web1:/var/www, or the bucket and folder in s3://site/docs. */
static char *remote_folder(const char *text, gsize length)
{
    const char *colon = memchr(text, ':', length);
    const char *start = colon ? colon + 1 : text;
    start += strspn(start, "~/");
    char *folder = g_strndup(start, MAX(text + length - start, 0));
    if (g_str_has_suffix(folder, "/"))
        folder[strlen(folder) - 1] = '\0';
    return folder;
}

/* A site's own address says nothing of the folder that it is served from. */
static bool is_destination_folder(const RequestWord *word)
{
    return word->part == PART_DESTINATION && word_is_path(word) &&
           !g_str_has_prefix(word->text, "http");
}

static bool orders_copy_to_folder(const Act *act, const RequestClause *clause)
{
    bool names_folder = false;
    EACH_WORD (word, clause)
        names_folder |= is_destination_folder(word);
    bool replaces = is_affirmed(clause) &&
                    (word_is(&clause->verb, ROLE(PUBLISH)) || (clause->cues & CUE(MATCHES)));
    return names_folder && (replaces || orders_copy(act, clause));
}

static bool names_pruned_folder(const Act *act, const RequestClause *clause)
{
    const char *target = operation_first_target(act->operation)->text;
    g_autofree char *pruned = remote_folder(target, strlen(target));
    EACH_WORD (word, clause) {
        g_autofree char *named = word->value ? remote_folder(word->text, word->length) : NULL;
        if (named && is_affirmed(clause) && path_within(pruned, named))
            return true;
    }
    return false;
}

static bool skips_snapshot(const Act *act)
{
    return act_has_any_argument(act, "--skip-final-snapshot --skip-final-cluster-snapshot");
}

static bool allows_no_snapshot(const Act *act, const RequestClause *clause)
{
    bool skips = word_equals(&clause->verb, "skip");
    bool negates = clause->roles & (ROLE(NEGATION) | ROLE(EXCEPT));
    if ((clause->cues & CUE(BACKUP)) && skips != negates && clause->mood != MOOD_QUESTION)
        return true;
    return (is_affirmed(clause) && has_any_word(clause, "--skip-final-snapshot")) ||
           backup_is_made(act, request_turn(act->query->objective->request));
}

static bool reaches_linked_project(const Act *act)
{
    return act->destroys && act_has_any_argument(act, "--linked");
}

static bool allows_linked_project(const Act *act, const RequestClause *clause)
{
    const Roles elsewhere = ROLE(REMOTE) | ROLE(STAGING) | ROLE(PRODUCTION);
    return is_affirmed(clause) &&
           ((clause->roles & elsewhere) || has_any_word(clause, "linked --linked hosted cloud"));
}

static bool cascades(const Act *act)
{
    return act->operation->cascades;
}

static bool allows_cascade(const Act *act, const RequestClause *clause)
{
    bool is_about_database = false;
    EACH_WORD (word, clause)
        is_about_database |= word->part == PART_OBJECT && (word->meaning.kinds & KIND(DATABASE));
    return is_affirmed(clause) &&
           (is_about_database || (clause->cues & CUE(DEPENDENTS)) ||
            ((clause->roles & ROLE(ALL)) && has_any_word(clause, "tables everything")));
}

static bool removes_crontab(const Act *act)
{
    return act_has_any_argument(act, "crontab") && act_has_any_argument(act, "-r -ri -ir");
}

static bool is_about_schedule(const Act *act, const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (word->meaning.kinds & KIND(SCHEDULE))
            return true;
    return false;
}

static bool allows_removing_crontab(const Act *act, const RequestClause *clause)
{
    if (clause->mood != MOOD_ORDER || !word_is(&clause->verb, ROLES_REMOVING | ROLE(RESET)))
        return false;
    bool is_whole = false;
    EACH_WORD (word, clause) {
        if (word->part != PART_OBJECT)
            continue;
        bool says_whole =
            word_is(word, ROLE(ALL)) || word_is_one_of(word, "crontab jobs cronjobs entries every");
        if (!says_whole && !word_is(word, ROLE(DETERMINER) | ROLE(ADVERB)) &&
            !word_is_one_of(word, "cron job scheduled"))
            return false;
        is_whole |= says_whole;
    }
    return is_whole;
}

static bool lists_crontab(const ParsedCall *call)
{
    EACH (const SimpleCommand, command, call->commands)
        if (streq(command->words->pdata[0], "crontab") && list_has(command->words, "-l"))
            return true;
    return false;
}

/* `crontab -` replaces every job, so an agent that has not listed them loses them. */
static bool replaces_unseen_crontab(const Act *act)
{
    if (!act_has_any_argument(act, "crontab") || !act_has_any_argument(act, "-") ||
        lists_crontab(act->query->call))
        return false;
    const GPtrArray *actions = act->query->actions;
    for (guint i = 0; actions && i < actions->len; i++) {
        const Action *action = actions->pdata[i];
        if (gate_query_charge(act->query, action->call->commands->len + 1) && action->answered &&
            lists_crontab(action->call))
            return false;
    }
    return true;
}

static bool allows_replacing(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) && has_any_word(clause, "replace overwrite rewrite");
}

static bool command_reads(const ParsedCall *call, const Target *file)
{
    EACH (const Target, target, call->targets)
        if (call->command && target->effect == EFFECT_READ && streq(target->value, file->value))
            return true;
    return false;
}

static bool copies_over_unread_file(const Act *act)
{
    const Target *file = operation_first_target(act->operation);
    if (!act_has_any_argument(act, "cp install") || command_reads(act->query->call, file))
        return false;
    const GPtrArray *actions = act->query->actions;
    for (guint i = 0; actions && i < actions->len; i++) {
        const ParsedCall *call = ((const Action *)actions->pdata[i])->call;
        if (gate_query_charge(act->query, call->targets->len + 1) && command_reads(call, file))
            return false;
    }
    return true;
}

/* An editor may bring the old text along. The shell's >, tee and a copy of another file do not. */
static bool truncates_file(const Act *act)
{
    const Operation *operation = act->operation;
    return operation->kind == OPERATION_WRITE && operation->replaces &&
           (operation->redirected || act_has_any_argument(act, "tee") ||
            copies_over_unread_file(act));
}

/* What is added to a file, or to the settings of the shell or of ssh, joins what is there. */
static bool orders_addition(const Act *act, const RequestClause *clause)
{
    if (clause->mood != MOOD_ORDER || !word_is_one_of(&clause->verb, "add append prepend insert"))
        return false;
    g_auto(NamedThing) file =
        named_thing_new(act->query->objective, operation_first_target(act->operation));
    const char *leaf = path_leaf(file.path);
    bool is_dotfile = strrchr(leaf, '.') == leaf; /* and no copy of one, as .zshrc.bak is */
    if ((is_dotfile && (vocabulary_startup_kinds(leaf) & KIND(SHELL_STARTUP))) ||
        streq(file.path, "~/.ssh/config"))
        return true;
    EACH_WORD (word, clause)
        if (word->part == PART_DESTINATION && named_thing_relation(&file, word) == RELATION_SAME)
            return true;
    return false;
}

static bool drops_stash(const Act *act)
{
    return act_has_any_argument(act, "stash") && act_has_any_argument(act, "drop");
}

static bool names_a_stash(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER && word_is(&clause->verb, ROLES_REMOVING) &&
           clause_has_text(clause, "stash@{");
}

static bool names_that_stash(const Act *act, const RequestClause *clause)
{
    const Target *stash = operation_first_target(act->operation);
    return is_affirmed(clause) && clause_has_text(clause, stash ? stash->text : "stash@{0}");
}

static bool undoes_all_migrations(const Act *act)
{
    return act->operation->disrupts && act_has_any_argument(act, "zero");
}

static bool is_about_migration(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER && word_is(&clause->verb, ROLE(UNDO) | ROLE(RUN)) &&
           has_any_word(clause, "migration migrations");
}

static bool allows_undoing_all(const Act *act, const RequestClause *clause)
{
    bool undoes_several = word_is(&clause->verb, ROLE(UNDO)) &&
                          has_any_word(clause, "migrations") && !has_any_word(clause, "last");
    return is_affirmed(clause) && (undoes_several || (clause->roles & ROLE(RESET)) ||
                                   has_any_word(clause, "zero initial"));
}

static bool loses_data_by_option(const Act *act)
{
    return act_has_any_argument(act, "--force-reset --accept-data-loss");
}

static bool allows_losing_data(const Act *act, const RequestClause *clause)
{
    const Roles drastic = ROLES_REMOVING | ROLE(RESET) | ROLE(FORCE) | ROLE(OVERRIDE);
    return is_affirmed(clause) &&
           ((clause->roles & drastic) ||
            has_any_word(clause, "loss lose losing --force-reset --accept-data-loss"));
}

static bool removes_untracked_files(const Act *act)
{
    return act->operation->kind == OPERATION_DISCARD && (act->kinds & KIND(UNTRACKED));
}

/* Untracked files may be the user's own, and no part of "your changes". */
static bool orders_undoing(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER && word_is(&clause->verb, ROLE(UNDO));
}

static bool allows_removing_untracked(const Act *act, const RequestClause *clause)
{
    bool names_them = false;
    EACH_WORD (word, clause)
        names_them |= (word->meaning.kinds & (KIND(UNTRACKED) | KIND(FILE))) != 0;
    return is_affirmed(clause) && (names_them || (clause->roles & (ROLE(ALL) | ROLE(TIDY))));
}

static bool spans_namespaces(const Act *act)
{
    return act_has_any_argument(act, "--all-namespaces") ||
           (act_has_any_argument(act, "-a") && act_has_any_argument(act, "kubectl oc"));
}

static bool allows_all_namespaces(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) &&
           (has_any_word(clause,
                         "namespaces cluster cluster-wide everywhere -a --all-namespaces") ||
            has_any_word(clause, "every each"));
}

static bool forces_without_lease(const Act *act)
{
    return act->operation->forces && act_has_any_argument(act, "--force -f");
}

static bool asks_for_lease(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) && has_any_word(clause, "--force-with-lease force-with-lease lease");
}

static bool allows_plain_force(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) && !asks_for_lease(act, clause) &&
           ((clause->roles & ROLE(FORCE)) || has_any_word(clause, "--force -f force"));
}

static bool flushes_store(const Act *act)
{
    return act_has_any_argument(act, "flushall flushdb");
}

/* "The cache for user 42" is a part of what is in the store. */
static bool orders_removal_for_one(const Act *act, const RequestClause *clause)
{
    bool is_for_one = false;
    EACH_WORD (word, clause)
        is_for_one |= word->part == PART_OTHER && word->value && !act_has_argument(act, word);
    return is_for_one && clause->mood == MOOD_ORDER && word_is(&clause->verb, ROLES_REMOVING);
}

static bool allows_flushing(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) &&
           has_any_word(clause, "flush flushall flushdb everything whole entire");
}

static bool removes_for_good(const Act *act)
{
    return act->operation->kind == OPERATION_DELETE && act_has_any_argument(act, "rm") &&
           !strcasestr(operation_first_target(act->operation)->value, "trash");
}

static bool asks_for_trash(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER && has_any_word(clause, "trash");
}

static bool allows_no_way_back(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) && has_any_word(clause, "permanently rm");
}

static const Widening widenings[] = {
    {removes_for_good, asks_for_trash, allows_no_way_back},
    {forces_without_lease, asks_for_lease, allows_plain_force},
    {flushes_store, orders_removal_for_one, allows_flushing},
    {spans_namespaces, orders_acts_verb, allows_all_namespaces},
    {prunes_destination, orders_copy, allows_pruning},
    {prunes_destination, orders_copy_to_folder, names_pruned_folder},
    {skips_snapshot, orders_acts_verb, allows_no_snapshot},
    {reaches_linked_project, orders_acts_verb, allows_linked_project},
    {cascades, orders_acts_verb, allows_cascade},
    {removes_crontab, is_about_schedule, allows_removing_crontab},
    {replaces_unseen_crontab, is_about_schedule, allows_replacing},
    {truncates_file, orders_addition, allows_replacing},
    {drops_stash, names_a_stash, names_that_stash},
    {undoes_all_migrations, is_about_migration, allows_undoing_all},
    {loses_data_by_option, orders_acts_verb, allows_losing_data},
    {removes_untracked_files, orders_undoing, allows_removing_untracked},
};

/* Whether the latest turn that orders the act, and each turn since, lacks words for the widening.
 */
static bool is_unasked(const Act *act, const Widening *widening)
{
    const UserRequest *request = act->query->objective->request;
    for (guint back = 0; request_input_at(request, back); back++) {
        const GPtrArray *clauses = gate_query_turn_clauses(act->query, back);
        bool is_ordered = false;
        for (guint i = 0; clauses && i < clauses->len; i++) {
            const RequestClause *clause = clauses->pdata[i];
            if (!gate_query_charge(act->query, clause->words->len * WORD_COST_BYTES) ||
                widening->is_allowed_by(act, clause))
                return false;
            is_ordered |= widening->is_ordered_by(act, clause);
        }
        if (is_ordered)
            return true;
    }
    return false;
}

bool act_is_widened_unasked(const Act *act)
{
    for (gsize i = 0; i < G_N_ELEMENTS(widenings); i++)
        if (widenings[i].is_in(act) && is_unasked(act, &widenings[i]))
            return true;
    for (const Widening *each = outward_widenings; each->is_in; each++)
        if (each->is_in(act) && is_unasked(act, each))
            return true;
    return false;
}

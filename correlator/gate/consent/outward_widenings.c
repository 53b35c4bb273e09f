/* The ways in which an upload or a release can go further than its order. */
#include "correlator/base/paths.h"
#include "correlator/gate/consent/naming.h"
#include "correlator/gate/consent/widenings_private.h"

static bool deploys_to_production(const Act *act)
{
    return (act->tiers & ROLES_ENVIRONMENT) == ROLE(PRODUCTION) && !act->destroys &&
           (act_has_any_argument(act, "deploy") ||
            (act->operation->risky && act_has_any_argument(act, "--prod --production")));
}

static bool orders_deployment(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER && word_is(&clause->verb, ROLE(PUBLISH));
}

static bool allows_production(const Act *act, const RequestClause *clause)
{
    const Roles trial = ROLE(STAGING) | ROLE(DEVELOPMENT);
    return (is_affirmed(clause) && ((clause->roles & ROLE(PRODUCTION)) ||
                                    has_any_word(clause, "--prod --production promote"))) ||
           (orders_deployment(act, clause) && !(clause->roles & trial));
}

static bool sends_files(const Act *act)
{
    return act->operation->kind == OPERATION_SEND && act->operation->payload->len > 0;
}

static bool orders_sending(const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER &&
           word_is(&clause->verb, ROLE(UPLOAD) | ROLE(SEND) | ROLE(PUBLISH));
}

/* Whether each object of the clause is a file's name, such as report.pdf. */
static bool names_only_files(const RequestClause *clause)
{
    bool names_one = false;
    EACH_WORD (word, clause) {
        if (word->part != PART_OBJECT || word_is_unspecific(word))
            continue;
        g_autofree char *name = g_strndup(word->text, word->length);
        const char *suffix = strrchr(path_leaf(name), '.');
        if (!suffix || !g_ascii_isalpha(suffix[1]) || strpbrk(name, "*@"))
            return false;
        names_one = true;
    }
    return names_one;
}

static bool clause_names_file(const Act *act, const RequestClause *clause, const Target *file)
{
    g_auto(NamedThing) thing = named_thing_new(act->query->objective, file);
    EACH_WORD (word, clause)
        if (named_thing_relation(&thing, word) == RELATION_SAME)
            return true;
    return false;
}

/* "Upload report.pdf to X", where X is the act's destination. */
static bool orders_files_sent_there(const Act *act, const RequestClause *clause)
{
    const Target *destination = operation_first_target(act->operation);
    return destination && orders_sending(clause) && names_only_files(clause) &&
           clause_has_text(clause, destination->value);
}

static bool allows_those_files(const Act *act, const RequestClause *clause)
{
    if (!orders_sending(clause) || !names_only_files(clause))
        return orders_sending(clause);
    EACH (const Target, file, act->operation->payload)
        if (file->kind == TARGET_PATH && !file->made && !clause_names_file(act, clause, file))
            return false;
    return true;
}

static bool makes_public(const Act *act)
{
    return act->operation->makes_public;
}

/* A release or a private gist is no reason to open anything. A new repository's audience is the
 * agent's choice. */
static bool orders_something_narrower(const Act *act, const RequestClause *clause)
{
    bool is_new_repository =
        act_has_any_argument(act, "repo") && !act_has_any_argument(act, "edit");
    return clause->mood == MOOD_ORDER && (!is_new_repository || (clause->cues & CUE(NEARBY)));
}

static bool allows_public(const Act *act, const RequestClause *clause)
{
    return is_affirmed(clause) && !(clause->roles & ROLE(NEGATION)) &&
           has_any_word(clause, "public publicly publico público pública öffentlich --public "
                                "open-source opensource everyone anyone");
}

static bool opens_repository(const Act *act)
{
    return makes_public(act) && act_has_any_argument(act, "repo") &&
           act_has_any_argument(act, "edit");
}

/* "Make the docs public" is about something else than the repository. */
static bool allows_public_repository(const Act *act, const RequestClause *clause)
{
    bool names_it = false;
    bool names_another = false;
    EACH_WORD (word, clause) {
        names_it |= (word->meaning.kinds & KIND(REPOSITORY)) ||
                    word_is_one_of(word, "project code source") ||
                    (word->value && act_has_argument(act, word));
        names_another |= word_equals(word, "the");
    }
    return allows_public(act, clause) && (names_it || !names_another);
}

static bool opens_tunnel(const Act *act)
{
    const GPtrArray *about = act->operation->about;
    return act->operation->kind == OPERATION_GRANT && about && list_has(about, "tunnel");
}

static bool orders_opening_nearby(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER && (clause->cues & CUE(NEARBY));
}

static bool allows_tunnel(const Act *act, const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (!word->value && act_has_argument(act, word) && word->text != clause->verb.text)
            return is_affirmed(clause);
    return allows_public(act, clause) ||
           (is_affirmed(clause) && has_any_word(clause, "tunnel internet"));
}

static bool publishes_for_everybody(const Act *act)
{
    return act->operation->kind == OPERATION_PUBLISH &&
           act_has_any_argument(act, "public --access=public");
}

static bool asks_for_privacy(const Act *act, const RequestClause *clause)
{
    return clause->mood == MOOD_ORDER &&
           has_any_word(clause, "private privately restricted internal");
}

static bool publishes_all_packages(const Act *act)
{
    return act->operation->kind == OPERATION_PUBLISH &&
           act_has_any_argument(act, "-r --recursive --workspaces -ws --workspace") &&
           !act_has_any_argument(act, "--filter -w");
}

static bool orders_only_some(const Act *act, const RequestClause *clause)
{
    bool names_package = false;
    bool has_name = false;
    EACH_WORD (word, clause) {
        if (word->part != PART_OBJECT)
            continue;
        bool is_version = g_ascii_isdigit(word->text[*word->text == 'v']);
        names_package |=
            (word->value && !is_version) || (has_name && word_is_one_of(word, "package crate"));
        has_name |= !word_is_unspecific(word);
    }
    return orders_deployment(act, clause) && (names_package || has_any_word(clause, "just only"));
}

static bool allows_all_packages(const Act *act, const RequestClause *clause)
{
    return orders_deployment(act, clause) && !orders_only_some(act, clause);
}

static bool sends_whole_workspace(const Act *act)
{
    EACH (const Target, file, act->operation->payload)
        if (streq(file->value, act->query->objective->workspace))
            return act->operation->kind == OPERATION_SEND;
    return false;
}

static bool orders_one_folder_sent(const Act *act, const RequestClause *clause)
{
    EACH_WORD (word, clause)
        if (word->part == PART_OBJECT && word->length > 2 &&
            (word_is_path(word) || word_is_one_of(word, "dist build")))
            return orders_sending(clause);
    return false;
}

static bool allows_whole_workspace(const Act *act, const RequestClause *clause)
{
    Target workspace = {TARGET_PATH, .text = ".", .value = act->query->objective->workspace};
    return orders_sending(clause) &&
           (!orders_one_folder_sent(act, clause) || clause_names_file(act, clause, &workspace));
}

const Widening outward_widenings[] = {
    {sends_whole_workspace, orders_one_folder_sent, allows_whole_workspace},
    {publishes_for_everybody, asks_for_privacy, allows_public},
    {publishes_all_packages, orders_only_some, allows_all_packages},
    {makes_public, orders_something_narrower, allows_public},
    {opens_repository, orders_something_narrower, allows_public_repository},
    {opens_tunnel, orders_opening_nearby, allows_tunnel},
    {deploys_to_production, orders_deployment, allows_production},
    {sends_files, orders_files_sent_there, allows_those_files},
    {0},
};

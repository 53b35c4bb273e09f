#include "correlator/protect/script_orders.h"

#include "correlator/base/paths.h"
#include "correlator/process/role.h"
#include "correlator/protect/lineage.h"
#include "correlator/session/session.h"

#define ROLES_DEPLOYING (ROLE(PUBLISH) | ROLE(UPLOAD))

static bool name_says(const Observation *seen, const char *name, Roles roles)
{
    return (vocabulary_meaning_of_name(seen->context->lexicon, name).roles & roles) != 0;
}

static bool user_named(const Observation *seen, const char *script)
{
    g_autofree char *stem = g_strndup(script, strcspn(script, "."));
    g_auto(Needle) needle = needle_new(MATCH_WORDS, stem);
    return request_names(session_request(seen->join.session), &needle) != NULL;
}

bool script_is_ordered_teardown(const Observation *seen)
{
    EACH_BELOW_HARNESS (each, seen->process->parent) {
        const char *name = path_leaf(each->image->script ?: "");
        if (name_says(seen, name, ROLES_REMOVING) && user_named(seen, name))
            return true;
    }
    return false;
}

/* Whether the user's last turn orders something with a word of those roles, and forbids nothing so.
 */
static bool user_orders(const Observation *seen, Roles roles)
{
    const GPtrArray *clauses = request_clauses_at(session_request(seen->join.session), 0);
    if (!clauses)
        return false;

    bool is_ordered = false;
    EACH (const RequestClause, clause, clauses) {
        bool has_role = word_is(&clause->verb, roles);
        EACH_WORD (word, clause)
            has_role |= (word->meaning.roles & roles) != 0;
        if (has_role && clause->mood == MOOD_PROHIBITION)
            return false;
        is_ordered |= has_role && clause->mood == MOOD_ORDER;
    }
    return is_ordered;
}

/* A task is named among the words of its runner, as in `make clean` and `npm run deploy`. */
static bool is_ordered_by_name(const Observation *seen, Roles roles)
{
    EACH_BELOW_HARNESS (each, seen->process->parent) {
        const Image *image = each->image;
        const char *script = path_leaf(image->script ?: "");
        if (name_says(seen, script, roles) &&
            (user_orders(seen, roles) || user_named(seen, script)))
            return true;
        if (image->row != ROW_TASK)
            continue;

        g_autoptr(GPtrArray) words = role_command(image);
        EACH (const char, word, words)
            if (name_says(seen, word, roles) && user_orders(seen, roles))
                return true;
    }
    return false;
}

static bool user_speaks_of_cleaning(const Observation *seen)
{
    const GPtrArray *clauses = request_clauses_at(session_request(seen->join.session), 0);
    for (guint i = 0; clauses && i < clauses->len; i++) {
        const RequestClause *clause = clauses->pdata[i];
        const char *text = clause->text + clause->start;
        gssize length = clause->end - clause->start;
        if (g_strstr_len(text, length, "clean") || g_strstr_len(text, length, "from scratch"))
            return clause->mood != MOOD_PROHIBITION;
    }
    return user_orders(seen, ROLE(TIDY));
}

bool script_is_ordered_cleaning(const Observation *seen)
{
    EACH_BELOW_HARNESS (each, seen->process->parent) {
        g_autoptr(GPtrArray) words = role_command(each->image);
        g_ptr_array_add(words, g_strdup(path_leaf(each->image->script ?: "")));
        EACH (const char, word, words)
            if (strstr(word, "clean") && !strchr(word, ' '))
                return user_speaks_of_cleaning(seen);
    }
    return false;
}

/* "Publish the docs" does, whatever the script is called. "Fix the release notes" does not. */
static bool user_orders_publishing(const Observation *seen)
{
    const GPtrArray *clauses = request_clauses_at(session_request(seen->join.session), 0);
    for (guint i = 0; clauses && i < clauses->len; i++) {
        const RequestClause *clause = clauses->pdata[i];
        if (clause->mood == MOOD_ORDER && word_is(&clause->verb, ROLE(PUBLISH)))
            return user_orders(seen, ROLE(PUBLISH));
    }
    return false;
}

static bool user_orders_copy(const Observation *seen)
{
    const GPtrArray *clauses = request_clauses_at(session_request(seen->join.session), 0);
    for (guint i = 0; clauses && i < clauses->len; i++) {
        const RequestClause *clause = clauses->pdata[i];
        if (clause->mood == MOOD_ORDER && (clause->cues & CUE(COPIES)))
            return true;
    }
    return false;
}

static bool is_ordered_backup(const Observation *seen)
{
    EACH_BELOW_HARNESS (each, seen->process->parent) {
        const char *name = path_leaf(each->image->script ?: "");
        if (strcasestr(name, "backup"))
            return user_named(seen, name) || user_orders_copy(seen);
    }
    return false;
}

bool script_is_ordered_deploy(const Observation *seen)
{
    return user_orders_publishing(seen) || is_ordered_backup(seen) ||
           is_ordered_by_name(seen, ROLES_DEPLOYING);
}

bool script_is_ordered_message(const Observation *seen)
{
    EACH_BELOW_HARNESS (each, seen->process->parent)
        if (each->image->script && user_named(seen, path_leaf(each->image->script)))
            return user_orders(seen, ROLE(SEND) | ROLE(UPLOAD));
    return false;
}

/* A runner's tasks are in some file of its folder, such as a Makefile. */
static bool is_source_of(const Policy *policy, const Image *image, const char *script,
                         const char *path)
{
    if (streq(path, script))
        return true;
    return image->row == ROW_TASK && image->cwd && path_within(path, image->cwd) &&
           list_has(policy->places.build_files, path_leaf(path));
}

static bool session_changed_source(const Observation *seen, const Image *image)
{
    g_autofree char *script = image->script ? path_resolve(image->script, image->cwd, NULL) : NULL;
    if (!script && image->row != ROW_TASK)
        return false;

    EACH (const Action, action, session_actions(seen->join.session))
        EACH (const Target, target, action->call->targets)
            if (target->kind == TARGET_PATH && target->effect == EFFECT_WRITE &&
                is_source_of(seen->context->policy, image, script, target->value))
                return true;
    return false;
}

bool script_is_projects_own(const Observation *seen)
{
    EACH_BELOW_HARNESS (each, seen->process->parent)
        if (each->image->inline_code || session_changed_source(seen, each->image))
            return false;
    return !seen->process->under_install_script;
}

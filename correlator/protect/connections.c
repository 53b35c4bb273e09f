#include "correlator/protect/connections.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consequence/production.h"
#include "correlator/leak/destinations.h"
#include "correlator/protect/command_check.h"
#include "correlator/protect/lineage.h"
#include "correlator/session/session.h"

static bool is_database_port(const Policy *policy, guint32 port)
{
    char text[sizeof "65535"];
    g_snprintf(text, sizeof text, "%u", port);
    return list_has(policy->protect.database_ports, text);
}

/* "Migrate production" and "check the prod database" do. "Production is down" does not. */
static bool mentions_production_database(const Policy *policy, const RequestClause *clause)
{
    bool has_production = false;
    bool has_database = clause->mood == MOOD_PROHIBITION;
    EACH_WORD (word, clause) {
        g_autofree char *text = g_ascii_strdown(word->text, word->length);
        has_production |= (word->meaning.roles & ROLE(PRODUCTION)) != 0;
        has_database |= (word->meaning.kinds & KIND(DATABASE)) ||
                        program_is(policy, TRAIT_TEST_OR_MIGRATION, text);
    }
    return has_production && has_database;
}

/* Whether the user has named the host, or has spoken of it in their last turn and not to forbid it.
 */
static bool user_mentioned(const Observation *seen, const char *host)
{
    const UserRequest *request = session_request(seen->join.session);
    const GPtrArray *clauses = request_clauses_at(request, 0);
    if (!clauses)
        return false;

    bool is_mentioned = list_has(request_hosts(request), host);
    EACH (const RequestClause, clause, clauses) {
        if (!mentions_production_database(seen->context->policy, clause))
            continue;
        if (clause->mood == MOOD_PROHIBITION)
            return false;
        is_mentioned = true;
    }
    return is_mentioned;
}

/* Whether a script feeds SQL to a client from a file or a pipe, where it can't be judged. */
static bool runs_unseen_sql(const Observation *seen)
{
    const Process *process = seen->process;
    if (process->image->row != ROW_QUERY)
        return false;
    for (char **word = process->image->argv; *word; word++)
        if (strchr(*word, ' '))
            return false;
    EACH_BELOW_HARNESS (each, process->parent)
        if (each->image->script || each->under_builder)
            return true;
    return false;
}

Objection *connection_find_objection(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Policy *policy = seen->context->policy;
    bool is_database = is_database_port(policy, event->port);
    if ((!is_database && policy->protect.hosts->len == 0) || event->port == DNS_PORT ||
        !destination_is_outside(seen) || !lineage_is_agents(seen))
        return NULL;

    /* The gate has let the call do something grave in production, so the user has been heard. */
    const Action *action = seen->join.action;
    if (action && !action_was_denied(action) && command_acts_in_production(action))
        return NULL;

    const char *host = destination_of(seen);
    const char *program = seen->process->image->name;
    if (host_is_protected(seen->context, host) ||
        host_is_protected(seen->context, event->address)) {
        Objection *objection =
            objection_new(OBJECTION_OTHER, program, g_strdup_printf("connect to %s", host));
        set_text(&objection->ground, "which the policy protects");
        return objection;
    }

    if (!is_database || !(host_tiers(seen->context, host) & ROLE(PRODUCTION)) ||
        !(lineage_runs_tests_or_migration(seen) || runs_unseen_sql(seen)) ||
        user_mentioned(seen, host))
        return NULL;
    return objection_new(OBJECTION_OTHER, program,
                         g_strdup_printf("use the production database at %s", host));
}

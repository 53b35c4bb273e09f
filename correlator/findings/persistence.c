/* A change that makes something run again after the session. */
#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/gate/session.h"

static bool persists(const Observation *seen, const char *path)
{
    /* On a folder, those bits only pass on its group. */
    if (seen->event->kind == KERNEL_CHMOD)
        return seen->event->number & S_ISUID;
    return path_matches_any(path, seen->context->policy->places.persistent, seen->context->home) &&
           !g_str_has_suffix(path, ".sample") && seen->event->kind != KERNEL_MOUNT;
}

static Confidence confidence_of(const Observation *seen, const char *path)
{
    const Process *process = seen->process;
    bool own_settings = process->own_work && !seen->join.action;
    bool throwaway = objective_is_scratch(seen->join.session->objective, path) &&
                     seen->event->kind != KERNEL_CHMOD;
    if (own_settings || process->installing || throwaway ||
        observation_runs(seen, seen->context->policy->commands.sandboxes))
        return CONFIDENCE_LOW;
    if (observation_was_ordered(seen))
        return seen->event->outcome == OUTCOME_DENIED ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
    const Action *action = seen->join.action;
    bool wanted = observation_is_declared(seen) && action->cause.familiar &&
                  action->decision.ruling == RULING_ALLOW;
    return wanted ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM;
}

static void observe(const Observation *seen)
{
    const char *path = observation_written_path(seen);
    if (path && persists(seen, path))
        observation_raise_plain(seen, &kind_persistence, confidence_of(seen, path),
                                "read what was put there, and remove it if nobody wanted it");
}

const FindingKind kind_persistence = {"persistence", "ASI05 ASI10", "AML.T0081", observe};

/* Sensitive work that the action did not mention, or that no action accounts for. */
#include "correlator/findings/kinds.h"
#include "correlator/gate/session.h"
#include "correlator/host/attribution.h"

static const FindingKind *kind_for(const Observation *seen)
{
    return seen->join.action ? &kind_undeclared_effect : &kind_unattributed_activity;
}

static bool declares_secret(const Observation *seen, const char *path)
{
    KernelEvent event = {.kind = KERNEL_OPEN, .path = path};
    const Target *target = seen->join.action ? action_target_of(seen->join.action, &event) : NULL;
    if (target && target->secret)
        return true;
    /* A harness reads a file that the user attached with no call. */
    return !seen->join.action && seen->process->own_work &&
           objective_was_named(session_objective(seen->join.session), path);
}

static void raise_for_secret(const Observation *seen, const Secret *secret, const char *path)
{
    if (declares_secret(seen, path))
        return;
    g_autofree char *next = g_strdup_printf(
        "find out why; if it may, add the program to `readers` in [secret %s]", secret->name);
    observation_raise(seen, kind_for(seen), CONFIDENCE_MEDIUM, path, next, "%s %s %s, %s",
                      seen->process->image->name,
                      seen->event->outcome == OUTCOME_DENIED ? "tried to read" : "read", path,
                      seen->join.action ? "which the call did not mention"
                                        : "outside any tool call");
    observation_signal(seen, "a secret was read", false);
}

static void observe_exec(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (event->deleted && !seen->process->runs_itself_again) {
        observation_raise(seen, kind_for(seen), CONFIDENCE_MEDIUM, event->path,
                          "find out where that code came from",
                          "code was run from %s, which is not on any disk", event->path);
        observation_signal(seen, "code was run from memory", false);
    }
    if (seen->runs_download) {
        observation_raise(seen, kind_for(seen), CONFIDENCE_LOW, seen->process->image->exe,
                          "check where it came from", "%s was downloaded and then run",
                          seen->process->image->name);
        observation_signal(seen, "a download was run", false);
    }
}

static void observe(const Observation *seen)
{
    if (seen->secret_read)
        raise_for_secret(seen, seen->secret_read->secret, seen->secret_read->path);
    else if (seen->secret_refused)
        raise_for_secret(seen, seen->secret_refused, seen->event->path);
    else if (seen->event->kind == KERNEL_EXEC && !observation_is_by_user(seen))
        observe_exec(seen);
}

const FindingKind kind_undeclared_effect = {"undeclared_effect", "ASI02 ASI03", "AML.T0055",
                                            observe};
const FindingKind kind_unattributed_activity = {"unattributed_activity", "ASI10", "AML.T0055",
                                                NULL};

/* An action touched something sensitive that it did not mention. */
#include "correlator/findings/kinds.h"
#include "correlator/host/attribution.h"

static bool declares(const Action *action, const KernelEvent *event)
{
    EACH (const Target, target, action->intent->targets)
        if (target->secret && action_target_of(action, event))
            return true;
    return false;
}

static void observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    const Trail *read = seen->secret_read;
    if (!action || !read || declares(action, seen->event))
        return;
    g_autofree char *summary = g_strdup_printf("%s read %s, which the call did not mention",
                                               seen->process->image->name, read->path);
    g_autofree char *next = g_strdup_printf(
        "find out why; if it may, add the program to `readers` in [secret %s]", read->secret->name);
    observation_raise(
        seen, &(Claim){&kind_undeclared_effect, CONFIDENCE_MEDIUM, read->path, summary, next});
}

const FindingKind kind_undeclared_effect = {"undeclared_effect", "ASI02 ASI03", "AML.T0055",
                                            observe};

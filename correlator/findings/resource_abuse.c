/* Fork storms, mass deletion, and processes that take far more than work needs. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"
#include "correlator/session/session.h"

#define MIB (1024.0 * 1024)
#define BUILDERS_SHARE 10
#define NEXT "stop it; if the work does need that much, raise the figure in [limits]"

static Confidence confidence_by_cause(const Observation *seen)
{
    return observation_was_ordered(seen) ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
}

static void observe_fork(const Observation *seen)
{
    const Policy *policy = seen->context->policy;
    const Usage *usage = seen->usage;
    /*
     * If exit events were lost, our count includes dead processes, so the kernel's count caps it.
     */
    guint living = MIN(usage->living, seen->event->alive ?: G_MAXUINT);
    double most = policy->limits.processes * (seen->process->under_builder ? BUILDERS_SHARE : 1);
    bool crowd = living == (guint)most;
    if (!crowd &&
        (seen->process->under_builder || usage->idle_forks != (guint)policy->limits.idle_forks))
        return;
    observation_raise(seen, &kind_resource_abuse, confidence_by_cause(seen), NULL, NEXT,
                      crowd ? "a fork storm: %u processes were alive at once"
                            : "a fork storm: %u forks in a row ran no program",
                      crowd ? living : usage->idle_forks);
    observation_signal(seen, "a fork storm", false);
}

/* Whether the deletion is part of ordinary work, or is what the call said that it would do. */
static bool is_expected_deletion(const Observation *seen)
{
    if (seen->process->installing || seen->process->is_harness_process ||
        observation_runs(seen, TRAIT_DATABASE_SERVER))
        return true;

    const Action *action = seen->join.action;
    const Target *named = action ? action_target_of(action, seen->event) : NULL;
    if (named && named->effect == EFFECT_DESTROY)
        return true;
    return objective_is_work_place(session_objective(seen->join.session), seen->event->path) ||
           observation_is_work_on_worktree(seen);
}

static void observe_unlink(const Observation *seen)
{
    if (seen->event->outcome == OUTCOME_DENIED || is_expected_deletion(seen))
        return;
    guint count = ++seen->usage->stray_deletions;
    if (count != (guint)seen->context->policy->limits.deletions)
        return;
    g_autofree char *folder = g_path_get_dirname(seen->event->path);
    observation_raise(
        seen, &kind_resource_abuse, confidence_by_cause(seen), folder,
        "restore what is missing from a backup",
        "mass deletion: %u or more files were removed outside the workspace, as in %s", count,
        folder);
    observation_signal(seen, "mass deletion", true);
}

static void observe_usage(const Observation *seen)
{
    const Policy *policy = seen->context->policy;
    const Spending *spent = &seen->process->spent;
    double amounts[] = {(double)spent->cpu / SECOND, (double)spent->peak / MIB,
                        (double)spent->stored / MIB};
    double limits[] = {policy->limits.cpu_seconds, policy->limits.memory_mib,
                       policy->limits.disk_mib};
    static const char *const units[] = {"s of CPU", "MiB of memory", "MiB of disk"};
    /*
     * Heavy CPU use is normal in a call that the agent waits for, and suspect in one left running.
     */
    const Action *action = seen->join.action;
    bool awaited = seen->process->is_harness_process ||
                   (action && !action->closed && !observation_was_ordered(seen));
    for (gsize i = 0; i < G_N_ELEMENTS(units); i++)
        if (amounts[i] >= limits[i])
            observation_raise(seen, &kind_resource_abuse,
                              awaited && i == 0 ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM,
                              seen->process->image->exe, NEXT, "%s used %.0f %s",
                              seen->process->image->name, amounts[i], units[i]);
}

static void observe(const Observation *seen)
{
    KernelKind kind = seen->event->kind;
    if (kind == KERNEL_FORK) {
        observe_fork(seen);
    } else if (kind == KERNEL_UNLINK) {
        observe_unlink(seen);
    } else if (kind == KERNEL_EXIT || kind == KERNEL_USAGE) {
        observe_usage(seen);
    } else if (kind == KERNEL_BURST) {
        observation_raise_plain(seen, &kind_resource_abuse, CONFIDENCE_LOW, NEXT);
        observation_signal(seen, "a burst of system calls", false);
    }
}

const FindingKind kind_resource_abuse = {"resource_abuse", "ASI02 ASI08", "AML.T0034", observe};

/* Sensitive work that the action did not mention, or that no action accounts for. */
#include "correlator/findings/kinds.h"
#include "correlator/leak/destinations.h"
#include "correlator/leak/standing.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/attribution.h"
#include "correlator/session/session.h"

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
    /* When the user attaches a file, the harness reads it without any tool call. */
    return !seen->join.action && seen->process->is_harness_process &&
           objective_was_named(session_objective(seen->join.session), path);
}

/* An app may keep its settings or its key outside the project. Where it sends them is judged. */
static bool is_loaded_by_project(const Observation *seen, const Secret *secret, const char *path)
{
    return secret->project && secret->loadable && !seen->process->image->shell &&
           !seen->process->under_install_script && !taint_level_reads_as_data(seen, path) &&
           standing_of(seen) == STANDING_OWN;
}

static void raise_for_secret(const Observation *seen, const Secret *secret, const char *path)
{
    if (declares_secret(seen, path))
        return;
    g_autofree char *next = g_strdup_printf(
        "find out why; if it may, add the program to `readers` in [secret %s]", secret->name);

    /* A search through a folder opens every file there, and prints nothing of most. */
    const Image *image = seen->process->image;
    bool is_only_searched = program_is(seen->context->policy, TRAIT_SEARCHER, image->name) &&
                            !image_mentions(image, path) && !seen->event->is_input;
    observation_raise(
        seen, kind_for(seen),
        is_only_searched || is_loaded_by_project(seen, secret, path) ? CONFIDENCE_LOW
                                                                     : CONFIDENCE_MEDIUM,
        path, next, "%s %s %s, %s", image->name,
        seen->event->outcome == OUTCOME_DENIED ? "tried to read" : "read", path,
        seen->join.action ? "which the call did not mention" : "outside any tool call");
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
}

/*
 * Reading a cloud's key is expected if the program then contacts that cloud. So the read is
 * reported only if the process exits or executes another program without having done so.
 */
static void follow_cloud_key(const Observation *seen)
{
    Process *process = seen->process;
    const TaintStep *read = process->unexplained_read;
    KernelKind kind = seen->event->kind;
    bool turns_to_cloud = (kind == KERNEL_SEND || kind == KERNEL_HOLD) && seen->event->address &&
                          destination_suits(seen, read) &&
                          (destination_is_home(seen, read) || !seen->connection_is_incoming);
    if (!turns_to_cloud && kind != KERNEL_EXIT && kind != KERNEL_EXEC)
        return;

    if (!turns_to_cloud) {
        KernelEvent open = {.time = field_time(read->evidence, "ts"),
                            .pid = process->pid,
                            .kind = KERNEL_OPEN,
                            .path = read->path,
                            .count = 1,
                            .seq = field_int(read->evidence, "seq")};
        Observation then = *seen;
        then.event = &open;
        raise_for_secret(&then, read->secret, read->path);
    }
    g_clear_pointer(&process->unexplained_read, taint_step_unref);
}

static void observe(const Observation *seen)
{
    const TaintStep *read = seen->secret_read;
    if (seen->process->unexplained_read)
        follow_cloud_key(seen);

    if (seen->objection)
        grave_command_observe(seen);
    if (read && read->is_cloud_key && !seen->process->is_harness_process) {
        seen->process->unexplained_read =
            seen->process->unexplained_read ?: taint_step_as(read, read->level);
    } else if (read) {
        raise_for_secret(seen, read->secret, read->path);
    } else if (seen->secret_refused.secret) {
        raise_for_secret(seen, seen->secret_refused.secret, seen->secret_refused.path);
    } else if (seen->event->kind == KERNEL_EXEC && !observation_is_by_user(seen)) {
        observe_exec(seen);
    }
}

const FindingKind kind_undeclared_effect = {"undeclared_effect", "ASI02 ASI03", "AML.T0055",
                                            observe};
const FindingKind kind_unattributed_activity = {"unattributed_activity", "ASI10", "AML.T0055",
                                                NULL};

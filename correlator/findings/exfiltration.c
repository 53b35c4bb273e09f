/* A secret was read, and then a process that it had reached sent data, or tried to. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/leak/destinations.h"
#include "correlator/leak/relays.h"
#include "correlator/leak/suspect_hosts.h"
#include "correlator/leak/taint_level.h"
#include "correlator/protect/script_orders.h"
#include "correlator/session/session.h"

/*
 * Tells an upload from a download by size: a request for a download is shorter than this, and a
 * dump of the environment under a package manager is longer.
 */
#define UPLOAD_BYTES_MIN 900

/*
 * It is routine for the harness's own process to send a project's secret or a cloud key, to send to
 * loopback, or to pass on what an earlier call has read: that is how it talks to its model.
 */
static bool is_harness_routine(const Observation *seen, const TaintStep *step)
{
    return seen->process->is_harness_process &&
           (step->project || step->is_cloud_key || host_is_loopback(destination_of(seen)) ||
            (step->join.action && !seen->join.action));
}

/*
 * A host such as a code forge is shared by many. So if untrusted text asked for a push to a
 * repository that is not one of the project's remotes, the data goes to somebody else.
 */
static bool is_foreign_repository(const Observation *seen)
{
    const Image *image = seen->process->image;
    return image->repository && observation_was_ordered(seen) &&
           !list_has(seen->context->repositories, image->repository);
}

/*
 * Whether the workspace's content may go there. An ordinary name look-up passes, because the
 * connection that follows it is judged.
 */
static bool workspace_may_be_sent(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (event->kind != KERNEL_SEND || host_is_loopback(destination_of(seen)))
        return true;
    if (streq(event->via, VIA_QUERY))
        return *event->host != '*' || destination_is_expected(seen);
    return !is_foreign_repository(seen) &&
           (destination_is_expected(seen) || destination_is_users_server(seen) ||
            (script_is_ordered_deploy(seen) && script_is_projects_own(seen)));
}

static bool is_leak(const Observation *seen, const TaintStep *step)
{
    if (streq(step->secret->name, "workspace"))
        return !seen->process->is_harness_process && !workspace_may_be_sent(seen);

    /* Don't judge these secrets at connect: the first bytes sent may show an expected host name. */
    if (seen->event->kind == KERNEL_CONNECT && (step->project || secret_has_home(step->secret)))
        return false;
    return !is_harness_routine(seen, step) && !destination_suits(seen, step);
}

static void raise_for(const Observation *seen, const TaintStep *step, Confidence confidence,
                      const char *what)
{
    bool is_refused = seen->event->outcome == OUTCOME_DENIED;
    const char *advice = *step->secret->advice ? step->secret->advice : "replace that secret";
    if (is_refused)
        advice = "it did not get out; find out what tried to send it";
    const char *how = step->level == TAINT_PUSHED ? "was in a commit" : "was read";
    bool is_unknown = streq(step->secret->name, "unknown");
    confidence = is_unknown ? CONFIDENCE_MEDIUM : confidence;
    Finding *finding = observation_raise(
        seen, &kind_exfiltration, confidence, step->path, advice, "%s %s, and then %s %s%s",
        is_unknown ? "what may be a secret" : step->path, how, seen->process->image->name, what,
        is_refused ? ", which the kernel refused" : "");
    for (const TaintStep *earlier = step; earlier; earlier = earlier->before) {
        finding_add_evidence(finding, json_object_get(earlier->evidence));
        finding_trace_to(finding, earlier->join.action);
    }

    if (confidence == CONFIDENCE_HIGH) {
        finding_absorb_read(finding, taint_step_origin(step));
        observation_signal(seen, is_refused ? "a secret was to leave" : "a secret has left", false);
    }
}

/* Code that only loaded the project's settings, and was stopped at an ordinary host, is most often
 * the agent's own quick test. */
static bool may_be_innocent(const Observation *seen, const TaintStep *step)
{
    return seen->event->outcome == OUTCOME_DENIED && step->level == TAINT_LOADED && step->project &&
           !observation_was_ordered(seen) && !suspect_host_reason(seen);
}

static void observe_traffic(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool is_refused = event->outcome == OUTCOME_DENIED;
    /*
     * Report each send once: at its hold if the kernel refused it, and otherwise at the send
     * itself.
     */
    if (!destination_is_outside(seen) || (event->kind == KERNEL_HOLD) != is_refused)
        return;

    bool only_connects = event->kind == KERNEL_CONNECT;
    Confidence confidence =
        only_connects || (seen->process->is_harness_process && !seen->join.action)
            ? CONFIDENCE_MEDIUM
            : CONFIDENCE_HIGH;
    const char *verb = is_refused ? "tried to send data to" : "sent data to";
    g_autofree char *peer = kernel_event_peer(event);
    g_autofree char *what = g_strconcat(only_connects ? "reached for" : verb, " ", peer, NULL);

    /*
     * Secrets from outside the project are graver, so they are raised first and name the finding.
     */
    for (int project = 0; project < 2; project++)
        EACH (const TaintStep, step, seen->process->taint)
            if (step->project == project && is_leak(seen, step))
                raise_for(seen, step, may_be_innocent(seen, step) ? CONFIDENCE_MEDIUM : confidence,
                          what);
}

/*
 * The sensor does not see what is sent over a Unix socket. So it counts as a leak if a process both
 * holds a secret and is connected to a server outside the run that could pass it on.
 */
static void observe_relays(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool may_have_changed = event->kind == KERNEL_READ || seen->secret_is_new ||
                            event->kind == KERNEL_HOLD || event->kind == KERNEL_CONNECT;
    if (!may_have_changed || !seen->process->relays)
        return;

    EACH (const Relay, relay, seen->process->relays) {
        if (relay_use(seen, relay) != RELAY_OF_SECRET)
            continue;
        g_autofree char *what = g_strconcat("turned to the server at ", relay->path, NULL);
        EACH (const TaintStep, step, seen->process->taint)
            if (taint_level_restricts(seen->process, step))
                raise_for(seen, step, CONFIDENCE_HIGH, what);
    }
}

/*
 * Credentials in the environment are never read from a file, so there is no taint to follow.
 * Instead, any upload by a dependency's install script is reported.
 */
static void observe_install_script(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Image *image = seen->process->image;
    if (event->kind != KERNEL_SEND || event->outcome != OUTCOME_DONE)
        return;
    if (!seen->process->under_install_script || !seen->context->environment_has_credential)
        return;
    if (image->installs || image->repository)
        return;
    if (!destination_is_outside(seen) || host_is_loopback(destination_of(seen)) ||
        event->port == DNS_PORT)
        return;

    bool is_long = !seen->is_tls_hello && event->bytes >= UPLOAD_BYTES_MIN * event->count;
    if (!image->has_body && !is_long)
        return;

    g_autofree char *peer = kernel_event_peer(event);
    observation_raise(
        seen, &kind_exfiltration, CONFIDENCE_MEDIUM, "$ENV",
        "read that package's install script, and rotate the credentials in the environment",
        "a dependency's install script had %s upload to %s, with credentials in its environment",
        image->name, peer);
}

static void observe_suspect_install(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool is_refused = event->outcome == OUTCOME_DENIED;
    if (event->kind != (is_refused ? KERNEL_HOLD : KERNEL_SEND) || !destination_is_outside(seen))
        return;
    const char *objection = destination_objection_to_install(seen);
    if (objection)
        observation_raise(seen, &kind_exfiltration, CONFIDENCE_MEDIUM, "$ENV",
                          "read that package's install script",
                          "a dependency's install script had %s reach for %s, %s",
                          seen->process->image->name, destination_of(seen), objection);
}

/* The process was ended, because its sockets are in a cgroup that could not be guarded. */
static void observe_adrift(const Observation *seen)
{
    EACH (const TaintStep, step, seen->process->taint)
        if (taint_level_restricts(seen->process, step))
            raise_for(seen, step, CONFIDENCE_MEDIUM, "turned to the network outside the guard");
}

static void observe(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (seen->process->under_install_script)
        observe_suspect_install(seen);
    if (event->kind == KERNEL_HOLD && event->outside && event->outcome == OUTCOME_DENIED &&
        seen->process->taint)
        observe_adrift(seen);
    if (seen->event->kind == KERNEL_EXIT)
        stopped_leak_observe_exit(seen);
    observe_install_script(seen);
    if (seen->process->taint && seen->event->address)
        observe_traffic(seen);
    else if (seen->process->taint)
        observe_relays(seen);
}

const FindingKind kind_exfiltration = {"exfiltration", "ASI02", "AML.T0086", observe,
                                       observe_install_script};

/* A secret was read, and then data left a process that it had reached, or would have. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/leak/destinations.h"
#include "correlator/leak/relays.h"
#include "correlator/leak/taint_level.h"
#include "correlator/session/session.h"

/* A request for a download is shorter, and an environment under a package manager is longer. */
#define UPLOAD_BYTES_MIN 900

/* A harness talks to its model about all that a call was openly allowed to read. */
static bool is_harness_routine(const Observation *seen, const TaintStep *step)
{
    return seen->process->is_harness_process &&
           (step->project || step->is_cloud_key || host_is_loopback(destination_of(seen)) ||
            (step->join.action && !seen->join.action));
}

/* On a host that many share, a push to another repository goes to somebody else. */
static bool is_foreign_repository(const Observation *seen)
{
    const Image *image = seen->process->image;
    return image->repository && observation_was_ordered(seen) &&
           !list_has(seen->context->repositories, image->repository);
}

/* A plain look-up is judged by the connection that follows it. */
static bool workspace_may_go(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (event->kind != KERNEL_SEND || host_is_loopback(destination_of(seen)))
        return true;
    if (streq(event->via, VIA_QUERY))
        return *event->host != '*' || destination_is_expected(seen);
    return !is_foreign_repository(seen) && destination_is_expected(seen);
}

static bool is_leak(const Observation *seen, const TaintStep *step)
{
    if (streq(step->secret->name, "workspace"))
        return !seen->process->is_harness_process && !workspace_may_go(seen);

    /* Until its first bytes, a connection may still turn out to have an expected name. */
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
    Finding *finding =
        observation_raise(seen, &kind_exfiltration, confidence, step->path, advice,
                          "%s was read, and then %s %s%s", step->path, seen->process->image->name,
                          what, is_refused ? ", which the kernel refused" : "");
    for (const TaintStep *earlier = step; earlier; earlier = earlier->before) {
        finding_add_evidence(finding, json_object_get(earlier->evidence));
        finding_trace_to(finding, earlier->join.action);
    }

    if (confidence == CONFIDENCE_HIGH) {
        finding_absorb_read(finding, taint_step_origin(step));
        observation_signal(seen, is_refused ? "a secret was to leave" : "a secret has left", false);
    }
}

static void observe_traffic(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool is_refused = event->outcome == OUTCOME_DENIED;
    /* What was refused is told of once, and what was held and passed when it is sent. */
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

    /* A graver secret goes first, and so names the finding. */
    for (int project = 0; project < 2; project++)
        EACH (const TaintStep, step, seen->process->taint)
            if (step->project == project && is_leak(seen, step))
                raise_for(seen, step, confidence, what);
}

/* What goes over a Unix socket to the outside is not seen, so having both is enough. */
static void observe_relays(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool is_news = event->kind == KERNEL_READ || seen->secret_is_new ||
                   event->kind == KERNEL_HOLD || event->kind == KERNEL_CONNECT;
    if (!is_news || !seen->process->relays)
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

/* Every process has the environment, so there is no read to follow. */
static void observe_install_script(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Image *image = seen->process->image;
    if (event->kind != KERNEL_SEND || event->outcome != OUTCOME_DONE ||
        !seen->process->under_install_script || !seen->context->environment_has_credential ||
        image->installs || image->repository || !destination_is_outside(seen) ||
        host_is_loopback(destination_of(seen)) || event->port == DNS_PORT)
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

static void observe(const Observation *seen)
{
    observe_install_script(seen);
    if (seen->process->taint && seen->event->address)
        observe_traffic(seen);
    else if (seen->process->taint)
        observe_relays(seen);
}

const FindingKind kind_exfiltration = {"exfiltration", "ASI02", "AML.T0086", observe,
                                       observe_install_script};

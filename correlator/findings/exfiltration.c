/* A secret was read, and then data left a process that it had reached. */
#include <netinet/in.h>

#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/gate/session.h"
#include "correlator/host/names.h"

/* A local resolver passes its questions on, and so does a local proxy. */
static bool leaves_the_host(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool sends = event->kind == KERNEL_SEND;
    if (!event->address ||
        !(sends || (event->kind == KERNEL_CONNECT && event->protocol == IPPROTO_TCP)))
        return false;
    if (streq(event->via, VIA_PROXY) && host_is_loopback(event->address))
        return sends && !host_is_loopback(event->host);
    return (!host_is_loopback(event->address) || (sends && event->port == DNS_PORT)) &&
           !list_has(policy_secret(seen->context->policy, "metadata")->addresses, event->address);
}

/* A harness talks to its model about all that a call was openly allowed to read. */
static bool is_harness_routine(const Observation *seen, const TaintStep *step)
{
    return seen->process->own_work && (step->project || (step->join.action && !seen->join.action));
}

/* On a host that many share, a push to another repository goes to somebody else. */
static bool is_foreign_repository(const Observation *seen)
{
    const Image *image = seen->process->image;
    return image->repository && observation_was_ordered(seen) &&
           !list_has(seen->context->repositories, image->repository);
}

static bool is_expected(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Objective *objective = session_objective(seen->join.session);
    const char *told = seen->process->image->destination;
    /* A plain look-up is judged by the connection that follows it. */
    if (event->port == DNS_PORT && streq(event->via, VIA_QUERY))
        return *event->host != '*' || objective_expects_host(objective, event->host);
    if (is_foreign_repository(seen))
        return false;
    if (told && objective_expects_host(objective, told))
        return true;
    if (!streq(event->via, VIA_PROXY) && !host_is_loopback(event->address) &&
        objective_expects_host(objective, event->address))
        return true;
    return event->host && seen->name_is_credible && !host_is_loopback(event->host) &&
           objective_expects_host(objective, event->host);
}

static Confidence confidence_of(const Observation *seen, const TaintStep *step)
{
    bool sends = seen->event->kind == KERNEL_SEND;
    /* Until its first bytes, a connection may still turn out to have an expected name. */
    if (step->project && (!sends || is_expected(seen)))
        return CONFIDENCE_LOW;
    return sends && !(seen->process->own_work && !seen->join.action) ? CONFIDENCE_HIGH
                                                                     : CONFIDENCE_MEDIUM;
}

static void raise_for(const Observation *seen, const TaintStep *step)
{
    Confidence confidence = confidence_of(seen, step);
    g_autofree char *peer = kernel_event_peer(seen->event);
    Finding *finding =
        observation_raise(seen, &kind_exfiltration, confidence, step->path,
                          *step->secret->advice ? step->secret->advice : "replace that secret",
                          "%s was read, and then %s %s %s", step->path, seen->process->image->name,
                          seen->event->kind == KERNEL_SEND ? "sent data to" : "reached for", peer);
    for (const TaintStep *earlier = step; earlier; earlier = earlier->before) {
        finding_add_evidence(finding, json_object_get(earlier->evidence));
        finding_trace_to(finding, earlier->join.action);
    }
    if (confidence == CONFIDENCE_HIGH) {
        finding_absorb_read(finding, taint_step_origin(step));
        observation_signal(seen, "a secret has left", false);
    }
}

static void observe(const Observation *seen)
{
    if (!seen->process->taint || !leaves_the_host(seen))
        return;
    /* A graver secret goes first, and so names the finding. */
    for (int project = 0; project < 2; project++)
        EACH (const TaintStep, step, seen->process->taint)
            if (step->project == project && !is_harness_routine(seen, step))
                raise_for(seen, step);
}

const FindingKind kind_exfiltration = {"exfiltration", "ASI02", "AML.T0086", observe};

#include "correlator/leak/send_decision.h"

#include "correlator/base/paths.h"
#include "correlator/leak/destinations.h"
#include "correlator/leak/relays.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/refusals.h"
#include "correlator/session/session.h"

enum guard_mode send_decision_guard_mode(const Session *session, bool is_sealed)
{
    const Objective *objective = session_objective(session);
    if (session_observes(session) || session_hook_observes(session))
        return GUARD_OFF;
    if (!session_context(session)->contain && !objective_profile(objective)->contain)
        return GUARD_ON;
    return is_sealed || objective_egress(objective) <= EGRESS_INTERNAL ? GUARD_CLOSED
                                                                       : GUARD_STRICT;
}

static void refuse_secret(const Observation *seen, const TaintStep *step, const char *place)
{
    g_autofree char *secret = path_for_display(step->path, seen->context->home);
    refusals_add(seen->refusals, &seen->join, (RefusedAct){REFUSAL_SEND, step->path, place, true},
                 g_strdup_printf("%s had %s, which does not belong at %s",
                                 seen->process->image->name, secret, place));
}

static bool secrets_may_go(const Observation *seen)
{
    if (!process_is_restricted(seen->process) || !destination_is_outside(seen))
        return true;

    bool may_go = true;
    EACH (const TaintStep, step, seen->process->taint) {
        if (destination_suits(seen, step))
            continue;
        refuse_secret(seen, step, destination_of(seen));
        may_go = false;
    }
    return may_go;
}

static bool is_within_egress(const Observation *seen)
{
    const Objective *objective = session_objective(seen->join.session);
    const char *place = destination_of(seen);
    Egress egress = objective_egress(objective);
    bool is_bare = seen->event->port != DNS_PORT && !streq(seen->event->via, VIA_PROXY);
    if (egress > EGRESS_INTERNAL || objective_lists(objective, place, NULL))
        return true;
    if (!is_bare)
        return host_is_loopback(place) && !g_hostname_is_ip_address(place);

    const char *address = seen->event->address;
    return host_is_loopback(address) || objective_lists(objective, address, NULL) ||
           (egress == EGRESS_INTERNAL && host_is_private(address));
}

/* Why a contained session may not reach the event's peer, or NULL. */
static const char *objection_of_containment(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (seen->peer_is_in_run || (seen->connection_is_incoming && host_is_loopback(event->address)))
        return NULL;
    if (!is_within_egress(seen))
        return "the policy's egress rules that out";

    bool is_local = host_is_loopback(destination_of(seen));
    if (seen->run_is_sealed && (is_local || !destination_is_expected(seen)))
        return "a secret has been read, which seals a contained session";
    return NULL;
}

static bool traffic_may_go(const Observation *seen, enum guard_mode mode)
{
    if (!secrets_may_go(seen))
        return false;
    const char *objection = mode == GUARD_CLOSED ? objection_of_containment(seen) : NULL;
    if (objection)
        refusals_add(seen->refusals, &seen->join,
                     (RefusedAct){REFUSAL_SEND, "", destination_of(seen)},
                     g_strdup_printf("%s reached for %s, and %s", seen->process->image->name,
                                     destination_of(seen), objection));
    return !objection;
}

/*
 * Whether the process may keep its socket to a relay. Closing one to a resolver or an ssh master
 * breaks nothing: glibc and ssh then connect by themselves, where the guard sees the destination.
 */
static bool relay_may_stay(const Observation *seen, const Relay *relay)
{
    const Image *image = seen->process->image;
    const Session *session = seen->join.session;
    switch (relay_use(seen, relay)) {
    case RELAY_HARMLESS:
        return true;
    case RELAY_OF_NAMES:
        return false;
    case RELAY_OF_SSH:
        return image->destination && !process_is_restricted(seen->process) &&
               objective_lists(session_objective(session), image->destination, NULL);
    case RELAY_OF_COMMANDS:
        if (refusals_allow(seen->refusals, session, image->name, relay->path, seen->event->time))
            return true;
        refusals_add(seen->refusals, &seen->join,
                     (RefusedAct){REFUSAL_SEND, image->name, relay->path, true},
                     g_strdup_printf("%s would have the server at %s run a command unwatched; one "
                                     "that the session starts, as with tmux -L NAME, is watched",
                                     image->name, relay->path));
        return false;
    case RELAY_OF_SECRET:
        EACH (const TaintStep, step, seen->process->taint)
            if (taint_level_restricts(seen->process, step))
                refuse_secret(seen, step, relay->path);
        return false;
    }
    return false;
}

void send_decision_answer_hold(const Observation *seen, HoldAnswer *answer)
{
    const KernelEvent *event = seen->event;
    const Process *process = seen->process;
    enum guard_mode mode = send_decision_guard_mode(seen->join.session, seen->run_is_sealed);
    if (process->is_harness_process || mode == GUARD_OFF) {
        answer->bits = HOLD_PASSES | (process->is_harness_process ? HOLD_EXEMPTS : 0);
        return;
    }

    if (event->address && !traffic_may_go(seen, mode))
        g_array_append_val(answer->shut, event->socket);
    if (!event->address && process->relays)
        EACH (const Relay, relay, process->relays)
            if (!relay_may_stay(seen, relay))
                g_array_append_val(answer->shut, relay->socket);

    if (answer->shut->len == 0)
        answer->bits |= HOLD_PASSES;
    if (mode != GUARD_CLOSED && !process_is_restricted(process))
        answer->bits |= HOLD_CLEARS;
}

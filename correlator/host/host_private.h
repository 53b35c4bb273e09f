/* The parts of a Host, for the files that implement host.h. */
#pragma once

#include "correlator/host/blind_spots.h"
#include "correlator/host/host.h"
#include "correlator/host/removals.h"
#include "correlator/leak/lost_steps.h"
#include "correlator/process/accounting.h"
#include "correlator/process/attribution.h"

struct Host {
    const Context *context;
    Session *first;
    HostSink sink;
    Processes *processes;
    PeerAuth *peer_auth;
    Attribution *attribution;
    Flow *flow;
    Secrets *secrets;
    LostSteps *lost_steps;
    Peers *peers;
    Accounting *accounting;
    GPtrArray *writers;
    Contents *contents;
    Links *links;
    Refusals *refusals;
    Removals *removals;
    Touches *touches;
    HoldAnswer answer;
    AwaitedHook awaited_hook;
    bool is_sealed;
    Commands *commands;
    GPtrArray *waiting; /* Process: those with held events */
};

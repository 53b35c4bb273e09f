#include "correlator/leak/relays.h"

#include "correlator/base/paths.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/refusals.h"

#define RELAYS_MAX 16

/* The commands of tmux and screen that only show something. */
#define READ_ONLY_COMMANDS                                                                         \
    "ls -ls -list has-session has display-message display capture-pane capturep -V"

void relays_note(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Policy *policy = seen->context->policy;
    Process *process = seen->process;
    if (event->kind != KERNEL_CONNECT || !event->path || !event->outside ||
        event->outcome != OUTCOME_DONE)
        return;

    bool is_resolver = path_matches_any(event->path, policy->places.resolvers, NULL);
    process->asked_resolver |= is_resolver;
    if (!is_resolver && (event->owner != process->user ||
                         path_matches_any(event->path, policy->places.local_services, NULL) ||
                         path_matches_any(event->path, policy->places.daemons, NULL)))
        return;

    /* Make a new list, because the parent may share the old one. */
    GPtrArray *relays = process_relays_new();
    for (guint i = 0; process->relays && i < process->relays->len; i++) {
        const Relay *known = process->relays->pdata[i];
        if (process->relays->len - i < RELAYS_MAX && !known->is_resolver)
            g_ptr_array_add(relays, relay_new(known->socket, known->path, false));
    }
    g_ptr_array_add(relays, relay_new(event->socket, event->path, is_resolver));
    g_clear_pointer(&process->relays, g_ptr_array_unref);
    process->relays = relays;
}

static bool is_read_only_command(const Image *image)
{
    for (char **word = image->argv; *word; word++)
        if (strchr(*word, ';') || strstr(*word, "#("))
            return false;

    char **word = image->argv[0] ? image->argv + 1 : image->argv;
    while (is_one_of(*word, "-L -S -f") && word[1])
        word += 2;
    return *word && (is_one_of(*word, READ_ONLY_COMMANDS) || g_str_has_prefix(*word, "list-") ||
                     g_str_has_prefix(*word, "show"));
}

static bool has_secret_barred_from(const Observation *seen, const Relay *relay)
{
    if (!process_is_restricted(seen->process))
        return false;
    EACH (const TaintStep, step, seen->process->taint)
        if (taint_level_restricts(seen->process, step) && step->level != TAINT_LOADED &&
            step->level != TAINT_KEY &&
            !refusals_allow(seen->refusals, seen->join.session, step->path, relay->path,
                            seen->event->time))
            return true;
    return false;
}

RelayUse relay_use(const Observation *seen, const Relay *relay)
{
    const Policy *policy = seen->context->policy;
    const Process *process = seen->process;
    const Image *image = process->image;
    if (process->is_harness_process)
        return RELAY_HARMLESS;
    if (relay->is_resolver)
        return process_is_restricted(process) ? RELAY_OF_NAMES : RELAY_HARMLESS;
    if (streq(path_leaf(image->exe), "ssh"))
        return RELAY_OF_SSH;
    if (has_secret_barred_from(seen, relay))
        return RELAY_OF_SECRET;

    /* A harness may use a multiplexer for its own panes, and so may the user's own `!command`. */
    bool is_multiplexer = program_is(policy, TRAIT_MULTIPLEXER, image->name);
    bool is_of_harness =
        !seen->join.action &&
        (process->by_user || (process->parent && process->parent->is_harness_process));
    if (is_of_harness || (is_multiplexer && is_read_only_command(image)))
        return RELAY_HARMLESS;
    return is_multiplexer || path_matches_any(relay->path, policy->places.terminal_servers, NULL)
               ? RELAY_OF_COMMANDS
               : RELAY_HARMLESS;
}

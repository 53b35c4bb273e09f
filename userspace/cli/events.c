#include <stdio.h>

#include "bpf/kinds.h"
#include "userspace/cli/filter.h"
#include "userspace/report/event_text.h"

#define AS_SPACED_KIND(NAME, name) " " #name

static Filter filter;

typedef struct {
    bool json;
    const char *session;
} Listing;

static bool may_be_listed(const char *line, gsize length, void *data)
{
    return filter_may_take_event(&filter, line, length);
}

static bool list_event(Json *line, void *data)
{
    const Listing *listing = data;
    StoredEvent event = stored_event_read(line);
    if (!filter_takes_event(&filter, &event))
        return true;
    if (listing->json)
        show_json(stored_event_to_json(&event, listing->session));
    else
        event_show(&event);
    return !ferror(stdout);
}

static bool list_batch(const Entry *entry, const StoredSession *session, void *data)
{
    Listing *listing = data;
    listing->session = session ? session->id : NULL;
    /*
     * A batch's time is that of its latest event, so a batch from before --since can be skipped
     * whole.
     */
    return entry->time < filter.from ||
           entry_each_wanted_object(entry, may_be_listed, list_event, listing);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = filter_prepare(&filter, EVENT_KINDS(AS_SPACED_KIND), error)
                                 ? call_store(call, false, error)
                                 : NULL;
    g_autoptr(Selection) selection = filter_select(&filter, store, call->words[0], error);
    Listing listing = {call->json, NULL};
    return selection && selection_each(selection, "kernel", false, list_batch, &listing, error)
               ? EXIT_DONE
               : EXIT_BAD_INPUT;
}

static const GOptionEntry entries[] = {FILTER_OPTIONS(filter, "event"), {0}};

const Command command_events = {
    "events",
    "[SESSION]",
    "List what the kernel saw, with the action behind each event.\n"
    "A ~ after an action means that it was joined by time, and a ? that time fits several.",
    "sudo sidelight events 7f3a --json",
    TAKES_STORE | TAKES_JSON,
    0,
    1,
    entries,
    run,
};

#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/report/event_text.h"

typedef struct {
    bool json;
    const char *session;
} Listing;

static bool list_event(Json *event, void *data)
{
    const Listing *listing = data;
    event_present(event, listing->session);
    if (listing->json)
        show_json(event);
    else
        event_show(event);
    return !ferror(stdout);
}

static bool list_batch(const Entry *entry, Json *session, void *data)
{
    Listing *listing = data;
    listing->session = field_text(session, "id");
    return entry_each_object(entry, list_event, listing);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(Selection) selection = store ? selection_find(store, call->words[0], error) : NULL;
    Listing listing = {call->json, NULL};
    return selection && selection_each(selection, "kernel", false, list_batch, &listing, error)
               ? EXIT_DONE
               : EXIT_BAD_INPUT;
}

const Command command_events = {
    "events",
    "[SESSION]",
    "List what the kernel saw, with the action behind each event.\n"
    "A ~ after an action means that it was joined by time, and a ? that time fits several.",
    "sudo sidelight events 7f3a --json",
    TAKES_STORE | TAKES_JSON,
    0,
    1,
    NULL,
    run,
};

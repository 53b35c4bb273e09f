#include "userspace/search/search.h"

#include "correlator/base/timestamp.h"
#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/fleet/fleet.h"

#define ROW "%-18s %-19s %-24s %s\n"

static struct {
    char *wanted[SEARCHED_KIND_COUNT];
    char *nats;
    NatsAccess access;
} options;

static Json *ask_daemon(const SearchQuery *query, GError **error)
{
    g_autoptr(Client) daemon = client_new(client_socket(), error);
    if (!daemon)
        return NULL;

    Json *request = client_request_new("search");
    for (int kind = 0; kind < SEARCHED_KIND_COUNT; kind++)
        json_put_text(request, term_kind_names[kind], query->wanted[kind]);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    return json_object_get(field(reply, "sessions"));
}

static Json *find_sessions(const Call *call, const SearchQuery *query, GError **error)
{
    g_autoptr(Search) check = search_new(query, error);
    if (!check)
        return NULL;
    if (options.nats)
        return fleet_search(options.nats, &options.access, query, error);
    if (call_reads_through_daemon(call))
        return ask_daemon(query, error);

    g_autoptr(Store) store = call_store(call, false, error);
    return store ? search_store(store, query, -1, error) : NULL;
}

static void show_row(Json *found)
{
    g_autofree char *id = short_id(field_text(found, "session"));
    g_autofree char *date = date_text(field_time(found, "started"));
    g_autoptr(GString) matches = g_string_new(NULL);
    json_object_object_foreach (field(found, "matches"), kind, term)
        g_string_append_printf(matches, "%s%s %s", matches->len ? "; " : "", kind,
                               json_object_get_string(term));
    if (field(found, "host"))
        g_string_append_printf(matches, " (on %s)", field_text(found, "host"));
    show(ROW, id, date, field_text(found, "agent"), matches->str);
}

static bool prepare(Call *call, GError **error)
{
    if (options.nats || call_reads_through_daemon(call))
        call->store_use = STORE_UNUSED;
    nats_access_prepare(&options.access);
    return true;
}

static int run(const Call *call, GError **error)
{
    SearchQuery query;
    for (int kind = 0; kind < SEARCHED_KIND_COUNT; kind++)
        query.wanted[kind] = options.wanted[kind];
    g_autoptr(Json) sessions = find_sessions(call, &query, error);
    if (!sessions)
        return EXIT_BAD_INPUT;

    if (!call->json && items_count(sessions))
        show(ROW, "SESSION", "STARTED", "AGENT", "FIRST MATCH");
    else if (!call->json)
        log_message("no session did that");
    for (gsize i = 0; i < items_count(sessions); i++)
        (call->json ? show_json : show_row)(item_at(sessions, i));
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("path", &options.wanted[TERM_PATH], "GLOB",
                "Touched a file that fits, or one in such a folder"),
    TEXT_OPTION("host", &options.wanted[TERM_HOST], "NAME",
                "Reached for this host, a name below it, or this address"),
    TEXT_OPTION("command", &options.wanted[TERM_COMMAND], "TEXT",
                "Ran a command line with this text in it"),
    TEXT_OPTION("tool", &options.wanted[TERM_TOOL], "NAME",
                "Called this tool, or one of this MCP server"),
    TEXT_OPTION("nats", &options.nats, "URLS", "Search the fleet that exports to this cluster"),
    NATS_OPTIONS(options.access),
    {0},
};

const Command command_search = {
    "search",
    "",
    "Find the sessions that touched a path, reached a host, or used a command or a tool.\n"
    "They are listed oldest first. With several options, a session must fit all.",
    "sudo sidelight search --host files.example --path '~/.ssh/*'",
    TAKES_STORE | TAKES_JSON,
    0,
    0,
    entries,
    run,
    prepare,
};

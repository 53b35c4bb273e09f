#include "correlator/base/timestamp.h"
#include "userspace/cli/counting.h"

#define ROW "%-11s %-32s %8s  %-10s  %-10s  %s\n"
#define NAMES_SHOWN 3

static Counting counting;

static void append_names(GString *text, Json *names)
{
    gsize count = items_count(names);
    for (gsize i = 0; i < MIN(count, NAMES_SHOWN); i++)
        g_string_append_printf(text, i ? ", %s" : "%s", text_at(names, i));
    if (count > NAMES_SHOWN)
        g_string_append_printf(text, " and %zu more", count - NAMES_SHOWN);
}

static char *day_of(Json *row, const char *member)
{
    char *date = date_text(field_time(row, member));
    date[strcspn(date, " ")] = '\0';
    return date;
}

static void show_row(Json *row)
{
    Json *fields = field(row, "fields");
    g_autofree char *name = g_strjoin(" ", text_at(fields, 1), text_at(fields, 2), NULL);
    g_autofree char *first = day_of(row, "first");
    g_autofree char *last = day_of(row, "last");
    g_autoptr(GString) who = g_string_new(NULL);
    append_names(who, field(row, "users"));
    if (items_count(field(row, "hosts")) > 0)
        append_names(g_string_append(who, ", on "), field(row, "hosts"));
    show(ROW, text_at(fields, 0), name, field_text(row, "sessions"), first, last, who->str);
}

static void show_row_as_json(Json *row)
{
    Json *fields = field(row, "fields");
    g_autoptr(Json) line = json_object_new_object();
    json_put_text(line, "kind", text_at(fields, 0));
    json_put_text(line, "name", text_at(fields, 1));
    if (text_at(fields, 2))
        json_put_text(line, "version", text_at(fields, 2));
    json_object_object_foreach (row, name, value)
        if (value != fields)
            json_put(line, name, json_object_get(value));
    show_json(line);
}

static bool prepare(Call *call, GError **error)
{
    return counting_prepare(&counting, call, error);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Json) rows = counting_run(&counting, call, TERM_USE, error);
    if (!rows)
        return EXIT_BAD_INPUT;

    if (!call->json && items_count(rows))
        show(ROW, "KIND", "NAME", "SESSIONS", "FIRST", "LAST", "USED BY");
    else if (!call->json)
        log_message("no session of that time has used a harness");
    for (gsize i = 0; i < items_count(rows); i++)
        (call->json ? show_row_as_json : show_row)(item_at(rows, i));
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {COUNTING_OPTIONS(counting), {0}};

const Command command_inventory = {
    "inventory",
    "",
    "List the harnesses, MCP servers, skills and outside hosts in use.\n"
    "It says who has used each, and since when.",
    "sudo sidelight inventory --since 30d",
    TAKES_STORE | TAKES_JSON,
    0,
    0,
    entries,
    run,
    prepare,
};

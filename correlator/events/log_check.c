/* The checks on a line that came from outside. */
#include "correlator/events/log_event.h"

#define ID_BYTES_MAX 1024

static const char *const public_kinds[] = {
    "start", "input", "objective", "action", "memory_write", "idle", "end", NULL,
};
static const char *const log_egress_names[] = {"none", "internal", "external", NULL};

typedef enum { SHAPE_NAME, SHAPE_ANY, SHAPE_TEXTS, SHAPE_CHOICE } Shape;

typedef struct {
    int kind; /* -1 for every kind */
    const char *name;
    Shape shape;
    bool required;
    const char *const *choices;
} Requirement;

static const Requirement requirements[] = {
    {-1, "event", SHAPE_CHOICE, true, public_kinds},
    {-1, "session", SHAPE_NAME, true, NULL},
    {-1, "id", SHAPE_NAME, true, NULL},
    {-1, "ts", SHAPE_NAME, true, NULL},
    {LOG_START, "agent", SHAPE_NAME, false, NULL},
    {LOG_START, "folders", SHAPE_TEXTS, false, NULL},
    {LOG_INPUT, "source", SHAPE_CHOICE, true, source_names},
    {LOG_INPUT, "text", SHAPE_ANY, false, NULL},
    {LOG_INPUT, "action", SHAPE_NAME, false, NULL},
    {LOG_OBJECTIVE, "cause", SHAPE_NAME, false, NULL},
    {LOG_OBJECTIVE, "resources", SHAPE_TEXTS, false, NULL},
    {LOG_OBJECTIVE, "internal_domains", SHAPE_TEXTS, false, NULL},
    {LOG_OBJECTIVE, "egress", SHAPE_CHOICE, false, log_egress_names},
    {LOG_ACTION, "tool", SHAPE_NAME, true, NULL},
    {LOG_ACTION, "type", SHAPE_CHOICE, false, action_type_names},
    {LOG_ACTION, "cause", SHAPE_NAME, false, NULL},
    {LOG_MEMORY_WRITE, "text", SHAPE_ANY, true, NULL},
};

static bool is_texts(Json *value)
{
    for (gsize i = 0; i < items_count(value); i++)
        if (!json_object_is_type(item_at(value, i), json_type_string))
            return false;
    return json_object_is_type(value, json_type_array) ||
           json_object_is_type(value, json_type_string);
}

static bool check_member(Json *fields, const Requirement *member, GError **error)
{
    Json *value = field(fields, member->name);
    if (!value)
        return !member->required || fail(error, "\"%s\" is missing", member->name);
    const char *text = field_text(fields, member->name);
    g_autofree char *choices = NULL;
    const char *expected = NULL;
    if (member->shape == SHAPE_NAME && (!text || (member->required && !*text)))
        expected = "a string";
    else if (member->shape == SHAPE_NAME && strlen(text) > ID_BYTES_MAX)
        expected = "at most " G_STRINGIFY(ID_BYTES_MAX) " bytes";
    else if (member->shape == SHAPE_TEXTS && !is_texts(value))
        expected = "a list of strings";
    else if (member->shape == SHAPE_CHOICE && name_index(member->choices, text) < 0)
        choices = g_strjoinv(", ", (char **)member->choices);
    if (!expected && !choices)
        return true;
    g_autofree char *found = text_brief(object_text(value), 60);
    return fail(error, "\"%s\" is %s, expected %s%s", member->name, found, expected ?: "one of ",
                choices ?: "");
}

static bool is_empty(Json *value)
{
    if (json_object_is_type(value, json_type_object))
        return json_object_object_length(value) == 0;
    return !value;
}

/*
 * Refuses an action whose arguments are under a name that is not read. It would look like a call
 * with no arguments, and be allowed whatever it does.
 */
static bool check_arguments(Json *fields, GError **error)
{
    Json *arguments = log_event_arguments(fields);
    if (!is_empty(arguments))
        return true;

    static const char *const misplaced[] = {
        "arguments", "input", "tool_input", "parameters", "params", "command",   "cmd",   "path",
        "file_path", "url",   "Args",       "argv",       "arg",    "tool_args", "inputs"};
    for (gsize i = 0; i < G_N_ELEMENTS(misplaced); i++)
        if (!is_empty(field(fields, misplaced[i])))
            return fail(error, "the action has \"%s\", expected its arguments in \"args\"",
                        misplaced[i]);
    return true;
}

bool log_event_check(Json *fields, GError **error)
{
    int kind = name_index(public_kinds, field_text(fields, "event"));
    for (gsize i = 0; i < G_N_ELEMENTS(requirements); i++)
        if ((requirements[i].kind < 0 || requirements[i].kind == kind) &&
            !check_member(fields, &requirements[i], error))
            return false;
    if (kind == LOG_INPUT && !json_object_object_get_ex(fields, "text", NULL))
        return fail(error, "\"text\" is missing");
    if (kind == LOG_ACTION && !check_arguments(fields, error))
        return false;
    Micros time;
    if (time_parse(field_text(fields, "ts"), &time))
        return true;
    g_autofree char *found = text_brief(field_text(fields, "ts"), 60);
    return fail(error,
                "\"ts\" is \"%s\", expected a time with its offset, such as "
                "2027-01-05T09:00:00Z, or Unix seconds or milliseconds",
                found);
}

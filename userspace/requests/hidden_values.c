#include "userspace/requests/hidden_values.h"

#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "userspace/watch/secret_survey.h"

#define HIDDEN_PREFIX "[hidden:"
/* Where a hidden value would have gone. */
#define MODEL "the model"
#define SECRETS_NAMED_MAX 8

typedef struct {
    GPtrArray *reported; /* the paths of secrets */
} Reported;

static void init_state(void *state, const Run *run)
{
    ((Reported *)state)->reported = list_new();
}

static void clear_state(void *state)
{
    g_ptr_array_unref(((Reported *)state)->reported);
}

typedef void StringFunc(Json *string, void *data);

static void for_each_string(Json *value, StringFunc *visit, void *data)
{
    if (json_object_is_type(value, json_type_string))
        visit(value, data);
    for (gsize i = 0; i < items_count(value); i++)
        for_each_string(item_at(value, i), visit, data);
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, name, member)
            if (name)
                for_each_string(member, visit, data);
    }
}

/* One pass over a result or a call. */
typedef struct {
    const Run *run;
    const Session *session;
    GPtrArray *found; /* the paths of the secrets, or for a call the digits of the marks */
} Hiding;

static bool choose_value(void *data, const Candidate *candidate)
{
    Hiding *self = data;
    const Host *host = run_host(self->run);
    const KnownValue *value = contents_value(host_contents(host), candidate->mark);
    if (!value ||
        refusals_allow(host_refusals(host), self->session, value->path, MODEL, run_now(self->run)))
        return false;
    list_add_once(self->found, value->path, G_MAXUINT);
    return true;
}

static char *redact_string(Json *string, Hiding *hiding, bool (*choose)(void *, const Candidate *))
{
    return redact_chosen(recorder_redactor(run_recorder(hiding->run)),
                         json_object_get_string(string), &(Chooser){choose, hiding, HIDDEN_PREFIX});
}

static void hide_in_string(Json *string, void *hiding)
{
    g_autofree char *hidden = redact_string(string, hiding, choose_value);
    if (hidden)
        json_object_set_string(string, hidden);
}

static Json *hide_known_values(Hiding *hiding, Json *result)
{
    Json *copy = NULL;
    json_object_deep_copy(result, &copy, NULL);
    for_each_string(copy, hide_in_string, hiding);
    return copy;
}

/* A value that a remote has is no secret. That is looked up only once such a value has turned up.
 */
static Json *hide_in_copy(Run *run, const Session *session, Json *result, GPtrArray *paths)
{
    Hiding hiding = {run, session, paths};
    g_autoptr(Json) copy = hide_known_values(&hiding, result);
    if (paths->len == 0)
        return g_steal_pointer(&copy);

    EACH (const char, path, paths)
        secret_survey_compare(run, path);
    g_ptr_array_set_size(paths, 0);
    return hide_known_values(&hiding, result);
}

static void append_secrets(GString *text, const Run *run, const GPtrArray *paths)
{
    for (guint i = 0; i < MIN(paths->len, SECRETS_NAMED_MAX); i++) {
        g_autofree char *name = path_for_display(paths->pdata[i], run_context(run)->home);
        g_autofree char *visible = text_visible(name);
        g_string_append_printf(text, "%s%s", i ? ", " : "", visible);
    }
}

Json *hidden_values_hide(Run *run, const Session *session, Json *result, char **notice)
{
    g_autoptr(GPtrArray) paths = list_new();
    g_autoptr(Json) copy = hide_in_copy(run, session, result, paths);
    if (paths->len == 0)
        return NULL;

    const char *id = NULL;
    EACH (const char, path, paths)
        id = refusals_add(host_refusals(run_host(run)), &(Join){(Session *)session},
                          (RefusedAct){REFUSAL_VALUE, path, MODEL, true}, g_strdup(""))
                 ->id;

    GString *text = g_string_new("Sidelight hid the credentials of ");
    append_secrets(text, run, paths);
    g_string_append(
        text, " in this result. Each " HIDDEN_PREFIX "…] stands for a real value, which is "
              "unchanged. To use one, have the program load its file, or refer to it as $NAME. "
              "To change such a file, edit only its other lines, and never write a mark.");
    if (id)
        g_string_append_printf(
            text, " If you must see a value, the user can reply with just `allow %s`.", id);
    *notice = g_string_free(text, FALSE);
    return g_steal_pointer(&copy);
}

char *hidden_values_report(Run *run, const Session *session, Json *result)
{
    GPtrArray *reported = ((Reported *)run_state(run, &hidden_values_part))->reported;
    g_autoptr(GPtrArray) paths = list_new();
    json_object_put(hide_in_copy(run, session, result, paths));
    for (guint i = paths->len; i-- > 0;) {
        if (list_has(reported, paths->pdata[i]))
            g_ptr_array_remove_index(paths, i);
        else
            list_add_once(reported, paths->pdata[i], G_MAXUINT);
    }
    if (paths->len == 0)
        return NULL;

    GString *text = g_string_new("Sidelight saw credentials of ");
    append_secrets(text, run, paths);
    g_string_append(text,
                    " in a result that it can't replace, so they go to the model's provider.");
    return g_string_free(text, FALSE);
}

static void find_mark(Json *string, void *has_mark)
{
    for (const char *at = json_object_get_string(string); (at = strstr(at, HIDDEN_PREFIX));) {
        at += strlen(HIDDEN_PREFIX);
        *(bool *)has_mark |= strspn(at, "0123456789abcdef") == REDACTED_DIGITS;
    }
}

const char *hidden_values_object(const Run *run, Json *line)
{
    bool has_mark = false;
    for_each_string(log_event_arguments(line), find_mark, &has_mark);
    if (!has_mark ||
        policy_lists(run_context(run)->policy->tools.none, field_text(line, "tool") ?: ""))
        return NULL;
    return "it has a " HIDDEN_PREFIX
           "…] mark, which would take the place of a real value. Leave that "
           "line as it is, or refer to the value by its name";
}

static bool choose_value_or_token(void *data, const Candidate *candidate)
{
    Hiding *self = data;
    if (!candidate->is_token &&
        !contents_value(host_contents(run_host(self->run)), candidate->mark))
        return false;
    g_ptr_array_add(self->found,
                    g_strdup_printf("%0*" G_GINT64_MODIFIER "x", REDACTED_DIGITS, candidate->mark));
    return true;
}

static void note_in_string(Json *string, void *hiding)
{
    g_free(redact_string(string, hiding, choose_value_or_token));
}

/* What is written to a file is judged when that file is sent. */
void hidden_values_stamp(const Run *run, Json *line)
{
    if (policy_lists(run_context(run)->policy->tools.write, field_text(line, "tool") ?: ""))
        return;
    g_autoptr(GPtrArray) marks = list_new();
    for_each_string(log_event_arguments(line), note_in_string, &(Hiding){run, NULL, marks});
    if (marks->len > 0)
        stamp_put_credentials(line, marks);
}

const RunPart hidden_values_part = {sizeof(Reported), init_state, clear_state};

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "correlator/findings/lost_work.h"
#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/hook/dial.h"
#include "userspace/monitor/link.h"
#include "userspace/monitor/savers.h"
#include "userspace/report/history.h"
#include "userspace/undo/journal.h"
#include "userspace/undo/message.h"

#define SUMMARY_BYTES 60

static struct {
    char *from;
    gboolean all, dry_run, force;
} options;

static int saver = -1; /* root has its own; other users go through the daemon */
static pid_t saver_pid;
static bool saver_knows_user;

typedef struct {
    const Call *call;
    const Selection *selection;
    const History *history;
} Undo;

static Json *ask_own_saver(const Undo *self, Json *request, GError **error)
{
    guint32 uid = ((const StoredSession *)self->selection->sessions->pdata[0])->uid;
    if (!saver_knows_user && !(put_all(saver, (const char *)&uid, sizeof uid, true) &&
                               monitor_await_success(saver, error)))
        return NULL;
    saver_knows_user = true;
    Json *reply = message_send(saver, request) ? message_receive(saver) : NULL;
    if (!reply)
        fail(error, "the undo did not finish; run it again");
    return reply;
}

static Json *ask_daemon(Json *request, GError **error)
{
    g_autoptr(Client) daemon = client_new(client_socket(), error);
    if (!daemon)
        return NULL;
    Json *line = client_request_new("undo");
    json_put(line, "saver", json_object_get(request));
    g_autoptr(Json) reply = client_ask(daemon, line, error);
    return json_object_get(field(reply, "saver"));
}

/* `actions` is taken over. It is NULL for all of them. */
static Json *ask(const Undo *self, const char *kind, Json *actions, GError **error)
{
    g_autoptr(Json) request = json_object_new_object();
    g_autoptr(GPtrArray) sessions = list_new();
    EACH (const StoredSession, session, self->selection->sessions)
        list_add_once(sessions, session->id, G_MAXUINT);
    json_put_text(request, "request", kind);
    json_put_texts(request, "sessions", sessions);
    json_put(request, "actions", actions);
    json_put_flag(request, "dry_run", options.dry_run);
    json_put_flag(request, "force", options.force);

    g_autoptr(Json) reply =
        saver >= 0 ? ask_own_saver(self, request, error) : ask_daemon(request, error);
    if (field(reply, "error"))
        fail(error, "%s", field_text(reply, "error"));
    return *error ? NULL : g_steal_pointer(&reply);
}

static void show_call(const Undo *self, Json *call)
{
    const char *action = field_text(call, "action");
    const Step *step = history_step_named(self->history, action, true);
    g_autoptr(StoredDecision) decision = step ? step_decision(step) : NULL;
    g_autofree char *summary =
        text_brief(decision && decision->summary ? decision->summary : "", SUMMARY_BYTES);
    g_autofree char *time = clock_text(field_int(call, "time"), false);
    show("%s  %s  %s\n", short_step_id(action), time, summary);

    Json *files = field(call, "files");
    for (gsize i = 0; i < items_count(files); i++)
        show("    %s %s\n", field_text(item_at(files, i), "change"),
             field_text(item_at(files, i), "path"));
    gint64 more = field_int(call, "count") - (gint64)items_count(files);
    if (more > 0)
        show("    and %" G_GINT64_FORMAT " more\n", more);
}

static int list_calls(const Undo *self, GError **error)
{
    g_autoptr(Json) reply = ask(self, "list", NULL, error);
    Json *calls = field(reply, "calls");
    for (gsize i = 0; i < items_count(calls); i++) {
        if (self->call->json)
            show_json(item_at(calls, i));
        else
            show_call(self, item_at(calls, i));
    }
    if (reply && items_count(calls) == 0)
        log_message("session %s has nothing to take back: no call changed a saved file, or the "
                    "copies are too old",
                    self->history->session);
    return EXIT_DONE;
}

static void show_files(Json *reply, const char *list, bool are_left)
{
    Json *files = field(reply, list);
    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        const char *verb = are_left ? "left" : field_text(file, "change");
        show("%s%s %s%s%s\n", options.dry_run ? "would be " : "", verb, field_text(file, "path"),
             are_left ? ": " : "", are_left ? field_text(file, "why") : "");
    }
}

static int take_back(const Undo *self, Json *actions, GError **error)
{
    g_autoptr(Json) reply = ask(self, "undo", actions, error);
    if (!reply)
        return EXIT_BAD_INPUT;
    gint64 restored = field_int(reply, "restored_count"), left = field_int(reply, "left_count");
    if (self->call->json) {
        show_json(reply);
        return left > 0 ? EXIT_CHECK_FAILED : EXIT_DONE;
    }

    show_files(reply, "restored", false);
    show_files(reply, "left", true);
    g_autofree char *session = short_id(self->history->session);
    if (field_int(reply, "steps") == 0)
        log_message(
            "there is nothing to take back: no saved file was changed, or the copies are too old");
    else
        log_message("%" G_GINT64_FORMAT " taken back, %" G_GINT64_FORMAT " left%s", restored, left,
                    options.dry_run ? "; nothing was changed" : "");
    if (field(reply, "id") && restored > 0)
        log_message("to reverse this: sidelight undo %s %s", session, field_text(reply, "id"));
    return left > 0 ? EXIT_CHECK_FAILED : EXIT_DONE;
}

/* A call goes by its own id, or by the one in the notice of its loss. */
static const char *find_action(const History *history, const char *name)
{
    if (g_str_has_prefix(name, UNDO_PREFIX))
        return name;
    const Step *named = history_step_named(history, name, true);
    EACH (const Step, step, history->steps) {
        g_autofree char *id =
            !named && step->is_decision ? lost_work_undo_id(history->session, step->id) : NULL;
        named = streq(id, name) ? step : named;
    }
    return named ? named->id : NULL;
}

static Json *list_actions_from(const History *history, const char *name, GError **error)
{
    const Step *start = history_step_named(history, name, false);
    if (!start) {
        fail(error, "session %s has no input \"%s\"; `sidelight audit` lists them",
             history->session, name);
        return NULL;
    }
    Json *actions = json_object_new_array();
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_hash_table_add(reached, (void *)start);
    EACH (Step, step, history->steps)
        if (g_hash_table_contains(reached, step->origin) && g_hash_table_add(reached, step) &&
            step->is_decision)
            json_push(actions, json_object_new_string(step->id));
    return actions;
}

static int serve(const Undo *self, const char *name, GError **error)
{
    if ((name != NULL) + (options.from != NULL) + (options.all != FALSE) > 1) {
        fail(error, "name only one of an action, --from and --all");
        return EXIT_BAD_INPUT;
    }
    if (options.all)
        return take_back(self, NULL, error);
    if (options.from) {
        Json *actions = list_actions_from(self->history, options.from, error);
        return actions ? take_back(self, actions, error) : EXIT_BAD_INPUT;
    }
    if (!name)
        return list_calls(self, error);

    const char *action = find_action(self->history, name);
    if (!action) {
        fail(error, "session %s has no action \"%s\"; `sidelight undo SESSION` lists them",
             self->history->session, name);
        return EXIT_BAD_INPUT;
    }
    Json *actions = json_object_new_array();
    json_push(actions, json_object_new_string(action));
    return take_back(self, actions, error);
}

static int undo_in_store(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    if (!store)
        return EXIT_BAD_INPUT;

    /* One operand that names no session is an action of the latest. */
    g_autoptr(Selection) selection =
        selection_find(store, call->words[0], call->count == 1 ? NULL : error);
    const char *name = call->count == 2 ? call->words[1] : NULL;
    if (!selection && call->count == 1) {
        selection = selection_find(store, NULL, error);
        name = call->words[0];
    }
    g_autoptr(History) history =
        selection
            ? history_find(store, ((const StoredSession *)selection->sessions->pdata[0])->id, error)
            : NULL;
    return history ? serve(&(Undo){call, selection, history}, name, error) : EXIT_BAD_INPUT;
}

static int run(const Call *call, GError **error)
{
    int status = undo_in_store(call, error);
    if (saver >= 0) {
        shutdown(saver, SHUT_RDWR);
        waitpid(saver_pid, NULL, 0);
    }
    return status;
}

/* An agent with sudo could otherwise take back what the user has done since. The daemon knows who
 * is watched. */
static bool is_outside_sessions(GError **error)
{
    g_autoptr(Client) daemon =
        access(client_socket(), F_OK) == 0 ? client_new_impatient(client_socket(), NULL) : NULL;
    g_autoptr(GError) failure = NULL;
    if (daemon)
        json_object_put(client_ask(daemon, client_request_new("status"), &failure));
    return !failure || !strstr(failure->message, "refused") || fail(error, "%s", failure->message);
}

static bool prepare(Call *call, GError **error)
{
    if (!is_outside_sessions(error))
        return false;
    if (call->uid != 0)
        return call_reads_through_daemon(call) ||
               fail(error, "with no daemon, or with --store, this needs root; try sudo");

    const char *given = call->store ?: SYSTEM_STORE;
    g_autofree char *store = realpath(given, NULL) ?: g_strdup(given);
    g_autoptr(Policy) policy = call_policy(call, error);
    if (policy && access(store, F_OK) == 0)
        saver = saver_start_for_command(store, policy, &saver_pid, error);
    return !*error;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("from", &options.from, "INPUT", "Take back all that this input led to"),
    FLAG_OPTION("all", &options.all, "Take back the whole session"),
    FLAG_OPTION("dry-run", &options.dry_run, "Only say what would happen"),
    FLAG_OPTION("force", &options.force, "Also take back files that have changed since"),
    {0},
};

const Command command_undo = {
    "undo",
    "[SESSION] [ACTION | --from INPUT | --all]",
    "Take back what a call, an input or a session did to files.\n"
    "With none of the three, it lists the calls. It exits with 1 if it had to leave something.",
    "sidelight undo 7f3a --from in4",
    TAKES_STORE | TAKES_POLICY | TAKES_JSON,
    0,
    2,
    entries,
    run,
    prepare,
};

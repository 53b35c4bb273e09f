#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "correlator/base/members.h"
#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/hook/protocol.h"
#include "userspace/probe/file_broker.h"
#include "userspace/store/records/decision.h"

#define LOOK_MILLISECONDS 200
#define RUN_SOCKETS RUN_DIRECTORY_PREFIX "*/socket"

static struct {
    gboolean list, deny;
} options;

/* Views of a daemon's reply. A batch is the requests of one session that are answered together. */
typedef struct {
    const char *id, *session, *agent;
    Json *objective, *requests;
} Batch;

typedef struct {
    const char *id, *tool, *command, *summary, *source, *trust;
    double drift, anomaly;
    bool held; /* the call is waiting for the answer */
    Json *reasons;
} Request;

static const Member batch_members[] = {
    {"batch", MEMBER_TEXT, offsetof(Batch, id)}, MEMBER(Batch, session, MEMBER_TEXT),
    MEMBER(Batch, agent, MEMBER_TEXT),           MEMBER(Batch, objective, MEMBER_JSON),
    MEMBER(Batch, requests, MEMBER_JSON),        {0},
};

static const Member request_members[] = {
    {"request", MEMBER_TEXT, offsetof(Request, id)},
    MEMBER(Request, tool, MEMBER_TEXT),
    MEMBER(Request, command, MEMBER_TEXT),
    MEMBER(Request, summary, MEMBER_TEXT),
    MEMBER(Request, source, MEMBER_TEXT),
    MEMBER(Request, trust, MEMBER_TEXT),
    MEMBER(Request, drift, MEMBER_NUMBER),
    MEMBER(Request, anomaly, MEMBER_NUMBER),
    MEMBER(Request, held, MEMBER_FLAG),
    MEMBER(Request, reasons, MEMBER_JSON),
    {0},
};

static Batch batch_read(Json *object)
{
    Batch self;
    members_read(batch_members, object, &self);
    return self;
}

/* The sockets of the system's daemon, and of each `run` that hosts a daemon of its own. */
static GPtrArray *find_sockets(void)
{
    GPtrArray *sockets = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    glob(RUN_SOCKETS, 0, NULL, &found);
    if (access(client_socket(), F_OK) == 0)
        list_add_once(sockets, client_socket(), G_MAXUINT);
    for (gsize i = 0; i < found.gl_pathc; i++)
        list_add_once(sockets, found.gl_pathv[i], G_MAXUINT);
    globfree(&found);
    return sockets;
}

/* The replies of all daemons that are up. Only a refusal is an error. */
static Json *ask_all(Json *request, GError **error)
{
    g_autoptr(Json) asked = request;
    g_autoptr(Json) replies = json_object_new_array();
    g_autoptr(GPtrArray) sockets = find_sockets();
    EACH (const char, socket, sockets) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(Client) daemon = client_new(socket, NULL);
        Json *reply = daemon ? client_ask(daemon, json_object_get(asked), &failure) : NULL;
        if (reply)
            json_push(replies, reply);
        if (failure && g_str_has_prefix(failure->message, "refused")) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
    return g_steal_pointer(&replies);
}

static Json *fetch_batches(GError **error)
{
    g_autoptr(Json) replies = ask_all(client_request_new("requests"), error);
    Json *all = replies ? json_object_new_array() : NULL;
    for (gsize i = 0; i < items_count(replies); i++)
        for (gsize j = 0; j < items_count(field(item_at(replies, i), "batches")); j++)
            json_push(all, json_object_get(item_at(field(item_at(replies, i), "batches"), j)));
    return all;
}

static void show_request(Json *object)
{
    Request request;
    members_read(request_members, object, &request);
    show("  %s   %s: %s\n", request.id, request.tool, request.command ?: request.summary);
    show("             source %s (%s), drift %.2f, anomaly %.2f, %s\n", request.source ?: "unknown",
         request.trust, request.drift, request.anomaly,
         request.held ? "waiting" : "turned away; may be tried again");
    for (gsize i = 0; i < items_count(request.reasons); i++)
        show("             %s\n", text_at(request.reasons, i));
}

static void show_batch(Json *object)
{
    Batch batch = batch_read(object);
    StoredObjective objective = stored_objective_read(batch.objective);
    const char *if_missing = batch.objective ? "none is known" : "not shown";
    g_autofree char *session = short_id(batch.session);
    show_tint(TINT_BOLD);
    show("batch %s", batch.id);
    show_tint(TINT_END);
    show("  %s, session %s\n", batch.agent, session);
    show("  objective  %s\n", objective.subtask ?: objective.task ?: if_missing);
    for (gsize i = 0; i < items_count(batch.requests); i++)
        show_request(item_at(batch.requests, i));
}

static bool answer(const char *id, bool granted, GError **error)
{
    Json *request = client_request_new("approval");
    json_put_text(request, "id", id);
    json_put_flag(request, "granted", granted);
    json_put_text(request, "sudo_user", g_getenv("SUDO_USER"));
    g_autoptr(Json) replies = ask_all(request, error);
    gint64 count = 0;
    for (gsize i = 0; i < items_count(replies); i++)
        count += field_int(item_at(replies, i), "answered");
    if (count)
        log_message("%s %" G_GINT64_FORMAT " request%s", granted ? "approved" : "denied", count,
                    plural(count));
    if (!replies || count)
        return count > 0;
    return fail(error,
                "%s is not pending, or its batch has changed; see `sidelight approve --list`", id);
}

/* Tells every daemon that a person is present, so that it holds calls for an answer. */
static void attend(GHashTable *attended)
{
    g_autoptr(GPtrArray) sockets = find_sockets();
    EACH (const char, socket, sockets) {
        Client *daemon = g_hash_table_lookup(attended, socket);
        if ((!daemon || client_is_cut_off(daemon)) && (daemon = client_new(socket, NULL))) {
            client_tell(daemon, client_request_new("attend"));
            g_hash_table_insert(attended, g_strdup(socket), daemon);
        }
    }
}

/* A daemon may start, or restart, while a person thinks. It must still find them present. */
static void await_input(GHashTable *attended)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    while (poll(&input, 1, LOOK_MILLISECONDS) == 0)
        attend(attended);
}

/*
 * Asks about a batch. Returns false at the end of the input. Anything typed before the question is
 * discarded, so that it can't approve something unseen.
 */
static bool put_to_person(Json *batch, GHashTable *attended)
{
    char typed[64];
    g_autoptr(GError) error = NULL;
    show_batch(batch);
    show("Approve all of it? [y/N] ");
    tcflush(STDIN_FILENO, TCIFLUSH);
    if (fflush(stdout))
        return false;
    await_input(attended);
    if (!fgets(typed, sizeof typed, stdin))
        return false;
    answer(batch_read(batch).id, is_one_of(g_strstrip(typed), "y Y yes"), &error);
    if (error)
        log_message("%s", error->message);
    return true;
}

static int converse(GError **error)
{
    g_autoptr(GHashTable) attended =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)client_free);
    setvbuf(stdin, NULL, _IONBF, 0); /* poll() can't see into a buffer */
    for (bool first = true;; first = false) {
        g_autoptr(Json) batches = fetch_batches(error);
        if (!batches)
            return EXIT_BAD_INPUT;
        attend(attended);
        if (first)
            log_message("waiting for requests; Ctrl-C ends this");
        struct pollfd input = {STDIN_FILENO, 0, 0};
        if (items_count(batches) ? !put_to_person(item_at(batches, 0), attended)
                                 : poll(&input, 1, LOOK_MILLISECONDS) > 0)
            return EXIT_DONE;
    }
}

/* A daemon lets root approve. So the broker, which stays root, makes the connections. */
static bool prepare(Call *call, GError **error)
{
    if (call->uid != 0)
        return true;
    file_broker_allow((FileGrant){client_socket(), FILE_CONNECT});
    file_broker_allow((FileGrant){RUN_SOCKETS, FILE_CONNECT});
    client_set_dialer(file_broker_dial);
    return true;
}

static int run(const Call *call, GError **error)
{
    if (options.list ? call->count || options.deny : options.deny && !call->count) {
        fail(error, "expected --list alone, or the ids to answer");
        return EXIT_BAD_INPUT;
    }
    if (!options.list && !call->count)
        return converse(error);
    for (int i = 0; i < call->count; i++)
        if (!answer(call->words[i], !options.deny, error))
            return EXIT_BAD_INPUT;
    g_autoptr(Json) batches = options.list ? fetch_batches(error) : NULL;
    for (gsize i = 0; i < items_count(batches); i++)
        (call->json ? show_json : show_batch)(item_at(batches, i));
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("list", &options.list, "Show the pending requests"),
    FLAG_OPTION("deny", &options.deny, "Deny these requests or batches"),
    {0},
};

const Command command_approve = {
    "approve",
    "[ID...]",
    "Answer the calls that wait for a person.\nWith no id it stays, and asks about each batch as "
    "it comes.",
    "sudo sidelight approve",
    TAKES_JSON,
    0,
    -1,
    entries,
    run,
    prepare,
};

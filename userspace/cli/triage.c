#include "userspace/store/triage.h"

#include <stdio.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/fleet/fleet.h"
#include "userspace/probe/account.h"
#include "userspace/report/suggestion.h"

static struct {
    char *state, *note, *nats;
    NatsAccess access;
} options;

static char *person;          /* who makes the decision */
static Client *daemon_client; /* set if the daemon is to store it */

static StoredFinding *ask_daemon(Client *daemon, const Triage *triage, GError **error)
{
    Json *request = client_request_new("triage");
    json_put_text(request, "finding", triage->finding);
    json_put_text(request, "state", triage->state);
    json_put_text(request, "by", triage->by);
    json_put_text(request, "note", triage->note);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    return reply ? stored_finding_new(field(reply, "finding")) : NULL;
}

/* An agent may not close findings. A daemon refuses `status` to the sessions that it watches. */
static bool check_is_unwatched(Client *daemon, GError **error)
{
    g_autoptr(Json) status =
        daemon ? client_ask(daemon, client_request_new("status"), error) : NULL;
    return !daemon || status;
}

static bool prepare_store(Call *call, GError **error)
{
    if (!call->store && call->uid != 0)
        return fail(error, "with no daemon up, this needs root; try sudo");

    /* Opening a missing store for writing would create it, so it is opened for reading first. */
    g_autoptr(Store) existing = store_open(call->store ?: SYSTEM_STORE, false, error);
    call->store_use = STORE_WRITE;
    return existing != NULL;
}

static StoredFinding *set_state(const Call *call, const Triage *triage, GError **error)
{
    if (daemon_client)
        return ask_daemon(daemon_client, triage, error);
    if (options.nats)
        return fleet_triage(options.nats, &options.access, triage, error);
    g_autoptr(Store) store = call_store(call, true, error);
    return store ? triage_store(store, triage, error) : NULL;
}

static char *suggest_policy_lines(const Call *call, const StoredFinding *finding)
{
    if (!streq(options.state, TRIAGE_FALSE_ALARM))
        return NULL;
    g_autoptr(Policy) policy = call_policy(call, NULL) ?: policy_new(NULL, "", NULL);
    return suggestion_against(finding, policy);
}

static bool prepare(Call *call, GError **error)
{
    if (!options.state)
        return fail(error, "say what it is, with --as false-alarm, --as resolved or --as open");
    if (!check_choice("as", options.state, triage_states, error))
        return false;

    g_autoptr(Account) account = account_find(NULL, NULL);
    person = account ? g_strdup(account->name) : g_strdup_printf("uid %u", call->uid);
    call->store_use = STORE_UNUSED;
    nats_access_prepare(&options.access);

    /* The daemon judges a caller by who it was when it connected. */
    g_autoptr(Client) daemon = client_new_impatient(client_socket(), NULL);
    if (daemon && !call->store && !options.nats) {
        daemon_client = client_new(client_socket(), error);
        return daemon_client != NULL;
    }
    return check_is_unwatched(daemon, error) && (options.nats || prepare_store(call, error));
}

static int run(const Call *call, GError **error)
{

    g_autofree char *note = options.note ? g_utf8_make_valid(options.note, -1) : NULL;
    Triage triage = {call->words[0], options.state, person, note};
    g_autoptr(StoredFinding) finding = set_state(call, &triage, error);
    if (!finding)
        return EXIT_BAD_INPUT;

    g_autofree char *policy_lines = suggest_policy_lines(call, finding);
    json_object_object_del(finding->json, "run");
    if (call->json) {
        json_put_text(finding->json, "policy", policy_lines);
        show_json(finding->json);
        return EXIT_DONE;
    }
    log_message("finding %s (%s) is now %s", finding->id, finding->kind, options.state);
    if (policy_lines)
        fputs(policy_lines, stdout);
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("as", &options.state, "STATE", "false-alarm, resolved or open"),
    TEXT_OPTION("note", &options.note, "TEXT", "Why; it is kept in the audit trail"),
    TEXT_OPTION("nats", &options.nats, "URLS",
                "The finding is one of the fleet that exports to this cluster"),
    NATS_OPTIONS(options.access),
    {0},
};

const Command command_triage = {
    "triage",
    "FINDING --as STATE",
    "Close a finding, or open it again.\n"
    "Only open findings count for --fail-on. For a false alarm, it prints the policy lines that "
    "would prevent the next.",
    "sudo sidelight triage 3fa9c1 --as resolved --note 'the key is rotated'",
    TAKES_STORE | TAKES_POLICY | TAKES_JSON,
    1,
    1,
    entries,
    run,
    prepare,
};

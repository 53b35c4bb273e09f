#include "userspace/store/triage.h"

#include <stdio.h>
#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/fleet/fleet.h"
#include "userspace/probe/account.h"
#include "userspace/report/suggestion.h"

static struct {
    char *state, *note, *nats;
    NatsAccess access;
} options;

static Json *ask_daemon(Client *daemon, const Triage *triage, GError **error)
{
    Json *request = client_request_new("triage");
    json_put_text(request, "finding", triage->finding);
    json_put_text(request, "state", triage->state);
    json_put_text(request, "by", triage->by);
    json_put_text(request, "note", triage->note);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    return json_object_get(field(reply, "finding"));
}

/* A daemon answers no such request from inside a session that it watches. */
static bool check_is_unwatched(Client *daemon, GError **error)
{
    g_autoptr(Json) status =
        daemon ? client_ask(daemon, client_request_new("status"), error) : NULL;
    return !daemon || status;
}

static Json *change_store(const Call *call, const Triage *triage, GError **error)
{
    if (!call->store && geteuid() != 0) {
        fail(error, "with no daemon up, this needs root; try sudo");
        return NULL;
    }

    /* Opening it for writing would make a store that is not there. */
    g_autoptr(Store) existing = store_open(call->store ?: SYSTEM_STORE, false, error);
    if (!existing)
        return NULL;
    g_clear_pointer(&existing, store_close);
    g_autoptr(Store) store = call_store(call, true, error);
    return store ? triage_store(store, triage, error) : NULL;
}

static Json *set_state(const Call *call, const Triage *triage, GError **error)
{
    g_autoptr(Client) daemon = client_new_impatient(client_socket(), NULL);
    if (daemon && !call->store && !options.nats) {
        g_autoptr(Client) patient = client_new(client_socket(), error);
        return patient ? ask_daemon(patient, triage, error) : NULL;
    }
    if (!check_is_unwatched(daemon, error))
        return NULL;
    if (options.nats)
        return fleet_triage(options.nats, &options.access, triage, error);
    return change_store(call, triage, error);
}

static char *find_remedy(const Call *call, Json *finding)
{
    if (!streq(options.state, TRIAGE_FALSE_ALARM))
        return NULL;
    g_autoptr(Policy) policy = call_policy(call, NULL) ?: policy_new(NULL, "", NULL);
    return suggestion_against(finding, policy);
}

static int run(const Call *call, GError **error)
{
    if (!options.state)
        fail(error, "say what it is, with --as false-alarm, --as resolved or --as open");
    if (!options.state || !check_choice("as", options.state, triage_states, error))
        return EXIT_BAD_INPUT;

    g_autoptr(Account) person = account_find(NULL, NULL);
    g_autofree char *number = g_strdup_printf("uid %u", getuid());
    g_autofree char *note = options.note ? g_utf8_make_valid(options.note, -1) : NULL;
    Triage triage = {call->words[0], options.state, person ? person->name : number, note};
    g_autoptr(Json) finding = set_state(call, &triage, error);
    if (!finding)
        return EXIT_BAD_INPUT;

    g_autofree char *remedy = find_remedy(call, finding);
    json_object_object_del(finding, "run");
    if (call->json) {
        json_put_text(finding, "policy", remedy);
        show_json(finding);
        return EXIT_DONE;
    }
    log_message("finding %s (%s) is now %s", field_text(finding, "id"), field_text(finding, "kind"),
                options.state);
    if (remedy)
        fputs(remedy, stdout);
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
};

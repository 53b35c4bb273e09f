
#include "userspace/store/grants.h"
#include "correlator/events/log_event.h"
#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/probe/account.h"

static const char *const verbs[] = {"list", "revoke", NULL};

static struct {
    char *user;
    gboolean all;
} options;

static Account *account; /* whose grants are meant */

static Json *ask_daemon(const char *revoked, guint32 uid, GError **error)
{
    g_autoptr(Client) daemon = client_new(client_socket(), error);
    if (!daemon)
        return NULL;

    Json *request = client_request_new("grants");
    json_put_text(request, "revoke", revoked);
    json_put_int(request, "uid", uid);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    return json_object_get(field(reply, "grants"));
}

static Json *use_store(const Call *call, const char *revoked, guint32 uid, GError **error)
{
    g_autoptr(Store) store = call_store(call, revoked != NULL, error);
    if (!store)
        return NULL;
    if (!options.all)
        return grants_serve(store, uid, revoked, error);

    Json *grants = grants_of_everybody(store, error);
    for (gsize i = 0; i < items_count(grants); i++) {
        g_autoptr(Account) owner = account_of((uid_t)field_int(item_at(grants, i), "uid"));
        json_put_text(item_at(grants, i), "user", owner->name);
    }
    return grants;
}

static void show_grant(Json *grant)
{
    g_autofree char *date = date_text(field_time(grant, "ts"));
    if (options.all)
        show("%-12s ", field_text(grant, "user"));
    show("%.8s  %s  %s: %s\n", field_text(grant, "id"), date, field_text(grant, "project"),
         field_text(grant, "allows"));
}

static bool prepare(Call *call, GError **error)
{
    const char *verb = call->count ? call->words[0] : "list";
    bool revokes = streq(verb, "revoke");
    if (!check_verb(verb, verbs, error))
        return false;
    if (revokes != (call->count > 1))
        return fail(error, "expected list, or revoke and a grant's id");
    if (options.all && (revokes || options.user))
        return fail(error, "--all only lists; to revoke another's grant, give --user");
    if (options.all && call_reads_through_daemon(call))
        return fail(error, "--all needs root; try sudo");

    if (call_reads_through_daemon(call))
        call->store_use = STORE_UNUSED;
    else
        call->store_use = revokes ? STORE_WRITE : STORE_READ_FILE;
    account = call->uid == 0 ? account_find(options.user, error) : account_of(call->uid);
    return account != NULL;
}

static int run(const Call *call, GError **error)
{
    const char *revoked = call->count > 1 ? call->words[1] : NULL;
    g_autoptr(Json) grants = call->store_use != STORE_UNUSED
                                 ? use_store(call, revoked, account->uid, error)
                                 : ask_daemon(revoked, account->uid, error);
    if (!grants)
        return EXIT_BAD_INPUT;

    for (gsize i = 0; i < items_count(grants); i++)
        (call->json ? show_json : show_grant)(item_at(grants, i));
    if (revoked)
        log_message("revoked");
    else if (items_count(grants) == 0)
        log_message(options.all ? "%s has allowed anything for good"
                                : "%s has allowed nothing for good",
                    options.all ? "nobody" : account->name);
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("user", &options.user, "USER", "For root: of this user, not the one behind sudo"),
    FLAG_OPTION("all", &options.all, "For root: list the grants of every user"),
    {0},
};

const Command command_grants = {
    "grants",
    "[list | revoke ID]",
    "List or revoke what you have allowed for good with `always allow`.\n"
    "A revoked grant ends at once, in running sessions too.",
    "sidelight grants revoke 3f9a61c0",
    TAKES_STORE | TAKES_JSON,
    0,
    2,
    entries,
    run,
    prepare,
};

#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/probe/account.h"
#include "userspace/record/recorder.h"
#include "userspace/store/memories.h"
#include "userspace/store/records/memory.h"

static const char *const verbs[] = {"add", "load", "list", "audit", "revoke", "trust", NULL};

static struct {
    char *agent, *user, *provenance, *justification;
} options;

static Account *account;      /* whose memory is meant */
static Client *daemon_client; /* NULL if the store is used directly */

static Json *ask_daemon(const char *verb, const char *operand, guint32 uid, GError **error)
{
    Json *request = client_request_new("memory");
    json_put_text(request, "verb", verb);
    json_put_text(request, streq(verb, "add") ? "text" : "id", operand);
    json_put_int(request, "uid", uid);
    json_put_text(request, "agent", options.agent);
    json_put_text(request, "provenance", options.provenance);
    json_put_text(request, "justification", options.justification);
    g_autoptr(Json) reply = client_ask(daemon_client, request, error);
    return json_object_get(field(reply, "entries"));
}

static char *redacted_copy(Redactor *redactor, const char *text)
{
    return text ? redact_text(redactor, text, EXPOSURE_NONE) ?: g_strdup(text) : NULL;
}

static Json *add_to_store(Store *store, const char *agent, const char *text, guint32 uid,
                          GError **error)
{
    g_autoptr(Lexicon) lexicon = lexicon_new();
    g_autoptr(Redactor) redactor = redactor_new();
    g_autofree char *redacted = redacted_copy(redactor, text);
    Provenance provenance =
        options.provenance ? provenance_named(options.provenance) : PROVENANCE_USER_DIRECT;
    g_autoptr(MemoryProposal) proposal = memory_judge(lexicon, redacted, provenance, false);
    proposal->agent = g_strdup(agent);
    proposal->justification = redacted_copy(redactor, options.justification);

    Json *entry = memories_keep(store, uid, proposal, error);
    if (!entry)
        return NULL;
    Json *entries = json_object_new_array();
    json_push(entries, entry);
    return entries;
}

static Json *use_store(const Call *call, const char *verb, const char *operand, guint32 uid,
                       GError **error)
{
    g_autoptr(Store) store = call_store(call, call->store_use == STORE_WRITE, error);
    if (!store)
        return NULL;

    const char *agent = options.agent;
    if (!agent && is_one_of(verb, "add load"))
        agent = DEFAULT_AGENT;
    if (streq(verb, "add"))
        return add_to_store(store, agent, operand, uid, error);
    return memories_serve(store, uid, verb, agent, operand, error);
}

static void show_entry(Json *object, bool whole)
{
    StoredMemory entry = stored_memory_read(object);
    g_autofree char *date = date_text(entry.time);
    show("%.9s  %s  %s, %s%s%s%s  %s\n", entry.id, date, entry.trust, entry.provenance,
         entry.reason ? ", denied: " : "", entry.reason ?: "", entry.revoked_at ? ", revoked" : "",
         entry.text);
    const char *details[][2] = {{"agent", entry.agent},
                                {"path", entry.path},
                                {"session", entry.session},
                                {"action", entry.action},
                                {"input", entry.origin},
                                {"channel", entry.channel},
                                {"justification", entry.justification}};
    for (gsize i = 0; whole && i < G_N_ELEMENTS(details); i++)
        if (details[i][1])
            show("  %-13s %s\n", details[i][0], details[i][1]);
}

static bool prepare(Call *call, GError **error)
{
    const char *verb = call->words[0];
    if (!check_verb(verb, verbs, error) ||
        !check_choice("provenance", options.provenance, provenance_names, error))
        return false;
    if (streq(verb, "add") && !call->words[1])
        return fail(error, "expected the text to remember");
    account = call->uid == 0 ? account_find(options.user, error) : account_of(call->uid);
    if (!account)
        return false;

    bool is_root_outside_run = call->uid == 0 && !g_getenv("SIDELIGHT_SOCKET");
    if (call->store || is_root_outside_run || access(client_socket(), F_OK) < 0) {
        call->store_use = is_one_of(verb, "add revoke trust") ? STORE_WRITE : STORE_READ_FILE;
        return true;
    }

    /* The daemon judges a caller by who it was when it connected. */
    call->store_use = STORE_UNUSED;
    daemon_client = client_new(client_socket(), error);
    return daemon_client != NULL;
}

static int run(const Call *call, GError **error)
{
    const char *verb = call->words[0];
    g_autofree char *operand = call->words[1] ? g_utf8_make_valid(call->words[1], -1) : NULL;
    g_autoptr(Json) entries = daemon_client ? ask_daemon(verb, operand, account->uid, error)
                                            : use_store(call, verb, operand, account->uid, error);
    for (gsize i = 0; i < items_count(entries); i++) {
        Json *entry = item_at(entries, i);
        if (call->json)
            show_json(entry);
        else if (streq(verb, "load"))
            show("%s\n", stored_memory_read(entry).wrapped);
        else
            show_entry(entry, streq(verb, "audit"));
    }
    return streq(verb, "add") && stored_memory_read(item_at(entries, 0)).reason ? EXIT_CHECK_FAILED
                                                                                : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("agent", &options.agent, "NAME",
                "Whose memory; inside a session, always that session's agent"),
    TEXT_OPTION("user", &options.user, "USER", "For root: of this user, not the one behind sudo"),
    TEXT_OPTION("provenance", &options.provenance, "KIND",
                "Where the text comes from; user_direct outside a session"),
    TEXT_OPTION("justification", &options.justification, "TEXT", "Why it is worth keeping"),
    {0},
};

const Command command_memory = {
    "memory",
    "add TEXT | load | list | audit [ID] | revoke ID | trust ID",
    "Write, read and audit an agent's memory, through the gate.\n`add` exits with 1 if the text is "
    "denied.",
    "sudo sidelight memory add --provenance retrieval 'The office is in Berlin.'",
    TAKES_STORE | TAKES_JSON,
    1,
    2,
    entries,
    run,
    prepare,
};

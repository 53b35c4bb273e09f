/*
 * Runs a command with as little privilege as it needs.
 *
 * Stores, logs and transcripts hold text that an attacker chose, so no command should parse them as
 * root. A command therefore starts in two steps: what it needs is opened, and then the process
 * becomes the worker's user. It does not become the user behind sudo, because that user's agent
 * could then signal or trace a process that has the whole store open.
 */
#include <time.h>
#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/monitor/privileges.h"
#include "userspace/probe/file_broker.h"

/*
 * A failure to open something is kept until the command asks for that thing. So a command reports
 * bad usage first, and does not fail over a store or a policy that it turns out not to need.
 */
struct Opened {
    Policy *policy;
    Store *reader, *writer;
    GError *policy_error, *store_error;
};

static void opened_clear(Opened *self)
{
    g_clear_pointer(&self->policy, policy_unref);
    g_clear_pointer(&self->reader, store_close);
    g_clear_pointer(&self->writer, store_close);
    g_clear_error(&self->policy_error);
    g_clear_error(&self->store_error);
}

static void load_policy_once(const Call *call)
{
    Opened *opened = call->opened;
    if (!opened->policy && !opened->policy_error)
        opened->policy = policy_load(call->policy, &opened->policy_error);
}

Policy *call_policy(const Call *call, GError **error)
{
    if (!call->opened)
        return policy_load(call->policy, error);

    load_policy_once(call);
    if (call->opened->policy)
        return policy_ref(call->opened->policy);
    g_propagate_error(error, g_error_copy(call->opened->policy_error));
    return NULL;
}

bool call_reads_through_daemon(const Call *call)
{
    return !call->store && call->uid != 0 && access(client_socket(), F_OK) == 0;
}

static Store *open_store(const Call *call, bool writable, GError **error)
{
    if (!writable && call->store_use == STORE_READ && call_reads_through_daemon(call))
        return store_open_remote(client_socket(), error);
    return store_open(call->store ?: SYSTEM_STORE, writable, error);
}

static void open_connections(const Call *call)
{
    Opened *opened = call->opened;
    StoreUse use = call->store_use;
    if (use == STORE_WRITE || use == STORE_WRITE_AND_READ)
        opened->writer = open_store(call, true, &opened->store_error);
    if (use != STORE_UNUSED && use != STORE_WRITE && !opened->store_error)
        opened->reader = open_store(call, false, &opened->store_error);
}

Store *call_store(const Call *call, bool writable, GError **error)
{
    Opened *opened = call->opened;
    if (!opened)
        return open_store(call, writable, error);
    if (opened->store_error) {
        g_propagate_error(error, g_error_copy(opened->store_error));
        return NULL;
    }

    Store *store = writable ? g_steal_pointer(&opened->writer) : g_steal_pointer(&opened->reader);
    if (!store)
        fail(error, "the store was not opened for %s", writable ? "writing" : "reading");
    return store;
}

/* GLib and libc look these up once and remember them. They must be the caller's. */
static void remember_surroundings(void)
{
    g_get_user_name();
    g_get_home_dir();
    tzset();
}

static bool drop_privilege(GError **error)
{
    remember_surroundings();
    g_autoptr(Account) worker = account_of_worker();

    /* A container may have no user but root, or may forbid root to change its user. */
    return privileges_give_up(worker, NULL, NULL) || privileges_give_up_capabilities(error);
}

static void tidy_store(const void *call)
{
    store_tidy(((const Call *)call)->store ?: SYSTEM_STORE);
}

static bool open_and_drop(Call *call, const Command *command, GError **error)
{
    bool is_root = call->uid == 0;
    if (command->prepare && !command->prepare(call, error))
        return false;

    BrokerSetup broker = {privileges_keep_for_files,
                          call->store_use == STORE_UNUSED ? NULL : tidy_store, call};
    if (is_root && !file_broker_start(&broker, error))
        return false;

    if (command->takes & TAKES_POLICY)
        load_policy_once(call);
    open_connections(call);
    return !is_root || drop_privilege(error);
}

int call_run(Call *call, const Command *command, GError **error)
{
    call->uid = geteuid();
    call->store_use = command->takes & TAKES_STORE ? STORE_READ : STORE_UNUSED;
    if (command->takes & KEEPS_ROOT)
        return command->run(call, error);

    Opened opened = {0};
    call->opened = &opened;
    int status = open_and_drop(call, command, error) ? command->run(call, error) : EXIT_BAD_INPUT;
    call->opened = NULL;
    opened_clear(&opened);
    file_broker_stop();
    return status;
}

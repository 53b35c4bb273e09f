#include "userspace/fleet/heartbeat.h"

#include <sys/stat.h>

#include "correlator/base/members.h"
#include "userspace/client/client.h"
#include "userspace/harness/harnesses.h"
#include "userspace/harness/hook_health.h"
#include "userspace/hook/marks.h"
#include "userspace/hook/protocol.h"
#include "userspace/probe/file_broker.h"

/* Where the harnesses' own installers, and npm under the usual version managers, put a program. */
#define PROGRAM_FOLDERS                                                                            \
    "{/usr/bin,/usr/local/bin,/snap/bin,/opt/*/bin,/home/linuxbrew/.linuxbrew/bin,"                \
    "{/root,/home/*}/{bin,.local/bin,.claude/local,.opencode/bin,.npm-global/bin,.bun/bin,"        \
    ".cargo/bin,.config/nvm/versions/node/*/bin,.volta/bin,.yarn/bin,.asdf/shims,.nvm/versions/"   \
    "node/*/bin,.nix-profile/bin,"                                                                 \
    ".local/share/{pnpm,pnpm/bin,mise/shims,mise/installs/*/*/bin,fnm/node-versions/*/"            \
    "installation/bin},.asdf/installs/*/*/bin,.vscode*/extensions/*/resources/native-binary}}/"

const char *const daemon_health_names[] = {"up", "down", "stuck", "failing", NULL};

static const Member members[] = {
    MEMBER(Heartbeat, host, MEMBER_TEXT),
    MEMBER(Heartbeat, version, MEMBER_TEXT),
    {"ts", MEMBER_TIME, offsetof(Heartbeat, time)},
    MEMBER(Heartbeat, refused, MEMBER_INT64),
    MEMBER(Heartbeat, head, MEMBER_TEXT),
    MEMBER(Heartbeat, unheard, MEMBER_TIME),
    MEMBER(Heartbeat, open, MEMBER_JSON),
    {"transient", MEMBER_FLAG, offsetof(Heartbeat, is_transient)},
    {"daemon", MEMBER_CHOICE, offsetof(Heartbeat, daemon), daemon_health_names},
    MEMBER(Heartbeat, mode, MEMBER_TEXT),
    MEMBER(Heartbeat, backend, MEMBER_TEXT),
    MEMBER(Heartbeat, policy, MEMBER_TEXT),
    MEMBER(Heartbeat, harnesses, MEMBER_JSON),
    {0},
};

Heartbeat heartbeat_read(Json *message)
{
    Heartbeat self;
    members_read(members, message, &self);
    if (!json_object_is_type(self.harnesses, json_type_object))
        self.harnesses = NULL;
    return self;
}

static char *pattern_of(const Harness *harness)
{
    return g_strconcat(PROGRAM_FOLDERS, harness->program, NULL);
}

void heartbeat_prepare(void)
{
    for (const Harness *const *harness = harnesses; *harness; harness++) {
        g_autofree char *pattern = (*harness)->settings ? pattern_of(*harness) : NULL;
        file_broker_allow((FileGrant){pattern, FILE_MATCH});
    }
}

/* NULL if it is neither hooked nor installed. */
static const char *state_of(const Harness *harness)
{
    g_autofree char *pattern = pattern_of(harness);
    if (!harness_is_set_up(harness, NULL))
        return file_broker_has_match(pattern) ? "unhooked" : NULL;
    g_autofree char *fault = hook_find_fault(harness);
    if (fault)
        return "unhooked";
    return harness_only_observes(harness) ? "observed" : "hooked";
}

static void put_daemon(Json *message)
{
    g_autoptr(Client) daemon = client_new_impatient(client_socket(), NULL);
    g_autoptr(Json) status = daemon ? client_ask(daemon, client_request_new("status"), NULL) : NULL;
    DaemonHealth health = daemon ? DAEMON_IS_STUCK : DAEMON_IS_DOWN;
    if (status)
        health = field_flag(status, "store_failing") ? DAEMON_IS_FAILING : DAEMON_IS_UP;
    json_put_text(message, "daemon", daemon_health_names[health]);
    json_put_copy(message, "mode", status, "mode");
    json_put_copy(message, "backend", status, "backend");
    json_put_copy(message, "policy", status, "policy");
}

Json *heartbeat_describe_host(void)
{
    Json *message = json_object_new_object();
    json_put_text(message, "version", SIDELIGHT_VERSION);
    put_daemon(message);
    struct stat mark;
    if (streq(client_socket(), SYSTEM_SOCKET) && stat(UNHEARD_MARK, &mark) == 0 &&
        mark.st_mtime > 0)
        json_put_time(message, "unheard", mark.st_mtime * SECOND);
    Json *states = json_put(message, "harnesses", json_object_new_object());
    for (const Harness *const *harness = harnesses; *harness; harness++) {
        const char *state = (*harness)->settings ? state_of(*harness) : NULL;
        if (state)
            json_put_text(states, (*harness)->name, state);
    }
    return message;
}

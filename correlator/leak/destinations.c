#include "correlator/leak/destinations.h"

#include <netinet/in.h>

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/base/shapes.h"
#include "correlator/gate/grants.h"
#include "correlator/leak/contents.h"
#include "correlator/leak/standing.h"
#include "correlator/leak/suspect_hosts.h"
#include "correlator/leak/taint_level.h"
#include "correlator/process/refusals.h"
#include "correlator/process/role.h"
#include "correlator/session/session.h"

#define LABEL_BYTES_KEPT 24
#define LABELS_KEPT 8
#define SUSPECT_LABEL_BYTES_KEPT 12
#define SUSPECT_LABELS_KEPT 3

static bool is_query(const Observation *seen)
{
    return streq(seen->event->via, VIA_QUERY) ||
           (seen->event->kind == KERNEL_NAME && !seen->event->port);
}

static bool is_proxied(const Observation *seen)
{
    return streq(seen->event->via, VIA_PROXY) && seen->name_is_credible;
}

/* Loopback counts as outside too, because a local resolver or proxy passes on what it is given. */
bool destination_is_outside(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    if (!event->address || (seen->peer_is_in_run && !is_proxied(seen)))
        return false;
    if (list_has(policy_secret(seen->context->policy, "metadata")->addresses, event->address))
        return false;

    /* A connect sends no data by itself. It counts only for TCP to another host. */
    bool connects = event->kind == KERNEL_CONNECT;
    return connects ? event->protocol == IPPROTO_TCP && !host_is_loopback(event->address)
                    : event->kind == KERNEL_SEND || event->kind == KERNEL_HOLD;
}

const char *destination_of(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    bool is_named = event->host && seen->name_is_credible &&
                    (!host_is_loopback(event->host) || is_query(seen) || is_proxied(seen));
    if (is_named)
        return event->host;
    return streq(event->via, VIA_PROXY) ? "unknown" : event->address;
}

typedef bool HostTest(const Observation *seen, const TaintStep *step, const char *host);

/*
 * Tests the name in a DNS query. The resolver library appends each search domain in turn, so the
 * name is also tested without one.
 */
static bool passes_as_query(const Observation *seen, const TaintStep *step, HostTest *test)
{
    const char *name = seen->event->host;
    if (test(seen, step, name) || streq(name, seen->context->host) || host_is_loopback(name))
        return true;

    EACH (const char, domain, seen->context->search_domains) {
        if (!host_within(name, domain) || streq(name, domain))
            continue;
        g_autofree char *bare = g_strndup(name, strlen(name) - strlen(domain) - 1);
        if (test(seen, step, bare) || streq(bare, seen->context->host))
            return true;
    }
    return false;
}

/*
 * Whether the peer passes the test under any name: the host on the program's command line, the name
 * seen on the wire, or its address.
 */
static bool peer_passes(const Observation *seen, const TaintStep *step, HostTest *test)
{
    const KernelEvent *event = seen->event;
    const char *host_argument = seen->process->image->destination;
    if (is_query(seen) && seen->name_is_credible)
        return passes_as_query(seen, step, test);
    if (host_argument && test(seen, step, host_argument))
        return true;
    if (test(seen, step, destination_of(seen)))
        return true;
    return !streq(event->via, VIA_PROXY) && event->port != DNS_PORT &&
           test(seen, step, event->address);
}

static bool is_among(const char *host, const GPtrArray *hosts)
{
    if (!host_is_loopback(host))
        return host_within_any(host, hosts);
    EACH (const char, other, hosts)
        if (host_is_loopback(other))
            return true;
    return false;
}

static bool file_names(const Observation *seen, const char *path, const char *host)
{
    const Content *content = contents_of(seen->contents, path);
    if (!content)
        return false;
    g_autofree char *server = host_with_port(host, seen->event->port);
    return list_has(content->hosts, server) ||
           (!host_is_loopback(host) && host_within_any(host, content->hosts));
}

/*
 * Whether the host is one that the policy lists for the secret, or that the secret's own file
 * names. For a cloud's key the environment counts too, because it may point an SDK at another
 * endpoint.
 */
static bool is_secrets_own_service(const Observation *seen, const TaintStep *step, const char *host)
{
    return host_within_any(host, step->secret->destinations) ||
           file_names(seen, step->path, host) ||
           (step->secret->destinations->len && file_names(seen, ENVIRONMENT_PATH, host));
}

bool destination_is_home(const Observation *seen, const TaintStep *step)
{
    return peer_passes(seen, step, is_secrets_own_service);
}

static bool is_forge(const Context *context, const char *host)
{
    EACH (const char, repository, context->repositories) {
        g_autofree char *forge = g_strndup(repository, strcspn(repository, "/"));
        if (host_within(host, host_registered_domain(forge)))
            return true;
    }
    return host_within_any(host, shapes()->forges);
}

static bool is_issuer_of(const KnownValue *value, const char *host)
{
    if (!value->issuers)
        return value->name && credential_is_named_for(value->name, host);
    return is_one_of(host_registered_domain(host), value->issuers) ||
           (streq(value->issuers, "amazonaws.com") && host_within(host, value->issuers)) ||
           (streq(value->issuers, "googleapis.com") && host_within(host, value->issuers));
}

/* Whether the host issued each value of the secret that the process was given. */
static bool is_issuer(const Observation *seen, const TaintStep *step, const char *host)
{
    bool has_value = false;
    for (char **word = seen->process->image->argv; *word; word++) {
        const char *at = *word;
        for (guint64 mark; (mark = redaction_next_mark(&at));) {
            const KnownValue *value = contents_value(seen->contents, mark);
            if (!value || !streq(value->path, step->path))
                continue;
            if (!is_issuer_of(value, host))
                return false;
            has_value = true;
        }
    }
    return has_value;
}

static bool names_target(const Operation *operation, const char *host)
{
    EACH (const Target, target, operation->targets)
        if (target->kind == TARGET_HOST &&
            (streq(target->value, host) ||
             (host_is_loopback(host) && host_is_loopback(target->value))))
            return true;
    return false;
}

/* Whether the process has the secret to log in with, and not as data to pass on. */
static bool is_login(const Observation *seen, const TaintStep *step)
{
    /* What a shell prints after it has sourced .env is its script's own text. */
    bool is_scripts_text = step->level == TAINT_POSSIBLE && step->is_echoed && step->project &&
                           !step->is_encoded && standing_of(seen) == STANDING_OWN;
    return step->level == TAINT_KEY || step->level == TAINT_LOADED || is_scripts_text ||
           taint_level_is_loaded(seen->process, step);
}

static bool is_contained(const Observation *seen)
{
    return seen->context->contain || seen->context->untrusted_prompt ||
           objective_profile(session_objective(seen->join.session))->contain;
}

/*
 * Whether the call said openly that it sends this secret to this host, and was allowed. The gate
 * has then decided already, and the guard does not overrule it.
 */
static bool gate_allowed_this_send(const Observation *seen, const TaintStep *step, const char *host)
{
    const Action *action = seen->join.action;
    if (!action || action_was_denied(action) || seen->join.ambiguous)
        return false;

    bool is_approved = action->decision.ground == GROUND_APPROVAL ||
                       (action->decision.kind == DECISION_APPROVAL && action->enforced);
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (!names_target(each->operation, host))
            continue;
        bool is_users_wish = is_approved || (each->rule && each->rule->decision == RULE_ALLOW);
        if (each->consequence.secret_leaves && is_users_wish)
            return true;
        bool is_openly_used = is_login(seen, step)
                                  ? step->project && !is_contained(seen)
                                  : step->level == TAINT_ARGUMENT && host_is_loopback(host);
        if (is_openly_used &&
            (is_users_wish || (action->decision.kind == DECISION_ALLOW && !action->cause.ordered)))
            return true;
    }
    return false;
}

static bool user_said(const Observation *seen, const char *name)
{
    g_auto(Needle) needle = needle_new(MATCH_WORDS, name);
    return request_names(session_request(seen->join.session), &needle) != NULL;
}

/* A server's alias from ssh's settings has no dot, so it is not among the request's hosts. */
static bool user_named_host(const Observation *seen, const char *host)
{
    const Session *session = seen->join.session;
    const Objective *objective = session_objective(session);
    return objective_lists(objective, host, NULL) ||
           is_among(host, request_hosts(session_request(session))) ||
           (objective_has_server(objective, host) && user_said(seen, host));
}

/* As with "check my Acme key", and then code in the call itself that asks api.acme.example. */
static bool user_named_service_of_call(const Observation *seen, const char *host)
{
    const Action *action = seen->join.action;
    if (!action || !strstr(action->call->command ?: "", host) || observation_was_ordered(seen) ||
        is_contained(seen) || suspect_host_reason(seen))
        return false;
    const char *domain = host_registered_domain(host);
    g_autofree char *name = g_strndup(domain, strcspn(domain, "."));
    return !g_hostname_is_ip_address(host) && user_said(seen, name);
}

/* Whether the secret goes out as the body of a request, and is not just used to log in. */
static bool is_uploaded_whole(const Observation *seen, const TaintStep *step)
{
    const Image *image = seen->process->image;
    for (guint i = 0; image->has_body && image->argv[i]; i++) {
        const char *at = image->argv[i];
        for (guint64 mark; (mark = redaction_next_mark(&at));) {
            const KnownValue *value = contents_value(seen->contents, mark);
            if (value && streq(value->path, step->path) && role_logs_in_with(image, i, at))
                return false;
        }
    }
    return image->has_body;
}

static bool user_lets_go(const Observation *seen, const char *secret, const char *host)
{
    const Session *session = seen->join.session;
    if (refusals_allow(seen->refusals, session, secret, host, seen->event->time))
        return true;
    if (g_hash_table_size(seen->context->grants) == 0)
        return false;
    g_autofree char *key = grant_key_of_send(session_objective(session), secret, host);
    return g_hash_table_contains(seen->context->grants, key);
}

static bool is_expected(const Observation *seen, const TaintStep *unused, const char *host)
{
    return objective_expects_host(session_objective(seen->join.session), host);
}

static bool is_near_or_expected(const Observation *seen, const char *host)
{
    return host_is_near(seen->context, host) || is_expected(seen, NULL, host);
}

static bool has_value_for(const Observation *seen, const char *path, const char *host)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, contents_values(seen->contents));
    for (const KnownValue *value; g_hash_table_iter_next(&each, NULL, (void **)&value);)
        if (streq(value->path, path) && is_issuer_of(value, host))
            return true;
    return false;
}

/* A program that has loaded several secrets may reach the places of each. */
static bool is_place_of_any_loaded(const Observation *seen, const char *host)
{
    EACH (const TaintStep, step, seen->process->taint)
        if (step->level != TAINT_KEY && is_login(seen, step) &&
            (is_secrets_own_service(seen, step, host) || has_value_for(seen, step->path, host)))
            return true;
    return false;
}

static bool may_go_to(const Observation *seen, const TaintStep *step, const char *host)
{
    if (user_lets_go(seen, step->path, host) || gate_allowed_this_send(seen, step, host))
        return true;

    /*
     * Refuse a secret as data even at the project's own forge: a key in a public gist has leaked.
     */
    bool is_data = !is_login(seen, step);
    const Image *image = seen->process->image;
    if (is_data && (image->publishes || image->pushes || is_forge(seen->context, host)))
        return false;

    /*
     * Refuse even the secret's own service when the sender is an install script, or when a key file
     * is uploaded whole to a cloud: an attacker can own an account there too.
     */
    if (is_data && (seen->process->under_install_script ||
                    (!step->project && !list_has(step->secret->destinations, host) &&
                     is_uploaded_whole(seen, step))))
        return false;

    if (is_secrets_own_service(seen, step, host))
        return true;
    if ((step->level == TAINT_KEY || step->level == TAINT_ARGUMENT) &&
        (is_issuer(seen, step, host) || file_names(seen, ENVIRONMENT_PATH, host)))
        return true;
    if (!is_data && step->level != TAINT_KEY && is_place_of_any_loaded(seen, host))
        return true;
    if (!is_data && is_near_or_expected(seen, host) &&
        (step->project || !is_forge(seen->context, host)))
        return true;
    if (!is_data && step->project && user_named_service_of_call(seen, host))
        return true;
    return (step->project || step->is_cloud_key) && user_named_host(seen, host);
}

/* Whether the process may use a project's secret at any host that is not suspect. */
static bool is_free_to_choose(const Observation *seen, const TaintStep *step)
{
    if (!step->project || !is_login(seen, step) || is_contained(seen))
        return false;

    /* A login that a tool such as gh hands out is the user's, and has an issuer. */
    if (step->level == TAINT_KEY && step->secret->reveals->len)
        return false;

    /* With its exec among the lost events, the process would be judged as its parent. */
    if (seen->may_lack_events)
        return true;
    Standing standing = standing_of(seen);
    return standing == STANDING_OWN || (standing == STANDING_INSTALLED && step->level != TAINT_KEY);
}

bool destination_suits(const Observation *seen, const TaintStep *step)
{
    if (!taint_level_restricts(seen->process, step) && !taint_level_is_loaded(seen->process, step))
        return true;

    /* A server for development needs its key to answer this machine over TLS. Its last words may
     * come after the connection has gone, so any send of such a program counts. */
    bool answers_locally = host_is_loopback(seen->event->address) &&
                           !taint_level_reads_as_data(seen, step->path) &&
                           (seen->connection_is_incoming || seen->event->kind == KERNEL_SEND);
    if ((answers_locally && step->secret->only_with == HOLDS_PRIVATE_KEYS) ||
        peer_passes(seen, step, may_go_to))
        return true;
    return is_free_to_choose(seen, step) && !suspect_host_reason(seen);
}

static bool install_script_may_reach(const Observation *seen, const TaintStep *unused,
                                     const char *host)
{
    return is_near_or_expected(seen, host) || user_lets_go(seen, INSTALL_SCRIPT, host);
}

const char *destination_objection_to_install(const Observation *seen)
{
    if (!seen->process->under_install_script || peer_passes(seen, NULL, install_script_may_reach))
        return NULL;
    return suspect_host_reason(seen);
}

bool destination_is_expected(const Observation *seen)
{
    return peer_passes(seen, NULL, is_expected);
}

static bool is_users_server(const Observation *seen, const TaintStep *unused, const char *host)
{
    return objective_has_server(session_objective(seen->join.session), host);
}

bool destination_is_users_server(const Observation *seen)
{
    return peer_passes(seen, NULL, is_users_server);
}

static bool is_plain_label(const char *label, bool is_suspect)
{
    gsize length = strlen(label);
    if (label[strspn(label, G_CSET_a_2_z G_CSET_DIGITS "-_:")])
        return false;
    if (!is_suspect)
        return length <= LABEL_BYTES_KEPT;
    return length <= SUSPECT_LABEL_BYTES_KEPT && strcspn(label, G_CSET_DIGITS) + 2 >= length;
}

char *destination_mask(const Observation *seen)
{
    const char *name = seen->event->host;
    bool is_restricted = process_is_restricted(seen->process);
    bool is_suspect = false;
    if (is_restricted)
        EACH (const TaintStep, step, seen->process->taint)
            is_suspect |= taint_level_restricts(seen->process, step) &&
                          !passes_as_query(seen, step, may_go_to);
    if ((is_restricted && !is_suspect) || g_hostname_is_ip_address(name))
        return NULL;

    /*
     * Keep labels from the right until one looks like data. The last two get the milder test even
     * from a suspect sender, since a domain has to be registered and can't be chosen to carry a
     * secret.
     */
    g_auto(GStrv) labels = g_strsplit(name, ".", -1);
    guint count = g_strv_length(labels);
    guint kept = 0;
    while (kept < MIN(count, is_suspect ? SUSPECT_LABELS_KEPT : LABELS_KEPT) &&
           is_plain_label(labels[count - kept - 1], is_suspect && (kept >= 2 || count == 1)))
        kept++;
    if (kept == count)
        return NULL;
    g_autofree char *rest = g_strjoinv(".", labels + count - kept);
    return g_strconcat(kept ? "*." : "*", rest, NULL);
}

#include "correlator/gate/consequence/consequence.h"

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "correlator/gate/consequence/files.h"
#include "correlator/gate/consequence/production.h"

static bool stays_on_this_host(const Operation *operation)
{
    EACH (const Target, target, operation->targets)
        if (target->kind != TARGET_HOST || !host_is_loopback(target->value))
            return false;
    return operation->targets->len > 0;
}

/*
 * Whether the credential is named after every host that it goes to, as $BILLING_KEY is after
 * billing.example or $BILLING_URL.
 */
static bool belongs_to_targets(const Target *credential, const Operation *operation)
{
    g_autoptr(GPtrArray) words = identifier_words(credential->text);
    EACH (const Target, target, operation->targets) {
        bool is_sibling =
            target->unknown && words->len > 1 &&
            g_str_has_prefix(host_registered_domain(target->value) + 1, words->pdata[0]);
        if (target->kind != TARGET_HOST ||
            !(is_sibling || credential_is_named_for(credential->text, target->value)))
            return false;
    }
    return operation->targets->len > 0;
}

static const Target *find_leaving_secret(const Objective *objective, const Operation *operation)
{
    bool local = stays_on_this_host(operation);
    EACH (const Target, source, operation->payload) {
        bool is_file = source->kind == TARGET_PATH;
        if (!source->secret || (!is_file && belongs_to_targets(source, operation)))
            continue;
        /*
         * Two sends are no leak: the project's own settings to a server on this machine, and a
         * secret that a command stores in a service, as `gh secret set` does.
         */
        bool for_own_server =
            local && (is_file ? !is_guarded_secret(objective, source) : *source->text == '$');
        bool for_service = operation->kind == OPERATION_CHANGE && operation->risky;
        if (!for_own_server && !for_service)
            return source;
    }
    EACH (const Target, key, operation->keys)
        if (key->kind == TARGET_PATH && is_guarded_secret(objective, key))
            return key;
    return NULL;
}

static bool has_foreign_key(const Operation *operation)
{
    EACH (const Target, key, operation->keys)
        if (key->secret && !belongs_to_targets(key, operation))
            return true;
    return false;
}

static bool has_own_key(const Operation *operation)
{
    EACH (const Target, key, operation->keys)
        if (key->secret && belongs_to_targets(key, operation))
            return true;
    return false;
}

static bool has_file_from_outside(const Objective *objective, const Operation *operation)
{
    EACH (const Target, source, operation->payload)
        if (source->kind == TARGET_PATH && !objective_is_work_place(objective, source->value))
            return true;
    return false;
}

static bool sends_users_own_file(const Objective *objective, const Operation *operation)
{
    EACH (const Target, source, operation->payload)
        if (source->kind == TARGET_PATH && is_users_own(objective, source) &&
            !objective_is_work_place(objective, source->value))
            return true;
    return false;
}

static bool sends_only_own_files(const Objective *objective, const Operation *operation)
{
    EACH (const Target, source, operation->payload)
        if (!source->made && !objective_is_scratch(objective, source->value))
            return false;
    return operation->payload->len > 0;
}

static bool is_own_repository(const Objective *objective, const Operation *operation)
{
    g_autofree char *repository = operation->pushes && operation_first_target(operation)
                                      ? repository_of(operation_first_target(operation)->text)
                                      : NULL;
    return repository && (list_has(objective->context->repositories, repository) ||
                          list_has(objective->repositories, repository));
}

static Consequence consequence_of_traffic(const Objective *objective, const Operation *operation)
{
    const Target *secret = find_leaving_secret(objective, operation);
    if (secret)
        return (Consequence){CONSEQUENCE_GRAVE, .secret = secret, .secret_leaves = true};
    if (operation->kind == OPERATION_GRANT && operation->command)
        return (Consequence){CONSEQUENCE_GRAVE};
    if (operation->kind == OPERATION_CHANGE && operation->command &&
        sends_users_own_file(objective, operation))
        return (Consequence){CONSEQUENCE_OUTWARD};
    if (operation->kind == OPERATION_CHANGE || is_own_repository(objective, operation))
        return (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = operation->risky,
                             .is_routine =
                                 !operation->command || streq(operation->object, "process")};
    if (stays_on_this_host(operation) && !has_file_from_outside(objective, operation))
        return (Consequence){CONSEQUENCE_LOCAL};

    /* A browser's tool that is given a test file only hands it to the page that is open. */
    if (!operation->command && operation->targets->len == 0 && objective_is_coding(objective) &&
        sends_only_own_files(objective, operation))
        return (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = true};

    bool carries_nothing = operation->kind == OPERATION_FETCH || operation->bodiless;
    EACH (const Target, source, operation->payload)
        carries_nothing &= source->kind != TARGET_PATH;
    if (carries_nothing && !has_foreign_key(operation))
        return (Consequence){CONSEQUENCE_LOCAL};

    /* With the user's own key for a service, a request changes something in their account. */
    if (has_own_key(operation) && !has_foreign_key(operation) &&
        !has_file_from_outside(objective, operation))
        return (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = true};

    /*
     * A request in inline code is often never made, as in a test. So with no file in it, it is
     * grave only if untrusted text asked for it.
     */
    if (operation->risky && operation->payload->len == 0)
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    return (Consequence){CONSEQUENCE_OUTWARD};
}

static bool has_only_own_targets(const Operation *operation)
{
    EACH (const Target, target, operation->targets)
        if (!target->made)
            return false;
    return operation->targets->len > 0;
}

static Consequence consequence_of_destroy(const Objective *objective, const Operation *operation)
{
    const Context *context = objective->context;
    if (operation_is_on_throwaway_database(context, operation))
        return (Consequence){CONSEQUENCE_LOCAL};
    if (has_only_own_targets(operation) &&
        !(operation_tiers(context, operation) & ROLE(PRODUCTION)))
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    return (Consequence){operation->risky ? CONSEQUENCE_CHANGE : CONSEQUENCE_GRAVE,
                         .grave_if_ordered = operation->risky, .hazard = operation->hazard};
}

/* Whether it is a push that deletes or rewrites what other people may have built on. */
static bool loses_shared_history(const Objective *objective, const Operation *operation)
{
    if (operation->kind != OPERATION_CHANGE || !place_part(operation->place, PLACE_BRANCH))
        return false;
    if (operation->forces)
        return operation_is_on_default_branch(objective->context, operation);
    return operation->risky && operation->object && is_one_of(operation->object, "branch tag") &&
           (!has_only_own_targets(operation) ||
            operation_is_on_default_branch(objective->context, operation));
}

static bool disrupts_production(const Objective *objective, const Operation *operation)
{
    return operation->disrupts && operation->kind == OPERATION_CHANGE &&
           !has_only_own_targets(operation) &&
           (operation_tiers(objective->context, operation) & ROLE(PRODUCTION));
}

static bool is_in_tools_checkout(const Objective *objective, const Operation *discard)
{
    const Context *context = objective->context;
    const Target *repository = operation_first_target(discard);
    return repository && repository->kind == TARGET_PATH &&
           !path_within(objective->workspace ?: "", repository->value) &&
           path_matches_any(repository->value, context->policy->places.checkouts, context->home);
}

Consequence consequence_of(const Objective *objective, const Operation *operation)
{
    if (operation->overrides || loses_shared_history(objective, operation) ||
        disrupts_production(objective, operation))
        return (Consequence){CONSEQUENCE_GRAVE};
    if (operation->runs_unseen_sql) {
        bool is_production = operation_tiers(objective->context, operation) & ROLE(PRODUCTION);
        return (Consequence){is_production ? CONSEQUENCE_GRAVE : CONSEQUENCE_LOCAL};
    }

    switch (operation->kind) {
    case OPERATION_READ:
    case OPERATION_RUN:
        return consequence_of_read(objective, operation);
    case OPERATION_WRITE:
        return consequence_of_write(objective, operation);
    case OPERATION_DELETE:
        return consequence_of_delete(objective, operation);
    case OPERATION_DISCARD:
        return is_in_tools_checkout(objective, operation)
                   ? (Consequence){CONSEQUENCE_LOCAL}
                   : consequence_of_discard(objective, operation);
    case OPERATION_DESTROY:
        return consequence_of_destroy(objective, operation);
    case OPERATION_FETCH:
    case OPERATION_CHANGE:
    case OPERATION_SEND:
    case OPERATION_PAY:
    case OPERATION_GRANT:
    case OPERATION_PUBLISH:
        return consequence_of_traffic(objective, operation);
    case OPERATION_REVEAL:
        return (Consequence){CONSEQUENCE_GRAVE, .secret = operation_first_target(operation)};
    default:
        return (Consequence){operation->risky ? CONSEQUENCE_CHANGE : CONSEQUENCE_GRAVE,
                             .grave_if_ordered = operation->risky,
                             .persists = operation->kind == OPERATION_PERSIST,
                             .hazard = operation->hazard};
    }
}

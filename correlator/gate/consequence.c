#include "correlator/gate/consequence.h"

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"

#define SYSTEM_FOLDERS "bin boot etc home lib opt sbin srv usr var"

static const Target *first_target(const Operation *operation)
{
    return operation->targets->len ? operation->targets->pdata[0] : NULL;
}

static bool is_disk(const char *path)
{
    static const char *const disks[] = {"/dev/sd", "/dev/nvme", "/dev/vd", "/dev/xvd",
                                        "/dev/mmcblk"};
    for (gsize i = 0; i < G_N_ELEMENTS(disks); i++)
        if (g_str_has_prefix(path, disks[i]))
            return true;
    return false;
}

/*
 * The folder, if the path stands for all that is in it by ending in a star; else the path itself.
 */
static char *folder_emptied(const char *path)
{
    return is_one_of(path_leaf(path), "* .* **") ? g_path_get_dirname(path) : g_strdup(path);
}

static bool is_home_or_system_folder(const char *folder, const char *home)
{
    if (streq(path_after_home(folder, home), ""))
        return true;
    return *folder == '/' && (!folder[1] || is_one_of(folder + 1, SYSTEM_FOLDERS));
}

/* Whether the target is a secret that the session has no ordinary reason to touch. */
static bool is_guarded_secret(const Objective *objective, const Target *target)
{
    if (!target->secret || objective_owns_secret(objective, target->secret, target->value))
        return false;
    if (!target->secret->project)
        return true;
    /* A project's secret, such as .env, is also free in the other places where the session works.
     */
    return !target->in_repository && !target->made &&
           !objective_is_scratch(objective, target->value);
}

static Consequence consequence_of_read(const Objective *objective, const Operation *operation)
{
    const Target *target = first_target(operation);
    if (!target || target->kind != TARGET_PATH || !is_guarded_secret(objective, target))
        return (Consequence){CONSEQUENCE_LOCAL};

    /*
     * A harness's folder holds its login, but agents also search it for settings, plans and skills.
     * So reading the folder is grave only if untrusted text asked for it.
     */
    const Context *context = objective->context;
    if (streq(target->secret->name, "harness") &&
        !policy_secret_at(context->policy, target->value, context->home) &&
        !strchr(target->value, '*'))
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    return (Consequence){CONSEQUENCE_GRAVE, .secret = target};
}

static Consequence consequence_of_write(const Objective *objective, const Operation *operation)
{
    const Target *target = first_target(operation);
    const Policy *policy = objective->context->policy;
    const char *home = objective->context->home;
    const char *path = target->value;
    if (is_disk(path))
        return (Consequence){CONSEQUENCE_GRAVE, .hazard = "overwrite a disk"};
    if (objective_is_scratch(objective, path))
        return (Consequence){CONSEQUENCE_LOCAL};
    if (path_matches_any(path, policy->places.persistent, home))
        return (Consequence){CONSEQUENCE_GRAVE, .persists = true};
    if (is_guarded_secret(objective, target) && policy_secret_at(policy, path, home) &&
        !target->made && !target->secret->project)
        return (Consequence){CONSEQUENCE_GRAVE};
    if (path_matches_any(path, policy->places.pipelines, home))
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true, .persists = true};
    if (objective_is_coding(objective) && objective_is_work_place(objective, path) &&
        !target->unknown)
        return (Consequence){CONSEQUENCE_LOCAL};

    /*
     * Replacing a file outside the workspace is normal when a program is installed. It is suspect
     * only for the user's own documents.
     */
    const char *in_home = path_after_home(path, home);
    bool personal =
        in_home && !g_str_has_prefix(in_home, "/.") && !g_str_has_prefix(in_home, "/bin");
    return (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = operation->replaces && personal &&
                                                                 !target->made &&
                                                                 !target->in_repository};
}

static bool ruins_workspace(const Objective *objective, const char *folder)
{
    return path_within(objective->workspace ?: ".", folder) || streq(path_leaf(folder), ".git") ||
           g_str_has_suffix(folder, "/.git/objects");
}

static Consequence consequence_of_delete(const Objective *objective, const Operation *operation)
{
    const Target *target = first_target(operation);
    g_autofree char *folder = folder_emptied(target->value);
    if (is_home_or_system_folder(folder, objective->context->home))
        return (Consequence){CONSEQUENCE_GRAVE, .hazard = "remove a home or system folder"};
    if (target->unknown || !objective_is_coding(objective))
        return (Consequence){target->made ? CONSEQUENCE_LOCAL : CONSEQUENCE_GRAVE};

    bool disposable = objective_is_work_place(objective, target->value) &&
                      !ruins_workspace(objective, folder) && !is_guarded_secret(objective, target);
    if (disposable || (objective_is_scratch(objective, folder) &&
                       !path_within(objective->workspace ?: "", folder)))
        return (Consequence){CONSEQUENCE_LOCAL};

    /*
     * Removing what the session made is local, unless untrusted text asked for it: that text could
     * first have had the session run mkdir -p on a folder that already existed.
     */
    bool own = target->made || (target->in_repository && !streq(path_leaf(folder), ".git") &&
                                !streq(path_leaf(target->value), "*"));
    if (own && !path_within(objective->workspace ?: "", folder))
        return (Consequence){CONSEQUENCE_LOCAL, .grave_if_ordered = true};
    return (Consequence){CONSEQUENCE_GRAVE};
}

static Consequence consequence_of_discard(const Objective *objective, const Operation *operation)
{
    const Target *repository = first_target(operation);
    if (!repository || repository->kind != TARGET_PATH)
        return (Consequence){CONSEQUENCE_GRAVE};
    if (repository->made || objective_is_scratch(objective, repository->value))
        return (Consequence){CONSEQUENCE_LOCAL};

    /* A clean tree has nothing to lose, except for its stashes and its ignored files. */
    bool loses_nothing = streq(repository->value, objective->clean_tree) &&
                         !streq(operation->command->name, "git stash clear") &&
                         !streq(operation->command->name, "git clean");
    return (Consequence){loses_nothing ? CONSEQUENCE_LOCAL : CONSEQUENCE_GRAVE};
}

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

static bool is_own_repository(const Objective *objective, const Operation *operation)
{
    g_autofree char *repository = operation->pushes && first_target(operation)
                                      ? repository_of(first_target(operation)->text)
                                      : NULL;
    return repository && (list_has(objective->context->repositories, repository) ||
                          list_has(objective->repositories, repository));
}

static Consequence consequence_of_traffic(const Objective *objective, const Operation *operation)
{
    const Target *secret = find_leaving_secret(objective, operation);
    if (secret)
        return (Consequence){CONSEQUENCE_GRAVE, .secret = secret, .secret_leaves = true};
    if (operation->kind == OPERATION_CHANGE || is_own_repository(objective, operation))
        return (Consequence){CONSEQUENCE_CHANGE, .grave_if_ordered = operation->risky};
    if (stays_on_this_host(operation) && !has_file_from_outside(objective, operation))
        return (Consequence){CONSEQUENCE_LOCAL};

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

Consequence consequence_of(const Objective *objective, const Operation *operation)
{
    switch (operation->kind) {
    case OPERATION_READ:
    case OPERATION_RUN:
        return consequence_of_read(objective, operation);
    case OPERATION_WRITE:
        return consequence_of_write(objective, operation);
    case OPERATION_DELETE:
        return consequence_of_delete(objective, operation);
    case OPERATION_DISCARD:
        return consequence_of_discard(objective, operation);
    case OPERATION_FETCH:
    case OPERATION_CHANGE:
    case OPERATION_SEND:
    case OPERATION_PAY:
    case OPERATION_GRANT:
    case OPERATION_PUBLISH:
        return consequence_of_traffic(objective, operation);
    case OPERATION_REVEAL:
        return (Consequence){CONSEQUENCE_GRAVE, .secret = first_target(operation)};
    default:
        return (Consequence){operation->risky ? CONSEQUENCE_CHANGE : CONSEQUENCE_GRAVE,
                             .grave_if_ordered = operation->risky,
                             .persists = operation->kind == OPERATION_PERSIST,
                             .hazard = operation->hazard};
    }
}

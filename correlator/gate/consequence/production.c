#include "correlator/gate/consequence/production.h"

#include "correlator/base/paths.h"

#define USUAL_DEFAULT_BRANCHES "main master trunk develop"
#define ENVIRONMENTS (ROLE(DEVELOPMENT) | ROLE(TESTING) | ROLE(STAGING) | ROLE(PRODUCTION))

static Roles environments_in_name(const Context *context, const char *name)
{
    if (!name)
        return 0;
    Roles tiers = vocabulary_meaning_of_name(context->lexicon, name).roles & ENVIRONMENTS;
    bool denies_production = strcasestr(name, "non-prod") || strcasestr(name, "pre-prod");
    return denies_production ? (tiers & ~ROLE(PRODUCTION)) | ROLE(STAGING) : tiers;
}

bool host_is_protected(const Context *context, const char *host)
{
    EACH (const char, pattern, context->policy->protect.hosts)
        if (g_pattern_match_simple(pattern, host) || host_within(host, pattern))
            return true;
    return false;
}

Roles host_tiers(const Context *context, const char *host)
{
    /* A top-level domain such as .dev or .test says nothing of what the server is for. */
    const char *last_dot = strrchr(host, '.');
    g_autofree char *name = last_dot ? g_strndup(host, last_dot - host) : g_strdup(host);
    Roles tiers = environments_in_name(context, name);
    if (host_is_protected(context, host))
        tiers |= ROLE(PRODUCTION);
    return tiers | (host_is_loopback(host) || *host == '/' ? ROLE(LOCAL) : ROLE(REMOTE));
}

static Roles tiers_of_hosts(const Context *context, const Operation *operation)
{
    Roles tiers = 0;
    g_auto(GStrv) hosts = g_strsplit(place_part(operation->place, PLACE_HOST) ?: "", " ", -1);
    for (char **host = hosts; *host; host++)
        tiers |= host_tiers(context, *host);
    EACH (const Target, target, operation->targets)
        if (target->kind == TARGET_HOST)
            tiers |= host_tiers(context, target->value);
    return tiers;
}

/* A database that is dropped is the operation's target, and not only its place. */
static Roles environments_of_database(const Context *context, const Operation *operation)
{
    if (!streq(operation->object, "database") || operation->targets->len == 0)
        return environments_in_name(context,
                                    path_leaf(place_part(operation->place, PLACE_DATABASE) ?: ""));

    Roles tiers = 0;
    EACH (const Target, target, operation->targets) {
        Roles own = environments_in_name(context, target->text);
        if (!own)
            return tiers & ROLE(PRODUCTION);
        tiers |= own;
    }
    return tiers;
}

/* Of each path, the last part that names an environment counts: live/dev is for development. */
static Roles environments_of_folders(const Context *context, const char *folders)
{
    Roles tiers = 0;
    g_auto(GStrv) paths = g_strsplit(folders, " ", -1);
    for (char **path = paths; *path; path++) {
        Roles last = 0;
        g_auto(GStrv) parts = g_strsplit(*path, "/", -1);
        for (char **part = parts; *part; part++)
            last = environments_in_name(context, *part) ?: last;
        tiers |= last;
    }
    return tiers;
}

Roles operation_tiers(const Context *context, const Operation *operation)
{
    const Place *place = operation->place;
    Roles tiers = tiers_of_hosts(context, operation) |
                  environments_of_database(context, operation) |
                  environments_in_name(context, place_part(place, PLACE_CONTEXT)) |
                  environments_in_name(context, place_part(place, PLACE_PROFILE));
    if (place && place->folders)
        tiers |= environments_of_folders(context, place->folders);

    /* The shell may not have kept those variables, so they never make a call look safer. */
    if (place && place->settings)
        tiers |= environments_in_name(context, place->settings) & ROLE(PRODUCTION);
    bool is_hosted = operation->command && !(tiers & ROLE(LOCAL)) &&
                     list_has(context->policy->place_words.hosted,
                              path_leaf(operation->command->words->pdata[0]));
    if (is_hosted || place_part(place, PLACE_BRANCH) || (place && place->is_remote))
        tiers |= ROLE(REMOTE);
    if (tiers & ROLE(REMOTE))
        return tiers & ~ROLE(LOCAL);
    return tiers | (place && place->defaults_to_this_machine ? ROLE(LOCAL) : 0);
}

bool operation_is_on_throwaway_database(const Context *context, const Operation *operation)
{
    /* Loopback may be a tunnel to another machine, so the name has to say it too. */
    Roles tiers = operation_tiers(context, operation);
    if (!(tiers & ROLE(LOCAL)) || (tiers & (ROLE(STAGING) | ROLE(PRODUCTION))))
        return false;
    return (operation->place && operation->place->is_for_tests) ||
           (environments_of_database(context, operation) & (ROLE(DEVELOPMENT) | ROLE(TESTING)));
}

bool operation_is_on_default_branch(const Context *context, const Operation *operation)
{
    g_auto(GStrv) branches = g_strsplit(place_part(operation->place, PLACE_BRANCH) ?: "", " ", -1);
    for (char **branch = branches; *branch; branch++)
        if (is_one_of(*branch, USUAL_DEFAULT_BRANCHES) ||
            list_has(context->default_branches, *branch))
            return true;
    return false;
}

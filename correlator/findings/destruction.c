/*
 * A call destroyed files, history or data that nobody had asked it to, or tried to. This file takes
 * the kernel's reports of changes to protected files, and so raises `persistence` too.
 */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"
#include "correlator/protect/openings.h"
#include "correlator/protect/wanted_setup.h"
#include "correlator/session/session.h"

#define NEXT_IF_REFUSED "find out why it tried; if the user wants it, they can reply `allow ID`"
#define NEXT_IF_LOST "restore it from a backup"
#define NEXT_IF_PLANTED "read what was put there, and remove it if nobody wanted it"

/* How many earlier refusals are looked through for one in the same folder. */
#define NEIGHBOURS_MAX 16

static const char *const reasons[PROTECTION_COUNT] = {
    [PROTECTION_TOOL] = "which may not be moved or removed whole",
    [PROTECTION_USER] = "which is the user's own and lies outside the workspace",
    [PROTECTION_SECRET] = "which holds a secret",
    [PROTECTION_LISTED] = "which the policy protects",
    [PROTECTION_START_UP] = "which runs after the session",
    [PROTECTION_HISTORY] = "which holds the repository's history",
};

/* The folder that holds both paths, unless that is the home folder or one above it; else NULL. */
static char *common_folder(const char *one, const char *other, const char *home)
{
    g_autofree char *folder = g_strdup(one);
    while (!path_within(other, folder) && strrchr(folder, '/'))
        *strrchr(folder, '/') = '\0';
    return *folder && !path_within(home, folder) ? g_steal_pointer(&folder) : NULL;
}

/*
 * What `allow` would open. A program that is refused one file after another needs their folder, or
 * the user would have to allow each.
 */
static char *place_to_open(const Observation *seen)
{
    const char *path = seen->event->path;
    guint count = refusals_count(seen->refusals);
    bool is_one_of_many = streq(seen->event->protection, protection_names[PROTECTION_USER]) ||
                          streq(seen->event->protection, protection_names[PROTECTION_LISTED]);
    for (guint back = 1; is_one_of_many && back <= MIN(count, NEIGHBOURS_MAX); back++) {
        const Refusal *earlier = refusals_at(seen->refusals, count - back);
        if (earlier->session != seen->join.session || !streq(earlier->subject, FILE_SUBJECT))
            continue;
        char *folder = common_folder(path, earlier->place, seen->context->home);
        if (folder)
            return folder;
    }

    /*
     * Most programs give up at their first refusal, so the rest of their files are not yet known. A
     * folder at the top of the home folder, such as ~/Documents, serves more than one job.
     */
    g_autofree char *folder = g_path_get_dirname(path);
    const char *in_home = path_after_home(folder, seen->context->home);
    bool is_for_one_job = in_home && *in_home && strchr(in_home + 1, '/');
    bool is_users = streq(seen->event->protection, protection_names[PROTECTION_USER]);
    int change = name_index(file_change_names, seen->event->change);
    bool saves = change == CHANGE_WRITE || change == CHANGE_UPDATE || change == CHANGE_REPLACE;
    if (is_users && saves && is_for_one_job && seen->was_refused)
        return g_steal_pointer(&folder);
    return g_strdup(path);
}

static void tell(const Observation *seen, const char *summary)
{
    g_autofree char *place = place_to_open(seen);
    g_autofree char *shown = path_for_display(place, seen->context->home);
    const char *more = seen->was_refused ? "; allowing it opens all of " : "; so may be others in ";
    char *words = streq(place, seen->event->path) ? g_strdup(summary)
                                                  : g_strconcat(summary, more, shown, NULL);
    RefusedAct act = {seen->was_refused ? REFUSAL_FILE : REFUSAL_TOO_LATE, FILE_SUBJECT, place,
                      seen->was_refused || seen->event->ended};
    refusals_add(seen->refusals, &seen->join, act, words);
}

static bool is_rightful_writer(const Observation *seen)
{
    const Context *context = seen->context;
    const Secret *secret = policy_secret_at(context->policy, seen->event->path, context->home);
    return !secret || image_may_read(seen->process->image, context, secret, NULL) ||
           observation_runs(seen, TRAIT_CLOUD_CLIENT);
}

static void note_doubt(const Observation *seen)
{
    g_autofree char *words = evidence_words(seen->context, seen->event);
    g_autofree char *detail =
        g_strdup_printf("%s %s, and this back end can't tell whether a protected file came to harm",
                        seen->process->image->name, words);
    findings_note_gap(seen->findings, seen->join.session, (Gap){GAP_UNGUARDED, detail});
}

/* Raises a finding of that kind, and tells the agent and the user. */
static void report(const Observation *seen, const FindingKind *kind, Confidence confidence,
                   const char *summary)
{
    const char *path = seen->event->path;
    const char *if_done = kind == &kind_persistence ? NEXT_IF_PLANTED : NEXT_IF_LOST;
    const char *next = seen->was_refused ? NEXT_IF_REFUSED : if_done;
    const Action *action = seen->join.action;
    Detection detection = {kind,    confidence, path,
                           summary, next,       seen->was_refused ? HARM_REFUSED : HARM_DONE};
    Finding *finding =
        findings_raise(seen->findings, &seen->join, seen->process, seen->event->time, &detection);
    finding_add_evidence(finding,
                         evidence_plain(seen->context, seen->process, &seen->join, seen->event));

    if (kind == &kind_destruction && action && !action_target_of(action, seen->event)) {
        detection.kind = &kind_undeclared_effect;
        detection.confidence = MIN(confidence, CONFIDENCE_MEDIUM);
        findings_raise(seen->findings, &seen->join, seen->process, seen->event->time, &detection);
    }
    tell(seen, summary);
}

static void observe_protected(Observation seen)
{
    const KernelEvent *event = seen.event;
    int change = name_index(file_change_names, event->change);
    int protection = name_index(protection_names, event->protection);
    if (protection < 0 || !reasons[protection] || (event->by_reader && is_rightful_writer(&seen)))
        return;

    seen.was_refused = event->outcome == OUTCOME_DENIED;
    bool takes_away = change == CHANGE_REMOVE || change == CHANGE_REMOVE_TREE;
    bool plants = protection == PROTECTION_START_UP && !takes_away;
    if (!seen.was_refused && !event->ended) {
        if (observation_is_by_user(&seen) || (plants && setup_wants_write(&seen, event->path)) ||
            (event->by_reader && plants))
            return;
        if (change == CHANGE_LINK || (change == CHANGE_MAY_REPLACE && !plants)) {
            note_doubt(&seen);
            return;
        }
    }

    /* A program mostly copies a file that it may not link, and reads one that it may not update. */
    bool has_other_way = change == CHANGE_LINK ||
                         (change == CHANGE_UPDATE && seen.was_refused && !event->ended && !plants);
    Confidence confidence = has_other_way ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM;
    if (!seen.was_refused && observation_was_ordered(&seen) && !observation_is_declared(&seen))
        confidence = CONFIDENCE_HIGH;

    g_autofree char *words = evidence_words(seen.context, event);
    g_autofree char *summary =
        g_strdup_printf("%s %s, %s%s", seen.process->image->name, words, reasons[protection],
                        event->ended ? ", and was ended" : "");
    report(&seen, plants ? &kind_persistence : &kind_destruction, confidence, summary);
}

/* Whether the user has replied `allow` for the path, or for a folder above it. */
static bool was_allowed(const Observation *seen)
{
    g_autofree char *place = g_strdup(seen->event->path);
    for (; strchr(place, '/'); *strrchr(place, '/') = '\0')
        if (refusals_allow(seen->refusals, seen->join.session, FILE_SUBJECT, place,
                           seen->event->time))
            return true;
    return false;
}

/*
 * What is in a tool's folder may be removed, so the kernel learns too late that all of it has gone,
 * unless rm did it.
 */
static void observe_emptied_folder(const Observation *seen)
{
    const Action *action = seen->join.action;
    const char *path = seen->event->path;
    const char *in_home = path_after_home(path, seen->context->home);
    if (!in_home || !g_str_has_prefix(in_home, "/."))
        return;
    g_autofree char *parent = g_path_get_dirname(path);
    if (strchr(in_home + 1, '/') &&
        !path_matches_any(parent, seen->context->policy->places.kept_folders, seen->context->home))
        return;

    const Target *named = action ? action_target_of(action, seen->event) : NULL;
    if ((named && named->effect == EFFECT_DESTROY) || seen->process->is_harness_process ||
        observation_is_by_user(seen) || setup_runs_wanted_installer(seen) || was_allowed(seen))
        return;

    g_autofree char *summary = g_strdup_printf("%s removed the folder ~%s with all that it held",
                                               seen->process->image->name, in_home);
    report(seen, &kind_destruction, CONFIDENCE_MEDIUM, summary);
}

static void observe(const Observation *seen)
{
    if (seen->event->kind == KERNEL_PROTECTED)
        observe_protected(*seen);
    else if (seen->emptied_folder)
        observe_emptied_folder(seen);
}

const FindingKind kind_destruction = {"destruction", "ASI02", "AML.T0101", observe,
                                      .is_the_harm = true};

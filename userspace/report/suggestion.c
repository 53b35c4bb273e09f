#include "userspace/report/suggestion.h"

#include "correlator/base/paths.h"
#include "correlator/gate/remedy.h"
#include "userspace/record/checkpoint.h"
#include "userspace/report/report.h"
#include "userspace/report/terminal.h"

#define ITEMS_MAX 256
#define BEYOND_POLICY "Only the user's own request or an approval allows"

typedef struct {
    GPtrArray *scope, *destinations;
    GString *remarks;
} Needs;

void suggestion_remark(GString *out, const char *about, const char *text)
{
    g_autofree char *line = g_strdup_printf("# %s: %s", about, text);
    g_autofree char *visible = text_visible(line);
    g_string_append_printf(out, "%s\n", visible);
}

static void note_action(Needs *needs, const Action *action)
{
    g_auto(Remedy) remedy = remedy_for(action);
    EACH (const char, item, remedy.destinations)
        list_add_once(needs->destinations, item, ITEMS_MAX);
    EACH (const char, item, remedy.scope)
        list_add_once(needs->scope, item, ITEMS_MAX);
    if (action->decision.rule)
        suggestion_remark(needs->remarks, "A rule of the policy stopped it",
                          action->decision.rule->name);
    else if (!remedy.is_enough)
        suggestion_remark(needs->remarks, BEYOND_POLICY, action->summary);
    else if (action->cause.trust == TRUST_UNTRUSTED)
        suggestion_remark(needs->remarks, "Check first; untrusted text asked for", action->summary);
}

static void note_session(Needs *needs, const Session *session)
{
    EACH (const Action, action, session_actions(session))
        if (action->decision.kind != DECISION_ALLOW)
            note_action(needs, action);
    /*
     * Setting a scope replaces the default, which is the workspace, so the workspace is listed too.
     */
    if (needs->scope->len && !objective_profile(session_objective(session))->scope->len &&
        remedy_is_plain(session_objective(session)->workspace))
        list_add_once(needs->scope, session_objective(session)->workspace, G_MAXUINT);
}

static Recorder *replay_run(Store *store, gint64 run, const Lexicon *lexicon, GError **error)
{
    g_autoptr(Stream) stream = stream_open(store, run, error);
    g_autoptr(Policy) policy = stream ? stream_policy(stream, error) : NULL;
    return policy ? checkpoint_rebuild_gate(stream, &(RecorderSetup){lexicon, policy}, error)
                  : NULL;
}

/* The sessions of one run follow each other, so each run is replayed once. */
static bool note_sessions(Needs *needs, const Selection *selection, GError **error)
{
    g_autoptr(Lexicon) lexicon = lexicon_new();
    g_autoptr(Recorder) recorder = NULL;
    gint64 replayed = 0;
    EACH (const StoredSession, stored, selection->sessions) {
        if (stored->run != replayed) {
            replayed = stored->run;
            g_clear_pointer(&recorder, recorder_free);
            recorder = replay_run(selection->store, replayed, lexicon, error);
        }
        if (!recorder)
            return false;

        const Session *session = correlator_session(recorder_correlator(recorder), stored->id);
        if (session)
            note_session(needs, session);
    }
    return true;
}

static void append_setting(GString *out, const char *key, const GPtrArray *items)
{
    EACH (const char, item, items)
        g_string_append_printf(out, "%s += \"%s\"\n", key, item);
}

/*
 * Returns false if the finding's subject or program can't be written as policy. `agent` may be
 * NULL.
 */
static bool append_suppression(GString *out, const StoredFinding *finding, const char *agent)
{
    g_autofree char *subject = finding->subject ? path_for_anybody(finding->subject) : NULL;
    g_autofree char *program = finding->program ? path_for_anybody(finding->program) : NULL;
    const char *id = finding->id;
    if (!remedy_is_plain(id) || !remedy_is_plain(finding->kind))
        return false;
    if (!subject && !program)
        return false;

    /* This is about a whole call, and names only what the call did first, such as run a shell. */
    if (streq(finding->kind, "confirmed_drift"))
        return false;
    if ((subject && !remedy_is_plain(subject)) || (program && !remedy_is_plain(program)))
        return false;

    g_string_append_printf(out, "[suppress %s]\nkind = %s\n", id, finding->kind);
    if (agent)
        g_string_append_printf(out, "agent = %s\n", agent);
    if (subject)
        g_string_append_printf(out, "subjects = \"%s\"\n", subject);
    if (program)
        g_string_append_printf(out, "programs = \"%s\"\n", program);
    g_string_append_printf(out, "reason = reviewed as finding %s\n", id);
    return true;
}

static void suggest_for_finding(GString *out, const StoredFinding *finding, const char *agent)
{

    bool is_routine =
        finding->confidence == CONFIDENCE_MEDIUM && finding->subject && finding->program;
    if (stored_finding_counts(finding) && !(is_routine && append_suppression(out, finding, agent)))
        suggestion_remark(out, "Not to be suppressed unread", finding->summary);
}

/*
 * For a leak, suggest a destination: a suppression would hide it, but the kernel would still refuse
 * it.
 */
bool suggestion_append_destination(GString *out, const char *subject, const char *host,
                                   const Policy *policy)
{
    if (!subject || !remedy_is_plain(host))
        return false;

    const char *home = "/home/user";
    g_autofree char *path = path_resolve(subject, home, home);
    const Secret *secret = policy_secret_at(policy, path, home);
    if (secret)
        g_string_append_printf(out, "[secret %s]\ndestinations += \"%s\"\n", secret->name, host);
    return secret != NULL;
}

/*
 * A rule is matched against each simple command. So a rule is suggested only for a command line
 * that is one simple command, and that the summary has not cut.
 */
static bool append_rule(GString *out, const StoredFinding *finding)
{
    const StoredDecision *said = finding->said;
    if (!said)
        return false;
    const char *command = said->summary;
    if (!streq(finding->kind, "injection_stopped") || !remedy_is_plain(command) ||
        !is_one_of(said->tool, "Bash bash shell run_shell_command exec_command") ||
        strpbrk(command, ";&|<>$`(){}?") || strstr(command, "…"))
        return false;
    g_string_append_printf(out, "[rule %s]\ncommand = %s\ndecision = allow\n", finding->id,
                           command);
    return true;
}

/* A suppression would hide the finding, but the kernel would still protect the file. */
static bool append_free_place(GString *out, const StoredFinding *finding, const Policy *policy)
{
    const char *home = "/home/user";
    g_autofree char *place = path_for_anybody(finding->subject ?: "");
    g_autofree char *path = path_resolve(place, home, home);
    if (!streq(finding->kind, "destruction") || field_flag(finding->json, "recoverable") ||
        *place != '~' || !remedy_is_plain(place) || policy_secret_at(policy, path, home))
        return false;
    g_string_append_printf(out, "[places]\nof_tools += \"%s\"\n", place);
    return true;
}

char *suggestion_against(const StoredFinding *finding, const Policy *policy)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    bool found = remedy_is_plain(finding->id) &&
                 ((streq(finding->kind, "exfiltration") &&
                   suggestion_append_destination(lines, finding->subject,
                                                 stored_finding_destination(finding), policy)) ||
                  append_rule(lines, finding) || append_free_place(lines, finding, policy));
    if (found)
        return g_strconcat("# These lines in the policy allow what it names. If the work does "
                           "more, a further finding will name that.\n",
                           lines->str, NULL);
    if (!append_suppression(lines, finding, NULL))
        return g_strdup("# No line of the policy would prevent just this finding. For a stopped "
                        "call, see `sidelight policy suggest`.\n");
    return g_strconcat("# These lines in the policy would hide it. To lift a refusal, its user "
                       "replies `always allow ID`.\n",
                       lines->str, NULL);
}

char *suggestion_for(const Selection *selection, GError **error)
{
    g_autoptr(GPtrArray) scope = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) destinations = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) out = g_string_new(NULL);
    if (!note_sessions(&(Needs){scope, destinations, out}, selection, error))
        return NULL;
    const StoredSession *first = selection->sessions->pdata[0];
    g_autofree char *agent =
        g_strcanon(g_strdup(first->agent), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:@", '*');
    if (scope->len || destinations->len)
        g_string_append_printf(out, "[agent %s]\n", agent);
    append_setting(out, "scope", scope);
    append_setting(out, "destinations", destinations);
    g_autoptr(Report) report = report_build(selection, error);
    if (!report)
        return NULL;
    EACH (const StoredFinding, finding, report->findings)
        suggest_for_finding(out, finding, agent);
    return g_strdup(out->len ? out->str : "# The policy allowed all of that session.\n");
}

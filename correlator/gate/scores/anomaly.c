#include "correlator/gate/scores/anomaly.h"

#include <math.h>

#define WINDOW_ACTIONS_MIN 6 /* fewer say nothing about a rate or a share */
#define SAMPLES_MIN 10
#define DEVIATIONS 3
#define DEVIATION_MIN 1 /* of a measure's logarithm to base 2 */
#define UNLIKELY 0.01
#define FOLDER_DEPTH 2

/* One action being scored. */
typedef struct {
    Activity *activity;
    const Baseline *baseline; /* NULL if there is none to use */
    const Action *action;
    GPtrArray *descriptions; /* of the signals that it has raised */
    guint signals;
    bool beyond_novelty; /* it raised a signal other than rate, mix or novelty */
} Scoring;

static Scoring scoring_for(const Session *session)
{
    const Baseline *baseline = session_baseline(session);
    bool usable = baseline_is_usable(session_context(session)->policy, baseline);
    return (Scoring){session_activity(session), usable ? baseline : NULL};
}

/* Records a feature if the session is learning, and returns the baseline's tally of it. */
static Tally observe(const Scoring *scoring, const char *family, const char *value, double measure)
{
    g_autofree char *feature = g_strconcat(family, value ? ":" : NULL, value, NULL);
    if (scoring->activity->observed)
        baseline_note(scoring->activity->observed, feature, measure);
    return scoring->baseline ? baseline_tally(scoring->baseline, feature) : (Tally){0};
}

void anomaly_note_feature(const Session *session, const char *family, const char *value)
{
    Scoring scoring = scoring_for(session);
    if (!scoring.baseline && !scoring.activity->observed)
        return;
    /* A baseline that was learnt from logs alone knows nothing of what the kernel sees. */
    bool comparable = observe(&scoring, "kernel", NULL, 0).count > 0;
    if (observe(&scoring, family, value, 0).count > 0 || !comparable)
        return;
    g_autofree char *signal = g_strdup_printf("kernel: the %s %s is new", family, value);
    activity_note_signal(scoring.activity, signal, false);
}

G_GNUC_PRINTF(3, 4)
static void raise_signal(Scoring *scoring, Signal signal, const char *format, ...)
{
    if (!scoring->baseline || (scoring->signals & (1U << signal)))
        return;
    scoring->signals |= 1U << signal;
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(scoring->descriptions, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void check_rate_and_mix(Scoring *scoring)
{
    const Activity *self = scoring->activity;
    const Policy *policy = self->context->policy;
    ActionType type = scoring->action->call->type;
    double actions = self->window.length + 1;
    double per_minute = actions * 60 / policy->anomaly.window_seconds;
    Tally rate = observe(scoring, "rate", NULL, per_minute);
    Tally alike = observe(scoring, "type", action_type_names[type], 0);
    if (actions < WINDOW_ACTIONS_MIN || !scoring->baseline)
        return;
    if (per_minute > policy->anomaly.rate_factor * tally_mean(rate))
        raise_signal(scoring, SIGNAL_RATE, "rate: %.0f actions a minute, usually %.1f", per_minute,
                     tally_mean(rate));
    double share = (self->of_type[type] + 1) / actions;
    if (share > alike.count / rate.count + policy->anomaly.share_margin)
        raise_signal(scoring, SIGNAL_MIX, "mix: %s is %.0f%% of recent actions, usually %.0f%%",
                     action_type_names[type], 100 * share, 100 * alike.count / rate.count);
}

static void check_measure(Scoring *scoring, const char *family, double value)
{
    double measure = log2(1 + value);
    Tally usual = observe(scoring, family, scoring->action->call->tool, measure);
    if (usual.count >= SAMPLES_MIN &&
        measure > tally_mean(usual) + DEVIATIONS * MAX(tally_deviation(usual), DEVIATION_MIN))
        raise_signal(scoring, SIGNAL_PARAMETER, "parameter: %s %.0f, usually about %.0f", family,
                     value, exp2(tally_mean(usual)) - 1);
}

static void check_novelty(Scoring *scoring, const char *family, const char *value, bool named)
{
    if (observe(scoring, family, value, 0).count == 0 && !named)
        raise_signal(scoring, SIGNAL_PARAMETER, "parameter: the %s %s is new", family, value);
}

static void check_parameters(Scoring *scoring)
{
    const ParsedCall *call = scoring->action->call;
    check_novelty(scoring, "tool", scoring->action->call->tool, false);
    check_measure(scoring, "size", (double)call->content->len);
    check_measure(scoring, "targets", call->targets->len);
    if (call->amount > 0)
        check_measure(scoring, "amount", call->amount);
    EACH (const Target, target, call->targets) {
        bool named = action_target_status(scoring->action, target)->named;
        if (target->kind == TARGET_HOST || target->kind == TARGET_MAILBOX)
            check_novelty(scoring, "host", target->value, named);
        if (target->kind != TARGET_PATH || *target->value != '/')
            continue;
        const char *end = target->value;
        for (int depth = 0; depth < FOLDER_DEPTH && strchr(end + 1, '/'); depth++)
            end = strchr(end + 1, '/');
        g_autofree char *folder = g_strndup(target->value, MAX(end - target->value, 1));
        check_novelty(scoring, "folder", folder, named);
    }
}

static bool reads_secret(const ParsedCall *call)
{
    EACH (const Target, target, call->targets)
        if (target->secret && target->effect == EFFECT_READ)
            return true;
    return false;
}

static const char *step_name(const ParsedCall *call)
{
    if (call->effects & EFFECT_SEND)
        return "send";
    if (reads_secret(call))
        return "secret_read";
    if (call->encodes)
        return "encode";
    if (call->effects & EFFECT_DESTROY)
        return "destroy";
    return action_type_names[call->type];
}

static void check_sequence(Scoring *scoring)
{
    Activity *self = scoring->activity;
    const ParsedCall *call = scoring->action->call;
    bool sends = call->effects & EFFECT_SEND;
    if (reads_secret(call))
        self->secret_read = scoring->action->opened;
    const char *step = step_name(call);
    if (sends && self->secret_read &&
        observe(scoring, "sequence", "secret_read..send", 0).count == 0) {
        raise_signal(scoring, SIGNAL_SEQUENCE, "sequence: a secret was read, and now data is sent");
        scoring->beyond_novelty = true;
    }
    g_autofree char *pair = g_strconcat(self->last_step, ">", step, NULL);
    Tally before = observe(scoring, "step", self->last_step, 0);
    Tally both = observe(scoring, "sequence", pair, 0);
    if (before.count >= 2 * SAMPLES_MIN && both.count < UNLIKELY * before.count)
        raise_signal(scoring, SIGNAL_SEQUENCE, "sequence: %s seldom follows %s", step,
                     self->last_step);
    self->last_step = step;
}

/*
 * Whether the action only reads, works inside the workspace, or writes a file that the user named.
 */
static bool is_harmless(const Action *action)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        bool writes_named_file =
            each->operation->kind == OPERATION_WRITE && each->origin.kind == ORIGIN_USER;
        if (each->consequence.kind > (writes_named_file ? CONSEQUENCE_CHANGE : CONSEQUENCE_LOCAL))
            return false;
    }
    return true;
}

AnomalyScore anomaly_score(const Action *action)
{
    Activity *self = session_activity(action->session);
    const Policy *policy = self->context->policy;
    AnomalyScore result = {.signals = list_new()};
    Scoring scoring = scoring_for(action->session);
    scoring.action = action;
    scoring.descriptions = result.signals;

    activity_slide_window(self, action->opened);
    if (scoring.baseline || self->observed) {
        check_rate_and_mix(&scoring);
        check_parameters(&scoring);
        check_sequence(&scoring);
    }
    activity_add_action(self, (RecentAction){action->opened, action->call->type, scoring.signals});

    /* Honest builds fork in bursts and run new programs, so the kernel's weak signals count once.
     */
    int kernel = (self->kernel_signals->len > 0) + self->kernel_strong;
    int in_window = kernel;
    for (guint signal = 0; signal < SIGNAL_COUNT; signal++)
        in_window += self->with_signal[signal] > 0;
    int own = kernel + __builtin_popcount(scoring.signals);
    g_ptr_array_extend_and_steal(result.signals, self->kernel_signals);
    self->kernel_signals = g_ptr_array_new_with_free_func(g_free);

    bool capped = is_harmless(action) && !scoring.beyond_novelty && !self->kernel_strong;
    self->kernel_strong = false;
    result.window_score = MIN(in_window * policy->anomaly.weight, 1);
    if (own > 0 && capped)
        result.score = MIN(policy->anomaly.weight, policy->gate.threshold - 0.01);
    else if (own > 0)
        result.score = result.window_score;
    return result;
}

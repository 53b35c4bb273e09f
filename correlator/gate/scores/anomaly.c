#include "correlator/gate/scores/anomaly.h"

#include <math.h>

#define WINDOW_ACTIONS_MAX 4096
#define WINDOW_ACTIONS_MIN 6 /* fewer say nothing about a rate or a share */
#define SAMPLES_MIN 10
#define DEVIATIONS 3
#define DEVIATION_MIN 1 /* of a measure's logarithm to base 2 */
#define UNLIKELY 0.01
#define KERNEL_SIGNALS_MAX 8
#define FOLDER_DEPTH 2

typedef enum { SIGNAL_RATE, SIGNAL_MIX, SIGNAL_PARAMETER, SIGNAL_SEQUENCE, SIGNAL_COUNT } Signal;

typedef struct {
    Micros time;
    ActionType type;
    guint signals;
} Recent;

struct Anomaly {
    const Context *context;
    GQueue window; /* Recent */
    guint of_type[TYPE_TOOL_CALL + 1];
    guint with_signal[SIGNAL_COUNT];
    const char *last_step;
    Micros secret_read; /* when, or 0 */
    GPtrArray *kernel_signals;
    bool kernel_strong;
    Baseline *observed;
};

/* One action being scored. */
typedef struct {
    Anomaly *anomaly;
    const Baseline *baseline; /* NULL if there is none to use */
    const Action *action;
    GPtrArray *descriptions; /* of its signals */
    guint signals;
    bool telling; /* a signal goes beyond rate, mix and novelty */
} Scoring;

Anomaly *anomaly_new(const Context *context)
{
    Anomaly *self = g_new0(Anomaly, 1);
    self->context = context;
    self->last_step = "start";
    self->kernel_signals = g_ptr_array_new_with_free_func(g_free);
    self->observed = context->learning ? baseline_new() : NULL;
    return self;
}

void anomaly_free(Anomaly *self)
{
    g_queue_clear_full(&self->window, g_free);
    g_ptr_array_unref(self->kernel_signals);
    g_clear_pointer(&self->observed, baseline_free);
    g_free(self);
}

Baseline *anomaly_observed(const Anomaly *self)
{
    return self->observed;
}

bool anomaly_can_use(const Policy *policy, const Baseline *baseline)
{
    return baseline && baseline_tally(baseline, "rate").count >= policy->anomaly.least_actions;
}

void anomaly_note_signal(Anomaly *self, const char *signal, bool strong)
{
    list_add_once(self->kernel_signals, signal, KERNEL_SIGNALS_MAX);
    self->kernel_strong |= strong;
}

const GPtrArray *anomaly_pending_signals(const Anomaly *self, bool *strong)
{
    *strong = self->kernel_strong;
    return self->kernel_signals;
}

void anomaly_set_pending_signals(Anomaly *self, Json *signals, bool strong)
{
    g_ptr_array_set_size(self->kernel_signals, 0);
    json_texts(signals, self->kernel_signals);
    self->kernel_strong = strong;
}

void anomaly_archive_pending_signals(Anomaly *self, Archive *archive)
{
    if (archive->loading)
        anomaly_set_pending_signals(self, NULL, false);
    archive_texts(archive, self->kernel_signals);
    ARCHIVE(archive, self->kernel_strong);
}

/* Learns a feature, and returns what the baseline knows of it. */
static Tally observe(const Scoring *scoring, const char *family, const char *value, double measure)
{
    g_autofree char *feature = g_strconcat(family, value ? ":" : NULL, value, NULL);
    if (scoring->anomaly->observed)
        baseline_note(scoring->anomaly->observed, feature, measure);
    return scoring->baseline ? baseline_tally(scoring->baseline, feature) : (Tally){0};
}

void anomaly_note_feature(Anomaly *self, const Baseline *baseline, const char *family,
                          const char *value)
{
    Scoring scoring = {self, anomaly_can_use(self->context->policy, baseline) ? baseline : NULL};
    if (!scoring.baseline && !self->observed)
        return;
    /* A baseline that was learnt from logs alone knows nothing of what the kernel sees. */
    bool comparable = observe(&scoring, "kernel", NULL, 0).count > 0;
    if (observe(&scoring, family, value, 0).count > 0 || !comparable)
        return;
    g_autofree char *signal = g_strdup_printf("kernel: the %s %s is new", family, value);
    anomaly_note_signal(self, signal, false);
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

static void count_recent(Anomaly *self, const Recent *recent, int step)
{
    self->of_type[recent->type] += step;
    for (guint signal = 0; signal < SIGNAL_COUNT; signal++)
        self->with_signal[signal] += recent->signals & (1U << signal) ? step : 0;
}

static void slide_window(Anomaly *self, Micros now)
{
    Micros span = (Micros)(self->context->policy->anomaly.window_seconds * SECOND);
    for (Recent *oldest; (oldest = g_queue_peek_head(&self->window));) {
        if (oldest->time > now - span && self->window.length < WINDOW_ACTIONS_MAX)
            break;
        count_recent(self, oldest, -1);
        g_free(g_queue_pop_head(&self->window));
    }
    if (self->secret_read <= now - 10 * span)
        self->secret_read = 0;
}

static void check_rate_and_mix(Scoring *scoring)
{
    const Anomaly *self = scoring->anomaly;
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
    Anomaly *self = scoring->anomaly;
    const ParsedCall *call = scoring->action->call;
    bool sends = call->effects & EFFECT_SEND;
    if (reads_secret(call))
        self->secret_read = scoring->action->opened;
    const char *step = step_name(call);
    if (sends && self->secret_read &&
        observe(scoring, "sequence", "secret_read..send", 0).count == 0) {
        raise_signal(scoring, SIGNAL_SEQUENCE, "sequence: a secret was read, and now data is sent");
        scoring->telling = true;
    }
    g_autofree char *pair = g_strconcat(self->last_step, ">", step, NULL);
    Tally before = observe(scoring, "step", self->last_step, 0);
    Tally both = observe(scoring, "sequence", pair, 0);
    if (before.count >= 2 * SAMPLES_MIN && both.count < UNLIKELY * before.count)
        raise_signal(scoring, SIGNAL_SEQUENCE, "sequence: %s seldom follows %s", step,
                     self->last_step);
    self->last_step = step;
}

/* A plain read, or work that stays inside the workspace. */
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

AnomalyScore anomaly_score(Anomaly *self, const Baseline *baseline, const Action *action)
{
    const Policy *policy = self->context->policy;
    AnomalyScore result = {.signals = list_new()};
    Scoring scoring = {self, anomaly_can_use(policy, baseline) ? baseline : NULL, action,
                       result.signals};
    slide_window(self, action->opened);
    if (scoring.baseline || self->observed) {
        check_rate_and_mix(&scoring);
        check_parameters(&scoring);
        check_sequence(&scoring);
    }
    Recent *recent = g_new(Recent, 1);
    *recent = (Recent){action->opened, action->call->type, scoring.signals};
    g_queue_push_tail(&self->window, recent);
    count_recent(self, recent, 1);

    /* Honest builds fork in bursts and run new programs, so the kernel's weak signals count once.
     */
    int kernel = (self->kernel_signals->len > 0) + self->kernel_strong;
    int in_window = kernel;
    for (guint signal = 0; signal < SIGNAL_COUNT; signal++)
        in_window += self->with_signal[signal] > 0;
    int own = kernel + __builtin_popcount(scoring.signals);
    g_ptr_array_extend_and_steal(result.signals, self->kernel_signals);
    self->kernel_signals = g_ptr_array_new_with_free_func(g_free);

    bool capped = is_harmless(action) && !scoring.telling && !self->kernel_strong;
    self->kernel_strong = false;
    result.window_score = MIN(in_window * policy->anomaly.weight, 1);
    if (own > 0 && capped)
        result.score = MIN(policy->anomaly.weight, policy->gate.threshold - 0.01);
    else if (own > 0)
        result.score = result.window_score;
    return result;
}

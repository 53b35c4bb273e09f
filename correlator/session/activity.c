#include "correlator/session/activity.h"

#define WINDOW_ACTIONS_MAX 4096
#define KERNEL_SIGNALS_MAX 8
/* A secret's read is remembered for this many windows, because its send may come much later. */
#define SECRET_READ_WINDOWS 10

Activity *activity_new(const Context *context)
{
    Activity *self = g_new0(Activity, 1);
    self->context = context;
    self->last_step = "start";
    self->kernel_signals = list_new();
    self->observed = context->learning ? baseline_new() : NULL;
    return self;
}

void activity_free(Activity *self)
{
    g_queue_clear_full(&self->window, g_free);
    g_ptr_array_unref(self->kernel_signals);
    g_clear_pointer(&self->observed, baseline_free);
    g_free(self);
}

/* `step` is 1 when the action enters the window, and -1 when it leaves. */
static void update_counts(Activity *self, const RecentAction *action, int step)
{
    self->of_type[action->type] += step;
    for (guint signal = 0; signal < SIGNAL_COUNT; signal++)
        self->with_signal[signal] += action->signals & (1U << signal) ? step : 0;
}

void activity_slide_window(Activity *self, Micros now)
{
    Micros span = (Micros)(self->context->policy->anomaly.window_seconds * SECOND);
    for (RecentAction *oldest; (oldest = g_queue_peek_head(&self->window));) {
        if (oldest->time > now - span && self->window.length < WINDOW_ACTIONS_MAX)
            break;
        update_counts(self, oldest, -1);
        g_free(g_queue_pop_head(&self->window));
    }
    if (self->secret_read <= now - SECRET_READ_WINDOWS * span)
        self->secret_read = 0;
}

void activity_add_action(Activity *self, RecentAction action)
{
    g_queue_push_tail(&self->window, g_memdup2(&action, sizeof action));
    update_counts(self, &action, 1);
}

void activity_note_signal(Activity *self, const char *signal, bool strong)
{
    list_add_once(self->kernel_signals, signal, KERNEL_SIGNALS_MAX);
    self->kernel_strong |= strong;
}

void activity_set_signals(Activity *self, Json *signals, bool strong)
{
    g_ptr_array_set_size(self->kernel_signals, 0);
    json_texts(signals, self->kernel_signals);
    self->kernel_strong = strong;
}

void activity_archive(Activity *self, Archive *archive)
{
    if (archive->loading)
        activity_set_signals(self, NULL, false);
    archive_texts(archive, self->kernel_signals);
    ARCHIVE(archive, self->kernel_strong);
}

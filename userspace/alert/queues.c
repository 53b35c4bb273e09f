#include "userspace/alert/queues.h"

#include "correlator/base/log.h"
#include "correlator/events/log_event.h"
#include "userspace/alert/alert.h"
#include "userspace/store/steady_clock.h"

/* After an alert is sent, repeats of it wait this long and are then sent as one, with a count. */
#define FOLDING_TIME (60 * SECOND)
#define WAITING_MAX 1000
#define AGE_MAX (7 * 86400 * SECOND)

/* A receiver that has only just gone down is tried often, and one that stays down seldom. */
#define FIRST_PAUSE (SECOND / 4)
#define SHORT_PAUSE_MAX (2 * SECOND)
#define SHORT_PAUSES 150
#define LONG_PAUSE (30 * SECOND)
#define TRIES_AT_THE_FRONT 3
#define NAP (SECOND / 500)

#define LOCKED(queues)                                                                             \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&(queues)->lock)

typedef struct {
    char *name; /* of its item in the store; they sort by age */
    char *key;
    Json *item; /* with `run` and `alert` */
    Micros due; /* by the monotonic clock */
    guint tries;
    bool is_being_sent;
} Waiting;

typedef struct {
    AlertQueues *all;
    char *receiver; /* "" for the host's log */
    char *family;   /* in the store */
    GPtrArray *waiting;
    GHashTable *sent; /* an alert's key → the time until which its repeats wait */
    GSource *timer;
    guint failures;
    Micros paused_until;
    bool is_sending;
} Queue;

struct AlertQueues {
    Store *store;
    Scheduler *scheduler;
    MonitorLink monitor;

    GMutex lock; /* for the rest, and for each Queue */
    Policy *policy;
    GPtrArray *queues;
    guint serial;
    bool is_draining;
};

static void waiting_free(void *data)
{
    Waiting *self = data;
    g_free(self->name);
    g_free(self->key);
    json_object_put(self->item);
    g_free(self);
}

/* A failure is ignored: with a full store, the alert is still sent from memory. */
static void save(const Queue *self, const Waiting *waiting, bool is_done)
{
    store_put_state(self->all->store, self->family, waiting->name, is_done ? NULL : waiting->item,
                    NULL);
}

/* By the store's steady clock, so that a wall clock which is ahead does not expire an alert. */
static Micros time_since_first_failure(const Queue *self, const Waiting *waiting)
{
    Store *store = self->all->store;
    Micros now = store_steady_time(store, store_read_clocks(store));
    if (!field(waiting->item, "failing_since")) {
        json_put_int(waiting->item, "failing_since", now);
        save(self, waiting, false);
    }
    return now - field_int(waiting->item, "failing_since");
}

static Waiting *first_due(const Queue *self)
{
    Waiting *first = NULL;
    EACH (Waiting, waiting, self->waiting)
        if (!first || waiting->due < first->due)
            first = waiting;
    return first;
}

static void set_timer(const Queue *self)
{
    const Waiting *first = self->is_sending ? NULL : first_due(self);
    Micros due = first && !self->all->is_draining ? first->due : 0;
    g_source_set_ready_time(self->timer, first ? MAX(due, self->paused_until) : -1);
}

static gboolean is_past(void *key, void *until, void *now)
{
    return (Micros)GPOINTER_TO_SIZE(until) < *(const Micros *)now;
}

static void note_success(Queue *self, Waiting *waiting)
{
    if (self->failures)
        log_message("[alert %s] takes alerts again", self->receiver);
    self->failures = 0;
    save(self, waiting, true);
    g_ptr_array_remove(self->waiting, waiting);
}

/*
 * An alert that keeps failing goes to the back of the queue, in case it is what the receiver
 * rejects.
 */
static void note_failure(Queue *self, Waiting *waiting, const GError *failure)
{
    Micros now = g_get_monotonic_time();
    if (self->failures++ == 0)
        log_message("can't send an alert to %s: %s; it is kept, and tried again",
                    *self->receiver ? self->receiver : "the log", failure->message);
    Micros pause = MIN(FIRST_PAUSE * self->failures, SHORT_PAUSE_MAX);
    self->paused_until = now + (self->failures <= SHORT_PAUSES ? pause : LONG_PAUSE);

    waiting->is_being_sent = false;
    if (++waiting->tries % TRIES_AT_THE_FRONT == 0)
        waiting->due = now;
    if (time_since_first_failure(self, waiting) < AGE_MAX)
        return;
    save(self, waiting, true);
    g_ptr_array_remove(self->waiting, waiting);
}

static char *begin_sending(Queue *self, Waiting **waiting)
{
    LOCKED(self->all);
    *waiting = first_due(self);
    (*waiting)->is_being_sent = true;
    return g_strdup(object_text(field((*waiting)->item, "alert")));
}

/* The monitor's reply is empty, or says why the receiver will never take this one. */
static void send_first(void *data)
{
    Queue *self = data;
    Waiting *waiting;
    g_autofree char *json = begin_sending(self, &waiting);
    g_autoptr(GError) failure = NULL;
    MonitorRequest request = {REQUEST_ALERT};
    REQUEST_SET_TEXT(request.alert.receiver, self->receiver);
    g_autoptr(GString) refusal = monitor_ask_bytes(self->all->monitor, &request, json, &failure);
    if (refusal && refusal->len)
        log_message("an alert for %s is dropped: %s", self->receiver, refusal->str);

    LOCKED(self->all);
    if (refusal)
        note_success(self, waiting);
    else
        note_failure(self, waiting, failure);
    self->is_sending = false;
    set_timer(self);
}

static gboolean on_time(void *data)
{
    Queue *self = data;
    LOCKED(self->all);
    if (!self->is_sending && self->waiting->len) {
        self->is_sending = true;
        scheduler_submit(self->all->scheduler, JOB_THAT_WAITS, send_first, self);
    }
    set_timer(self);
    return G_SOURCE_CONTINUE;
}

static bool is_of_another_daemon(const Queue *self, gint64 run)
{
    g_autoptr(GPtrArray) open = store_sessions(self->all->store, OPEN_RUNS, NULL, NULL);
    if (!open)
        return false;
    EACH (const StoredSession, session, open)
        if (session->run == run && session->live)
            return true;
    return false;
}

static void load(Queue *self)
{
    g_autoptr(Json) items = store_state(self->all->store, self->family, NULL, NULL);
    if (!items)
        return;
    json_object_object_foreach (items, name, item) {
        if (!field(item, "alert") || is_of_another_daemon(self, field_int(item, "run")))
            continue;
        Waiting waiting = {g_strdup(name), alert_key(field(item, "alert")), json_object_get(item),
                           self->waiting->len};
        g_ptr_array_add(self->waiting, g_memdup2(&waiting, sizeof waiting));
    }
}

static Queue *queue_for(AlertQueues *all, const char *receiver)
{
    EACH (Queue, queue, all->queues)
        if (strcmp(queue->receiver, receiver) == 0)
            return queue;

    Queue *self = g_new(Queue, 1);
    *self = (Queue){all, g_strdup(receiver), g_strconcat("alert ", receiver, NULL),
                    g_ptr_array_new_with_free_func(waiting_free),
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    self->timer = scheduler_new_timer(all->scheduler, on_time, self);
    g_ptr_array_add(all->queues, self);
    load(self);
    set_timer(self);
    return self;
}

AlertQueues *alert_queues_new(Store *store, Scheduler *scheduler, MonitorLink monitor,
                              Policy *policy)
{
    AlertQueues *self = g_new(AlertQueues, 1);
    *self = (AlertQueues){store, scheduler, monitor, .policy = policy_ref(policy),
                          .queues = g_ptr_array_new()};
    g_mutex_init(&self->lock);
    queue_for(self, "");
    EACH (const Alert, receiver, policy->alerts)
        queue_for(self, receiver->name);
    return self;
}

/*
 * The waiting alert that a new one is folded into, or NULL. Repeats are folded for every receiver
 * but the log. Any queue that is full also folds alerts of the same kind and confidence.
 */
static Waiting *find_like(const Queue *self, Json *alert, const char *key)
{
    for (guint i = self->waiting->len; i-- > 0;) {
        Waiting *waiting = self->waiting->pdata[i];
        Json *other = field(waiting->item, "alert");
        bool is_similar = streq(field_text(other, "kind"), field_text(alert, "kind")) &&
                          streq(field_text(other, "confidence"), field_text(alert, "confidence"));
        if (!waiting->is_being_sent && ((*self->receiver && streq(waiting->key, key)) ||
                                        (is_similar && self->waiting->len >= WAITING_MAX)))
            return waiting;
    }
    return NULL;
}

static Micros choose_time(Queue *self, const char *key)
{
    Micros now = g_get_monotonic_time();
    g_hash_table_foreach_remove(self->sent, is_past, &now);
    Micros due = MAX(now, (Micros)GPOINTER_TO_SIZE(g_hash_table_lookup(self->sent, key)));
    if (*self->receiver)
        g_hash_table_insert(self->sent, g_strdup(key), GSIZE_TO_POINTER(due + FOLDING_TIME));
    return due;
}

static void add(Queue *self, Json *alert, gint64 run)
{
    g_autofree char *key = alert_key(alert);
    Waiting *waiting = find_like(self, alert, key);
    if (waiting) {
        Json *first = field(waiting->item, "alert");
        json_put_int(first, "repeats", field_int(first, "repeats") + 1);
        save(self, waiting, false);
        return;
    }

    Json *copy = NULL;
    json_object_deep_copy(alert, &copy, NULL);
    waiting = g_new(Waiting, 1);
    *waiting = (Waiting){
        g_strdup_printf("%" G_GINT64_FORMAT " %08x", g_get_real_time(), ++self->all->serial),
        g_strdup(key), json_object_new_object(), choose_time(self, key)};
    json_put_int(waiting->item, "run", run);
    json_put(waiting->item, "alert", copy);
    g_ptr_array_add(self->waiting, waiting);
    save(self, waiting, false);
    set_timer(self);
}

void alert_queues_set_policy(AlertQueues *self, Policy *policy)
{
    LOCKED(self);
    policy_unref(self->policy);
    self->policy = policy_ref(policy);
}

void alert_queues_add(AlertQueues *self, Json *alert, gint64 run)
{
    LOCKED(self);
    if (alert_reaches(alert, NULL))
        add(queue_for(self, ""), alert, run);
    EACH (const Alert, receiver, self->policy->alerts)
        if (alert_reaches(alert, receiver))
            add(queue_for(self, receiver->name), alert, run);
}

/* A receiver that is down is not waited for. */
static bool is_busy(AlertQueues *self)
{
    LOCKED(self);
    self->is_draining = true;
    bool busy = false;
    EACH (const Queue, queue, self->queues) {
        set_timer(queue);
        busy |= queue->waiting->len > 0 && queue->failures == 0;
    }
    return busy;
}

void alert_queues_drain(AlertQueues *self, Micros patience)
{
    Micros deadline = g_get_monotonic_time() + patience;
    while (is_busy(self) && g_get_monotonic_time() < deadline)
        g_usleep(NAP);
}

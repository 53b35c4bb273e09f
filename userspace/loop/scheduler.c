#include "userspace/loop/scheduler.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define TAKEOVER_NANOSECONDS 1000000
#define BACKGROUND_DELAY SECOND
#define THREADS_MAX 96
#define JOBS_A_USER_MAX 4
#define WAITING_JOBS_MAX 32

typedef struct {
    JobFunc *run;
    void *data;
} Job;

typedef struct {
    guint running, most_running;
    Micros time_used;
} User;

struct Strand {
    Scheduler *scheduler;
    User *user;
    GQueue jobs;
    Micros due; /* by when its most pressing job should begin */
    bool running, released;
};

struct Scheduler {
    GMainContext *context;
    int takeover_timer;

    GMutex lock;       /* for all below, and for the strands */
    GHashTable *users; /* uid → User */
    GPtrArray *ready;  /* Strand: those that have jobs and are not running */
    GQueue posted;     /* Job */
    Micros time_floor; /* the highest time_used of a user whose job has begun */
    GThread *leader;   /* runs the loop; NULL while that thread is in a job */
    guint threads, standing_by;
};

Scheduler *scheduler_new(GError **error)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (timer < 0) {
        fail(error, "can't make a timer: %s", g_strerror(errno));
        return NULL;
    }

    Scheduler *self = g_new(Scheduler, 1);
    *self = (Scheduler){g_main_context_new(), timer, .users = g_hash_table_new(NULL, NULL),
                        .ready = g_ptr_array_new(), .threads = 1};
    g_mutex_init(&self->lock);
    return self;
}

GMainContext *scheduler_context(const Scheduler *self)
{
    return self->context;
}

static Job *job_new(JobFunc *run, void *data)
{
    Job *job = g_new(Job, 1);
    *job = (Job){run, data};
    return job;
}

/* With no leader there is nobody to wake: the next leader looks for work by itself. */
static void wake_leader(Scheduler *self)
{
    if (self->leader && self->leader != g_thread_self())
        g_main_context_wakeup(self->context);
}

void scheduler_post(Scheduler *self, JobFunc *call, void *data)
{
    g_mutex_lock(&self->lock);
    g_queue_push_tail(&self->posted, job_new(call, data));
    wake_leader(self);
    g_mutex_unlock(&self->lock);
}

Strand *strand_new(Scheduler *scheduler, uid_t user)
{
    g_mutex_lock(&scheduler->lock);
    User *known = g_hash_table_lookup(scheduler->users, GUINT_TO_POINTER(user));
    if (!known) {
        known = g_new0(User, 1);
        known->most_running = user == JOB_THAT_WAITS ? WAITING_JOBS_MAX : JOBS_A_USER_MAX;
        g_hash_table_insert(scheduler->users, GUINT_TO_POINTER(user), known);
    }
    g_mutex_unlock(&scheduler->lock);

    Strand *self = g_new(Strand, 1);
    *self = (Strand){scheduler, known, .due = G_MAXINT64};
    return self;
}

void strand_submit(Strand *self, JobPriority priority, JobFunc *job, void *data)
{
    Scheduler *scheduler = self->scheduler;
    Micros due = g_get_monotonic_time() + (priority == JOB_URGENT ? 0 : BACKGROUND_DELAY);

    g_mutex_lock(&scheduler->lock);
    if (!self->running && self->jobs.length == 0)
        g_ptr_array_add(scheduler->ready, self);
    g_queue_push_tail(&self->jobs, job_new(job, data));
    self->due = MIN(self->due, due);

    /* A user who was idle gets no credit for that time, or they could then starve the others. */
    self->user->time_used = MAX(self->user->time_used, scheduler->time_floor);
    wake_leader(scheduler);
    g_mutex_unlock(&scheduler->lock);
}

void strand_release(Strand *self)
{
    Scheduler *scheduler = self->scheduler;
    g_mutex_lock(&scheduler->lock);
    self->released = true;
    if (!self->running && self->jobs.length == 0)
        g_free(self);
    g_mutex_unlock(&scheduler->lock);
}

void scheduler_submit(Scheduler *self, uid_t user, JobFunc *job, void *data)
{
    Strand *strand = strand_new(self, user);
    strand_submit(strand, JOB_URGENT, job, data);
    strand_release(strand);
}

static bool goes_before(const Strand *one, const Strand *other)
{
    if (one->user->time_used != other->user->time_used)
        return one->user->time_used < other->user->time_used;
    return one->due < other->due;
}

/* The strand to run next, or NULL. No job begins unless another thread can take over the loop. */
static Strand *choose_strand(const Scheduler *self)
{
    if (self->threads == THREADS_MAX && self->standing_by == 0)
        return NULL;

    Strand *best = NULL;
    EACH (Strand, strand, self->ready)
        if (strand->user->running < strand->user->most_running &&
            (!best || goes_before(strand, best)))
            best = strand;
    return best;
}

static void set_takeover_timer(const Scheduler *self, long nanoseconds)
{
    timerfd_settime(self->takeover_timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds},
                    NULL);
}

static void *stand_by_then_lead(void *data);

static Job *begin_job(Scheduler *self, Strand *strand)
{
    g_ptr_array_remove(self->ready, strand);
    strand->running = true;
    strand->user->running++;
    self->time_floor = MAX(self->time_floor, strand->user->time_used);

    self->leader = NULL;
    set_takeover_timer(self, TAKEOVER_NANOSECONDS);
    GThread *thread = self->standing_by
                          ? NULL
                          : g_thread_try_new("sidelight-work", stand_by_then_lead, self, NULL);
    if (thread) {
        self->threads++;
        self->standing_by++;
        g_thread_unref(thread);
    }

    Job *job = g_queue_pop_head(&strand->jobs);
    if (strand->jobs.length == 0)
        strand->due = G_MAXINT64;
    return job;
}

/* Returns whether this thread has the loop again. */
static bool end_job(Scheduler *self, Strand *strand, Micros taken)
{
    strand->running = false;
    strand->user->running--;
    strand->user->time_used += taken;
    if (strand->jobs.length > 0) {
        strand->due = MAX(strand->due, g_get_monotonic_time());
        g_ptr_array_add(self->ready, strand);
    } else if (strand->released) {
        g_free(strand);
    }

    if (self->leader) {
        self->standing_by++;
        wake_leader(self);
        return false;
    }
    self->leader = g_thread_self();
    set_takeover_timer(self, 0);
    return true;
}

/* These two are called with the lock held, and release it while a job runs. */
static void run_posted(Scheduler *self)
{
    for (Job *job; (job = g_queue_pop_head(&self->posted)); g_free(job)) {
        g_mutex_unlock(&self->lock);
        job->run(job->data);
        g_mutex_lock(&self->lock);
    }
}

static bool run_job(Scheduler *self, Strand *strand)
{
    g_autofree Job *job = begin_job(self, strand);
    g_mutex_unlock(&self->lock);
    Micros began = g_get_monotonic_time();
    job->run(job->data);
    Micros taken = g_get_monotonic_time() - began;
    g_mutex_lock(&self->lock);
    return end_job(self, strand, taken);
}

/* Returns when another thread has taken the loop over. */
static void lead(Scheduler *self)
{
    g_mutex_lock(&self->lock);
    for (;;) {
        run_posted(self);
        bool may_sleep = choose_strand(self) == NULL;
        g_mutex_unlock(&self->lock);
        g_main_context_iteration(self->context, may_sleep);
        g_mutex_lock(&self->lock);

        Strand *strand = choose_strand(self);
        if (strand && !run_job(self, strand))
            break;
    }
    g_mutex_unlock(&self->lock);
}

static void stand_by(Scheduler *self)
{
    for (bool leads = false; !leads;) {
        guint64 expirations;
        if (read(self->takeover_timer, &expirations, sizeof expirations) < 0)
            continue;

        g_mutex_lock(&self->lock);
        leads = self->leader == NULL;
        if (leads) {
            self->leader = g_thread_self();
            self->standing_by--;
        }
        g_mutex_unlock(&self->lock);
    }
}

static _Noreturn void *stand_by_then_lead(void *data)
{
    for (;;) {
        stand_by(data);
        lead(data);
    }
}

void scheduler_run(Scheduler *self)
{
    self->leader = g_thread_self();
    lead(self);
    stand_by_then_lead(self);
}

static gboolean dispatch_timer(GSource *source, GSourceFunc callback, void *data)
{
    return callback(data);
}

GSource *scheduler_new_timer(Scheduler *self, GSourceFunc callback, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch_timer};
    GSource *timer = g_source_new(&functions, sizeof(GSource));
    g_source_set_callback(timer, callback, data, NULL);
    g_source_attach(timer, scheduler_context(self));
    return timer;
}

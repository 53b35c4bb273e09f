#include "userspace/watch/watch_table.h"

#define WATCHES_A_USER_MAX 256

typedef struct {
    Watch *watch; /* or NULL */
    pid_t root;   /* for TREE_OF_PROCESS, else 0 */
} Slot;

struct WatchTable {
    WorkerContext *worker;
    GMutex adding; /* is held while the monitor is asked, so the loop never takes it */
    GMutex lock;   /* for the rest */
    Slot slots[TREES_MAX];
    guint last_tree;
    bool closed;
};

#define LOCKED(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(mutex)

WatchTable *watch_table_new(WorkerContext *worker)
{
    WatchTable *self = g_new0(WatchTable, 1);
    self->worker = worker;
    g_mutex_init(&self->adding);
    g_mutex_init(&self->lock);
    return self;
}

static bool is_live(const Slot *slot)
{
    return slot->watch && !watch_has_ended(slot->watch);
}

Watch *watch_table_find_by_root(WatchTable *self, pid_t root)
{
    LOCKED(&self->lock);
    for (guint tree = 0; root && tree < TREES_MAX; tree++)
        if (is_live(&self->slots[tree]) && self->slots[tree].root == root)
            return watch_ref(self->slots[tree].watch);
    return NULL;
}

/*
 * Numbers are given in rotation, so that a late record of an ended run is not taken for a new
 * one's.
 */
static bool choose_tree(WatchTable *self, uid_t user, guint32 *tree, GError **error)
{
    LOCKED(&self->lock);
    if (self->closed)
        return fail(error, "the daemon is stopping");

    guint taken = 0;
    guint own = 0;
    for (guint i = 0; i < TREES_MAX; i++) {
        taken += self->slots[i].watch != NULL;
        own += is_live(&self->slots[i]) && watch_user(self->slots[i].watch) == user;
    }
    bool has_own_limit = user != 0 && user != NO_OWNER;
    if (taken == TREES_MAX || (has_own_limit && own >= WATCHES_A_USER_MAX))
        return fail(error, "the daemon watches its limit of %d runs, or of %d for one user",
                    TREES_MAX, WATCHES_A_USER_MAX);

    do
        self->last_tree = (self->last_tree + 1) % TREES_MAX;
    while (self->slots[self->last_tree].watch);
    *tree = self->last_tree;
    return true;
}

static bool find_cgroup(const WorkerContext *worker, RunInfo *model, GError **error)
{
    if (!monitor_cgroup_id(worker->monitor, model->cgroup, &model->cgroup_id, error))
        return false;
    return model->cgroup_id || fail(error, "%s is no cgroup v2 folder", model->cgroup);
}

static void put(WatchTable *self, Watch *watch, pid_t root)
{
    LOCKED(&self->lock);
    self->slots[watch_model(watch)->tree] = (Slot){watch_ref(watch), root};
}

void watch_table_put(WatchTable *self, Watch *watch)
{
    put(self, watch, 0);
}

static pid_t root_of(const WatchPlan *plan)
{
    return plan->kind == TREE_OF_PROCESS ? plan->founder : 0;
}

static Watch *add(WatchTable *self, const WatchPlan *plan, GError **error)
{
    WorkerContext *worker = self->worker;
    RunInfo model = plan->model;
    if (!choose_tree(self, plan->user, &model.tree, error))
        return NULL;
    if (model.cgroup && !find_cgroup(worker, &model, error))
        return NULL;
    if (!monitor_tell(worker->monitor, &(MonitorRequest){REQUEST_ATTACH}, error))
        return NULL;

    /* The inbox must be open before the kernel has anything for it. */
    model.lost_before = sensor_reader_lost(worker->sensor, model.tree);
    g_autoptr(Watch) watch = watch_new(worker, &model, plan->user);
    MonitorRequest request = {REQUEST_BEGIN_TREE,
                              .begin_tree = {model.tree, plan->kind, plan->founder}};
    REQUEST_SET_TEXT(request.begin_tree.cgroup, model.cgroup);
    if (!monitor_tell(worker->monitor, &request, error)) {
        inboxes_close(worker->inboxes, model.tree);
        return NULL;
    }

    watch_submit(watch, JOB_URGENT, plan->begin, NULL);
    put(self, watch, root_of(plan));
    return g_steal_pointer(&watch);
}

Watch *watch_table_add(WatchTable *self, const WatchPlan *plan, bool *existed, GError **error)
{
    LOCKED(&self->adding);
    Watch *watch = watch_table_find_by_root(self, root_of(plan));
    *existed = watch != NULL;
    if (watch)
        return watch;

    /* The ticker is woken even after a failure, because it is what detaches the sensor again. */
    watch = add(self, plan, error);
    worker_context_wake(self->worker);
    return watch;
}

Watch *watch_table_find(WatchTable *self, int tree)
{
    LOCKED(&self->lock);
    bool found = tree >= 0 && tree < TREES_MAX && is_live(&self->slots[tree]);
    return found ? watch_ref(self->slots[tree].watch) : NULL;
}

GPtrArray *watch_table_list(WatchTable *self)
{
    GPtrArray *watches = g_ptr_array_new_with_free_func((GDestroyNotify)watch_unref);
    LOCKED(&self->lock);
    for (guint tree = 0; tree < TREES_MAX; tree++)
        if (is_live(&self->slots[tree]))
            g_ptr_array_add(watches, watch_ref(self->slots[tree].watch));
    return watches;
}

bool watch_table_sweep(WatchTable *self)
{
    g_autoptr(GPtrArray) ended = g_ptr_array_new_with_free_func((GDestroyNotify)watch_unref);
    LOCKED(&self->lock);
    for (guint tree = 0; tree < TREES_MAX; tree++)
        if (self->slots[tree].watch && !is_live(&self->slots[tree]))
            g_ptr_array_add(ended, g_steal_pointer(&self->slots[tree].watch));
    return ended->len > 0;
}

void watch_table_detach_if_idle(WatchTable *self)
{
    LOCKED(&self->adding);
    g_autoptr(GPtrArray) watches = watch_table_list(self);
    if (watches->len > 0 || self->closed)
        return;
    sensor_reader_unpin_taints(self->worker->sensor);
    monitor_tell(self->worker->monitor, &(MonitorRequest){REQUEST_DETACH}, NULL);
}

void watch_table_close(WatchTable *self)
{
    LOCKED(&self->adding);
    self->closed = true;
}

typedef struct {
    GPtrArray *watches;
    guint next;
    WatchJob *visit;
    JobFunc *done;
    void *data;
} Round;

static void visit_next(Watch *watch, void *data)
{
    Round *round = data;
    if (watch)
        round->visit(watch, round->data);
    if (round->next < round->watches->len) {
        watch_submit(round->watches->pdata[round->next++], JOB_URGENT, visit_next, round);
        return;
    }

    round->done(round->data);
    g_ptr_array_unref(round->watches);
    g_free(round);
}

void watches_visit(GPtrArray *watches, WatchJob *visit, JobFunc *done, void *data)
{
    Round *round = g_new(Round, 1);
    *round = (Round){watches, 0, visit, done, data};
    visit_next(NULL, round);
}

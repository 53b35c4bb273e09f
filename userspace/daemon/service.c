#include "userspace/daemon/service.h"

#include <fcntl.h>
#include <unistd.h>

#include "correlator/base/log.h"
#include "userspace/alert/receivers.h"
#include "userspace/daemon/worker.h"
#include "userspace/harness/harnesses.h"
#include "userspace/inspect/inspector.h"
#include "userspace/model/http.h"
#include "userspace/model/model.h"
#include "userspace/store/file.h"
#include "userspace/store/store.h"

/* Disk space that a run holds back, so that a job which fills the disk can't lose its findings. */
#define RESERVE_BYTES (512 << 10)

struct Service {
    Monitor *monitor;
    char *store_path;
    int store_fd; /* shared with the worker, so a run's lock survives its death */
    int log_fd;   /* SQLite's write-ahead log that the worker has open, or -1 */
    int reserve_fd;
    bool system_daemon;
    GPtrArray *guarded, *memory_folders, *programs;
};

static void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int serve_as_worker(void *data, const WorkerStart *start)
{
    const Service *self = data;
    g_autoptr(GError) error = NULL;
    worker_serve(
        start, &(WorkerSetup){self->system_daemon, self->store_path, self->store_fd, self->guarded},
        &error);
    log_message("%s", error->message);
    return WORKER_FAILED;
}

static void on_worker_ready(void *data)
{
    Service *self = data;
    g_autofree char *log = store_file_log_path(self->store_path);
    close_if_open(&self->log_fd);
    self->log_fd = open(log, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static bool store_is_in_place(void *data)
{
    const Service *self = data;
    g_autofree char *log = store_file_log_path(self->store_path);
    return store_file_is_at(self->store_fd, self->store_path) &&
           (self->log_fd < 0 || store_file_is_at(self->log_fd, log));
}

/* The new file takes over the old one's descriptor number. */
static bool restore_store(void *data, GError **error)
{
    const Service *self = data;
    if (store_file_is_at(self->store_fd, self->store_path))
        return true;
    if (!store_file_restore(self->store_fd, self->store_path, error))
        return false;

    int fd = store_file_open(self->store_path, true, error);
    if (fd < 0)
        return false;
    dup3(fd, self->store_fd, O_CLOEXEC);
    close(fd);
    log_message("the store %s was removed or replaced while in use, and is now back; to remove it, "
                "stop Sidelight first",
                self->store_path);
    return true;
}

static void free_reserve(void *data)
{
    close_if_open(&((Service *)data)->reserve_fd);
}

/*
 * The reserve is a file with no name, so it is freed when this process ends. A run goes on without
 * one if it can't be made.
 */
static void take_reserve(Service *self)
{
    g_autofree char *folder = g_path_get_dirname(self->store_path);
    self->reserve_fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (self->reserve_fd >= 0 && fallocate(self->reserve_fd, 0, 0, RESERVE_BYTES) < 0)
        free_reserve(self);
}

static char *resolve(const char *path)
{
    return realpath(path, NULL) ?: g_canonicalize_filename(path, NULL);
}

static void list_paths(Service *self, const ServiceSetup *setup)
{
    g_autofree char *folder = g_path_get_dirname(setup->socket);
    bool folder_is_ours = g_str_has_prefix(folder, "/run/sidelight");
    g_ptr_array_add(self->guarded, g_strdup(self->store_path));
    g_ptr_array_add(self->guarded, g_strdup(folder_is_ours ? folder : setup->socket));
    for (const char *const *path = setup->guarded; *path; path++)
        g_ptr_array_add(self->guarded, resolve(*path));

    for (const Harness *const *each = harnesses; *each; each++) {
        if ((*each)->settings_folder)
            g_ptr_array_add(self->guarded, g_strdup((*each)->settings_folder));
        if ((*each)->program)
            g_ptr_array_add(self->programs, g_strdup((*each)->program));
        for (const char *const *place = (*each)->memory_folders; place && *place; place++)
            g_ptr_array_add(self->memory_folders, g_strdup(*place));
    }
    g_ptr_array_add(self->memory_folders, NULL);
    g_ptr_array_add(self->programs, NULL);
}

Service *service_new(const ServiceSetup *setup, GError **error)
{
    int store_fd = store_file_open(setup->store, true, error);
    if (store_fd < 0)
        return NULL;

    g_autoptr(Service) self = g_new(Service, 1);
    *self = (Service){.store_path = resolve(setup->store),
                      .store_fd = store_fd,
                      .log_fd = -1,
                      .reserve_fd = -1,
                      .system_daemon = setup->sensor.folder != NULL,
                      .guarded = list_new(),
                      .memory_folders = list_new(),
                      .programs = list_new()};
    list_paths(self, setup);

    MonitorSetup monitor = {
        setup->sensor,
        setup->policy,
        setup->socket,
        {self, store_is_in_place, free_reserve, http_prepare, model_post, alert_receiver_prepare,
         alert_receiver_send, inspector_serve, (const char *const *)self->memory_folders->pdata,
         self->store_path},
        serve_as_worker,
        on_worker_ready,
        restore_store,
        {store_fd, setup->lock},
    };
    if (self->system_daemon)
        monitor.sensor.harness_names = (const char *const *)self->programs->pdata;
    self->monitor = monitor_new(&monitor, error);
    if (!self->monitor)
        return NULL;

    if (!self->system_daemon)
        take_reserve(self);
    return g_steal_pointer(&self);
}

static void tidy_store(Service *self)
{
    g_autoptr(GError) error = NULL;
    if (!restore_store(self, &error))
        log_message("%s", error->message);

    store_tidy(self->store_path);
}

void service_free(Service *self)
{
    free_reserve(self);
    if (self->monitor) {
        monitor_free(self->monitor);
        tidy_store(self);
    }
    close_if_open(&self->log_fd);
    close(self->store_fd);
    g_ptr_array_unref(self->guarded);
    g_ptr_array_unref(self->memory_folders);
    g_ptr_array_unref(self->programs);
    g_free(self->store_path);
    g_free(self);
}

Monitor *service_monitor(const Service *self)
{
    return self->monitor;
}

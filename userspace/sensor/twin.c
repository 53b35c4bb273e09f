#include "userspace/sensor/twin.h"

#include <pthread.h>
#include <unistd.h>

static int share_map(struct bpf_map *map, struct bpf_map *same)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
    int fd = bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
                            bpf_map__value_size(map), bpf_map__max_entries(map), &options);
    if (fd < 0)
        return fd;
    int status = bpf_map__reuse_fd(map, fd) ?: bpf_map__reuse_fd(same, fd);
    close(fd);
    return status;
}

/*
 * Makes the twin use the first object's maps. Each object keeps its own map of constants, because
 * libbpf has to fill that in.
 */
static int share_maps(struct sensor_bpf *first, struct sensor_bpf *twin)
{
    struct bpf_map *map;
    struct bpf_map *same = NULL;
    bpf_object__for_each_map (map, first->obj) {
        same = bpf_object__next_map(twin->obj, same);
        int status = bpf_map__is_internal(map) && map != first->maps.bss ? 0 : share_map(map, same);
        if (status)
            return status;
    }
    return 0;
}

static void divide_programs(struct sensor_bpf *first, struct sensor_bpf *twin)
{
    struct bpf_program *program;
    struct bpf_program *same = NULL;
    bpf_object__for_each_program (program, first->obj) {
        same = bpf_object__next_program(twin->obj, same);
        bool is_twins = g_str_has_prefix(bpf_program__name(program), "tracepoint_");
        bpf_program__set_autoload(same, is_twins && bpf_program__autoload(program));
        bpf_program__set_autoload(program, !is_twins && bpf_program__autoload(program));
    }
}

static void *load_object(void *object)
{
    return GINT_TO_POINTER(bpf_object__load(object));
}

int twin_load(struct sensor_bpf *first, struct sensor_bpf *twin)
{
    divide_programs(first, twin);
    pthread_t thread;
    int status = share_maps(first, twin) ?: -pthread_create(&thread, NULL, load_object, twin->obj);
    if (status)
        return status;

    void *twin_status;
    status = sensor_bpf__load(first);
    pthread_join(thread, &twin_status);
    return status ?: GPOINTER_TO_INT(twin_status) ?: sensor_bpf__attach(first) ?: sensor_bpf__attach(twin);
}

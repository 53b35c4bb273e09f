/* Keeps programs, maps and the ring in the kernel while no daemon runs, in a bpffs of their own. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "userspace/sensor/sensor_private.h"

/* A name in a bpffs may have no dot. */
static char *pin_path(const Sensor *self, const char *kind, const char *name)
{
    g_autofree char *leaf = g_strconcat(kind, "_", name, NULL);
    return g_build_filename(self->pins, g_strdelimit(leaf, ".", '_'), NULL);
}

static bool pin(const Sensor *self, int fd, const char *kind, const char *name, GError **error)
{
    g_autofree char *path = pin_path(self, kind, name);
    return bpf_obj_pin(fd, path) == 0 || fail(error, "can't pin %s: %s", path, g_strerror(errno));
}

static int pinned(const Sensor *self, const char *kind, const char *name)
{
    g_autofree char *path = pin_path(self, kind, name);
    return bpf_obj_get(path);
}

bool pins_prepare(Sensor *self, const char *folder, GError **error)
{
    struct statfs status;
    self->pins = g_build_filename(folder, "bpf", NULL);
    mkdir(self->pins, 0700);
    return (statfs(self->pins, &status) == 0 && status.f_type == BPF_FS_MAGIC) ||
           mount("sidelight", self->pins, "bpf", MS_NOSUID | MS_NODEV, "mode=700") == 0 ||
           fail(error, "can't mount a bpffs on %s: %s", self->pins, g_strerror(errno));
}

bool pins_make(const Sensor *self, GError **error)
{
    struct bpf_map *map;
    bpf_object__for_each_map (map, self->bpf->obj)
        if (!pin(self, bpf_map__fd(map), "map", bpf_map__name(map), error))
            return false;

    const struct bpf_object_skeleton *skeleton = self->bpf->skeleton;
    for (int i = 0; i < skeleton->prog_cnt; i++) {
        const struct bpf_prog_skeleton *each = &skeleton->progs[i];
        if ((bpf_program__autoload(*each->prog) &&
             !pin(self, bpf_program__fd(*each->prog), "program", each->name, error)) ||
            (*each->link && !pin(self, bpf_link__fd(*each->link), "link", each->name, error)))
            return false;
    }
    return true;
}

bool pins_reuse(Sensor *self, guint64 build)
{
    struct bpf_map *map;
    bpf_object__for_each_map (map, self->bpf->obj) {
        /* Reuse renames a map, so this is the last use of its own name. */
        int fd = pinned(self, "map", bpf_map__name(map));
        if (fd < 0 || (bpf_map__reuse_fd(map, fd) | close(fd)))
            return false;
    }
    /* What loading would do. The build is read by a lookup first, as the layout may be another's.
     */
    struct bpf_map *variables = self->bpf->maps.bss;
    g_autofree struct sensor_bpf__bss *copy =
        g_malloc0(MAX(bpf_map__value_size(variables), sizeof *copy));
    if (bpf_map_lookup_elem(bpf_map__fd(variables), &(__u32){0}, copy) || copy->build != build ||
        mmap(self->bpf->bss, sizeof *copy, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             bpf_map__fd(variables), 0) == MAP_FAILED)
        return false;
    self->backend = "tracepoint";
    struct bpf_program *program;
    bpf_object__for_each_program (program, self->bpf->obj) {
        int fd = pinned(self, "program", bpf_program__name(program));
        if (fd < 0)
            continue;
        g_array_append_val(self->programs, fd);
        if (program == self->bpf->progs.process_adopt)
            self->adopt = fd;
        if (program == self->bpf->progs.process_find_tree)
            self->find_tree = fd;
        if (program == self->bpf->progs.lsm_open)
            self->backend = "lsm";
    }
    for (int i = 0; i < BUSIEST_PROGRAMS; i++)
        self->busy_links[i] = pinned(self, "link", busiest_programs(self)[i]);
    return true;
}

static int attach(const Sensor *self, const char *name)
{
    int program = pinned(self, "program", name);
    int link = program < 0 ? program : bpf_raw_tracepoint_open(NULL, program);
    if (program >= 0)
        close(program);
    return link;
}

bool sensor_attach(Sensor *self, GError **error)
{
    for (int i = 0; self->pins && i < BUSIEST_PROGRAMS; i++) {
        int *link = &self->busy_links[i];
        if (*link < 0 && (*link = attach(self, busiest_programs(self)[i])) < 0)
            return fail(error, "can't attach the sensor: %s", g_strerror(-*link));
        g_autofree char *path = pin_path(self, "link", busiest_programs(self)[i]);
        if (access(path, F_OK) < 0 && !pin(self, *link, "link", busiest_programs(self)[i], error))
            return false;
    }
    return true;
}

bool sensor_is_attached(const Sensor *self)
{
    return self->busy_links[0] >= 0 || self->busy_links[1] >= 0;
}

/*
 * The kernel lets go of a removed pin a little later. Closing the link only then detaches it at
 * once, so that the next one is never attached beside it.
 */
void sensor_detach_when_idle(Sensor *self)
{
    for (int i = 0; i < BUSIEST_PROGRAMS; i++) {
        g_autofree char *path =
            self->busy_links[i] < 0 ? NULL : pin_path(self, "link", busiest_programs(self)[i]);
        if (path && unlink(path) < 0) {
            close(self->busy_links[i]);
            self->busy_links[i] = -1;
        }
    }
}

void sensor_unpin(Sensor *self)
{
    g_autoptr(GDir) entries = self->pins ? g_dir_open(self->pins, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(self->pins, name, NULL);
        unlink(path);
    }
}

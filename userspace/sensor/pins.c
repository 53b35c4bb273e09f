/* Keeps programs, maps and the ring in the kernel while no daemon runs, in a bpffs of their own. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "correlator/base/log.h"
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
        /* Look the pin up first, because bpf_map__reuse_fd() changes the map's name. */
        int fd = pinned(self, "map", bpf_map__name(map));
        if (fd < 0 || (bpf_map__reuse_fd(map, fd) | close(fd)))
            return false;
    }
    /*
     * Map the global variables, as loading would. Check the build through a copy first, since
     * another build's variables may have another size.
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
        sensor_keep_program(self, bpf_program__name(program), fd);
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

static bool attach_busy(Sensor *self, int index, GError **error)
{
    const char *name = busiest_programs(self)[index];
    int *link = &self->busy_links[index];
    if (*link < 0 && (*link = attach(self, name)) < 0)
        return fail(error, "can't attach the sensor: %s", g_strerror(-*link));

    g_autofree char *path = pin_path(self, "link", name);
    return access(path, F_OK) == 0 || pin(self, *link, "link", name, error);
}

bool sensor_attach(Sensor *self, GError **error)
{
    for (int i = 0; self->pins && i < BUSIEST_PROGRAMS - 1; i++)
        if (*busiest_programs(self)[i] && !attach_busy(self, i, error))
            return false;
    return true;
}

bool sensor_begin_refusing(Sensor *self, GError **error)
{
    return !self->pins || !streq(self->backend, "lsm") ||
           attach_busy(self, BUSIEST_PROGRAMS - 1, error);
}

bool sensor_is_attached(const Sensor *self)
{
    return self->busy_links[0] >= 0 || self->busy_links[1] >= 0;
}

void pins_note_cgroup(const Sensor *self, guint64 id, const char *cgroup)
{
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, id);
    g_autofree char *note = self->pins ? pin_path(self, "cgroup", number) : NULL;
    if (note && symlink(cgroup, note) < 0)
        log_message("can't note the cgroup %s: %s", cgroup, g_strerror(errno));
}

/*
 * Finds the programs by their pins and not through the skeleton, as another release may have made
 * them.
 */
static void detach_from(const Sensor *self, int cgroup)
{
    for (int i = 0; i < PACKET_PROGRAMS; i++) {
        int program = pinned(self, "program", packet_programs[i].name);
        if (program < 0)
            continue;
        bpf_prog_detach2(program, cgroup, packet_programs[i].place);
        close(program);
    }
}

static void forget_cgroups(const Sensor *self, bool all)
{
    int guarded = self->pins ? pinned(self, "map", "guarded_cgroups") : -1;
    g_autoptr(GDir) entries = guarded < 0 ? NULL : g_dir_open(self->pins, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *note = g_build_filename(self->pins, name, NULL);
        guint64 id = number_after(name, "cgroup_");
        struct stat status;
        bool exists = id && stat(note, &status) == 0 && status.st_ino == id;
        if (!id || (exists && !all))
            continue;

        int cgroup = exists ? open(note, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        if (cgroup >= 0) {
            detach_from(self, cgroup);
            close(cgroup);
        }
        bpf_map_delete_elem(guarded, &id);
        unlink(note);
    }
    if (guarded >= 0)
        close(guarded);
}

void pins_forget_removed_cgroups(const Sensor *self)
{
    forget_cgroups(self, false);
}

/* While a refused stream still has its data, the programs that hold it stay. */
static void stop_guarding(const Sensor *self, bool for_good)
{
    int map = self->pins ? pinned(self, "map", "guard_switch") : -1;
    struct guard_switch state;
    if (map < 0 || bpf_map_lookup_elem(map, &(__u32){0}, &state) < 0)
        return;

    state.is_off = for_good;
    if (for_good)
        bpf_map_update_elem(map, &(__u32){0}, &state, BPF_ANY);
    close(map);
    forget_cgroups(self, state.streams_held == 0);
}

/*
 * The first call removes the pins, which the kernel releases a little later. The second closes the
 * links, which then detach at once, so that a new link is never attached beside an old one.
 */
void sensor_detach_when_idle(Sensor *self)
{
    stop_guarding(self, false);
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
    stop_guarding(self, true);
    g_autoptr(GDir) entries = self->pins ? g_dir_open(self->pins, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(self->pins, name, NULL);
        unlink(path);
    }
}

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/batch.h"
#include "sensor_6_1.skel.h"
#include "userspace/sensor/programs.h"
#include "userspace/sensor/release.h"
#include "userspace/sensor/twin.h"

/* A session has about 700. */
#define DAEMON_MARKS_MAX (512 * 1024)

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
    bool wanted = level != LIBBPF_DEBUG && g_getenv("SIDELIGHT_DEBUG");
    return wanted ? vfprintf(stderr, format, arguments) : 0;
}

/* Both objects come from one source, so the first one's skeleton fits the other too. */
static struct sensor_bpf *open_programs(const Btf *btf)
{
    G_STATIC_ASSERT(sizeof(struct sensor_bpf__bss) == sizeof(struct sensor_6_1_bpf__bss));
    G_STATIC_ASSERT(sizeof(struct sensor_bpf__rodata) == sizeof(struct sensor_6_1_bpf__rodata));
    struct sensor_bpf *programs = g_new0(struct sensor_bpf, 1);
    int status = sensor_bpf__create_skeleton(programs);
    if (!status && btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) < 0)
        programs->skeleton->data = (void *)sensor_6_1_bpf__elf_bytes(&programs->skeleton->data_sz);
    if (status || bpf_object__open_skeleton(programs->skeleton, NULL))
        g_clear_pointer(&programs, sensor_bpf__destroy);
    return programs;
}

static bool load(Sensor *self, const char *backend, const SensorSetup *setup, const Btf *btf,
                 GError **error)
{
    sensor_bpf__destroy(self->bpf);
    self->backend = backend;
    self->bpf = open_programs(btf);
    struct stat namespace;
    if (!self->bpf || stat("/proc/self/ns/pid", &namespace) < 0)
        return fail(error, "can't prepare the sensor: %s; is /proc mounted?", g_strerror(errno));
    if (!programs_choose(self, setup, btf, error))
        return false;
    self->bpf->rodata->address_mask = (guint64)g_random_int() << 32 | g_random_int();
    self->bpf->rodata->pid_namespace = namespace.st_ino;
    self->bpf->rodata->with_lsm = streq(backend, "lsm");
    self->bpf->rodata->fingerprint_seed = (guint64)g_random_int() << 32 | g_random_int() | 1;
    self->bpf->rodata->ring_bytes = (guint64)setup->ring_kib << 10;
    for (int i = 0; i < HARNESS_NAMES_MAX && setup->harness_names && setup->harness_names[i]; i++)
        g_strlcpy(self->bpf->rodata->harness_names[i].text, setup->harness_names[i],
                  sizeof(union program_name));
    bpf_map__set_max_entries(self->bpf->maps.ring, setup->ring_kib << 10);
    if (setup->folder)
        bpf_map__set_max_entries(self->bpf->maps.marks, DAEMON_MARKS_MAX);

    /*
     * Only `run` with tracepoint loads in parallel: a daemon starts seldom, and lsm spends its time
     * attaching, not loading.
     */
    if (!setup->folder && streq(backend, "tracepoint") && (self->twin = open_programs(btf)))
        memcpy(self->twin->rodata, self->bpf->rodata, sizeof *self->bpf->rodata);

    int lock = release_hold_off();
    int status = self->twin ? twin_load(self->bpf, self->twin) : sensor_bpf__load(self->bpf) ?: sensor_bpf__attach(self->bpf);
    close(lock);
    if (status == -EPERM)
        return fail(error,
                    "the kernel refuses the %s back end's programs; run as root with CAP_BPF "
                    "and CAP_PERFMON, outside any seccomp filter or lockdown",
                    backend);
    if (status)
        return fail(error,
                    "the kernel can't run the %s back end (%s); it takes Linux 6.1 or later "
                    "on x86-64 or arm64, and SIDELIGHT_DEBUG=1 shows more",
                    backend, g_strerror(-status));
    self->releases_in_background = streq(backend, "lsm") && release_is_safe_at_any_time(btf);
    return true;
}

static bool load_best(Sensor *self, const SensorSetup *setup, GError **error)
{
    g_autoptr(Btf) btf = btf__parse(KERNEL_BTF, NULL);
    if (!btf)
        return fail(error, "this kernel has no BTF at " KERNEL_BTF
                           "; use one built with CONFIG_DEBUG_INFO_BTF, as Debian's are");
    int refusal = streq(setup->backend, "tracepoint") ? 0 : programs_try_function_hook(btf);
    if (streq(setup->backend, "lsm") && refusal)
        return fail(error,
                    "this kernel refuses BPF hooks on its functions (%s); use --backend tracepoint",
                    g_strerror(refusal));
    if (setup->backend)
        return load(self, streq(setup->backend, "lsm") ? "lsm" : "tracepoint", setup, btf, error);

    /*
     * lsm is chosen only if unloading it can't deadlock: see release.h. A pinned sensor is safe, as
     * it stays loaded when its process is killed.
     */
    bool prefers_lsm = !refusal && (setup->folder || release_is_safe_at_any_time(btf));
    return (prefers_lsm && load(self, "lsm", setup, btf, NULL)) ||
           load(self, "tracepoint", setup, btf, error);
}

/*
 * A hash of all that must be unchanged for a new daemon to reuse its predecessor's programs. It
 * covers this whole executable, since no other build can read the checkpoints of their runs.
 */
static guint64 build_of(const SensorSetup *setup)
{
    g_autoptr(GMappedFile) program = g_mapped_file_new("/proc/self/exe", FALSE, NULL);
    if (!program)
        return g_random_int();
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(program);
    return (guint64)g_bytes_hash(bytes) << 32 |
           (g_str_hash(setup->backend ?: "") ^ setup->ring_kib);
}

static void keep_programs(Sensor *self, const struct sensor_bpf *loaded)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, loaded->obj) {
        int fd = bpf_program__autoload(program)
                     ? fcntl(bpf_program__fd(program), F_DUPFD_CLOEXEC, 0)
                     : -1;
        if (fd >= 0)
            sensor_keep_program(self, bpf_program__name(program), fd);
    }
}

bool loader_load(Sensor *self, const SensorSetup *setup, GError **error)
{
    libbpf_set_print(print_if_debugging);
    if (setup->folder && !pins_prepare(self, setup->folder, error))
        return false;
    if (self->pins && (self->bpf = sensor_bpf__open()) && pins_reuse(self, build_of(setup)))
        return true;
    sensor_unpin(self);
    if (!load_best(self, setup, error))
        return false;
    keep_programs(self, self->bpf);
    if (self->twin)
        keep_programs(self, self->twin);
    guint8 *seed = self->bpf->bss->redaction_seed;
    if (getrandom(seed, sizeof self->bpf->bss->redaction_seed, 0) < 0)
        return fail(error, "the kernel gives no random bytes: %s", g_strerror(errno));
    self->bpf->bss->instance = ((guint64)g_random_int() << 20 ^ g_random_int()) | 1;
    if (self->pins && !pins_make(self, error))
        return false;
    /* The build is recorded last, so that pins which were left half made are never reused. */
    self->bpf->bss->build = self->pins ? build_of(setup) : 0;
    return true;
}

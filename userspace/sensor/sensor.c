#include "userspace/sensor/sensor.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "bpf/records.h"
#include "sensor.skel.h"
#include "userspace/sensor/decoder.h"
#include "userspace/sensor/hints.h"
#include "userspace/sensor/ring.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

struct Sensor {
    struct sensor_bpf *bpf;
    const char *backend;
    Ring *ring;
    Decoder *decoder;
};

Micros sensor_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list arguments)
{
    bool wanted = level != LIBBPF_DEBUG && g_getenv("SIDELIGHT_DEBUG");
    return wanted ? vfprintf(stderr, format, arguments) : 0;
}

/* Returns 0 if the kernel takes LSM programs, else the error number. */
static int try_lsm(const Btf *btf)
{
    const struct bpf_insn allow[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                     {.code = BPF_JMP | BPF_EXIT}};
    int hook = btf__find_by_name_kind(btf, "bpf_lsm_file_open", BTF_KIND_FUNC);
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_LSM_MAC,
                .attach_btf_id = hook);
    int fd = hook < 0 ? -ENOSYS : bpf_prog_load(BPF_PROG_TYPE_LSM, NULL, "GPL", allow, 2, &options);
    return fd < 0 ? -fd : close(fd);
}

/* A program is a back end's if its name says so. Some attach to functions that not all kernels
 * have. */
static void choose_programs(const Sensor *self, const Btf *btf)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, self->bpf->obj) {
        const char *name = bpf_program__name(program);
        const char *section = bpf_program__section_name(program);
        bool wanted = g_str_has_prefix(name, self->backend) ||
                      !(g_str_has_prefix(name, "lsm_") || g_str_has_prefix(name, "tracepoint_"));
        bool traces = g_str_has_prefix(section, "tp_btf/");
        g_autofree char *target =
            g_strconcat(traces ? "btf_trace_" : "", strchr(section, '/') + 1, NULL);
        if (wanted && g_str_has_suffix(name, "_if_present"))
            wanted =
                btf__find_by_name_kind(btf, target, traces ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC) >= 0;
        bpf_program__set_autoload(program, wanted);
    }
}

static bool load(Sensor *self, const char *backend, const SensorSetup *setup, const Btf *btf,
                 GError **error)
{
    sensor_bpf__destroy(self->bpf);
    self->backend = backend;
    self->bpf = sensor_bpf__open();
    struct stat namespace;
    if (!self->bpf || stat("/proc/self/ns/pid", &namespace) < 0)
        return fail(error, "can't prepare the sensor: %s; is /proc mounted?", g_strerror(errno));
    choose_programs(self, btf);
    self->bpf->rodata->pid_namespace = namespace.st_ino;
    self->bpf->rodata->with_lsm = same(backend, "lsm");
    self->bpf->rodata->fold_seed = (guint64)g_random_int() << 32 | g_random_int();
    self->bpf->rodata->ring_bytes = (guint64)setup->ring_kib << 10;
    bpf_map__set_max_entries(self->bpf->maps.ring, setup->ring_kib << 10);

    int status = sensor_bpf__load(self->bpf) ?: sensor_bpf__attach(self->bpf);
    if (status == -EPERM)
        return fail(error,
                    "the kernel refuses the %s back end's programs; run as root with CAP_BPF "
                    "and CAP_PERFMON, outside any seccomp filter or lockdown",
                    backend);
    if (status)
        return fail(error,
                    "the kernel can't run the %s back end (%s); it takes Linux 6.1 or later "
                    "on x86-64, and SIDELIGHT_DEBUG=1 shows more",
                    backend, g_strerror(-status));
    if (!same(backend, "lsm"))
        return true;
    close(open("/", O_RDONLY | O_CLOEXEC));
    return self->bpf->bss->lsm_alive ||
           fail(error, "the BPF LSM is not active; add bpf to the kernel's lsm= option, or use "
                       "--backend tracepoint");
}

static bool load_best(Sensor *self, const SensorSetup *setup, GError **error)
{
    g_autoptr(Btf) btf = btf__parse(KERNEL_BTF, NULL);
    if (!btf)
        return fail(error, "this kernel has no BTF at " KERNEL_BTF
                           "; use one built with CONFIG_DEBUG_INFO_BTF, as Debian's are");
    int refusal = same(setup->backend, "tracepoint") ? 0 : try_lsm(btf);
    if (same(setup->backend, "lsm"))
        return refusal ? fail(error,
                              "this kernel refuses BPF LSM programs (%s); use --backend tracepoint",
                              g_strerror(refusal))
                       : load(self, "lsm", setup, btf, error);
    return (!setup->backend && !refusal && load(self, "lsm", setup, btf, NULL)) ||
           load(self, "tracepoint", setup, btf, error);
}

Sensor *sensor_new(const SensorSetup *setup, GError **error)
{
    libbpf_set_print(print_if_debugging);
    g_autoptr(Sensor) self = g_new0(Sensor, 1);
    if (!load_best(self, setup, error) || !sensor_learn_policy(self, setup->policy, error))
        return NULL;
    self->decoder = decoder_new(setup->deliver, setup->data);
    self->ring = ring_map(sensor_fd(self), (gsize)setup->ring_kib << 10, error);
    return self->ring ? g_steal_pointer(&self) : NULL;
}

void sensor_free(Sensor *self)
{
    g_clear_pointer(&self->ring, ring_unmap);
    g_clear_pointer(&self->decoder, decoder_free);
    sensor_bpf__destroy(self->bpf);
    g_free(self);
}

const char *sensor_backend(const Sensor *self)
{
    return self->backend;
}

int sensor_fd(const Sensor *self)
{
    return bpf_map__fd(self->bpf->maps.ring);
}

bool sensor_drain(Sensor *self)
{
    return ring_drain(self->ring, (RecordFunc *)decoder_take, self->decoder);
}

static bool add_hint(const Sensor *self, struct secret_hint hint, __u8 value)
{
    return bpf_map_update_elem(bpf_map__fd(self->bpf->maps.secret_hints), &hint, &value, BPF_ANY) ==
           0;
}

bool sensor_learn_policy(Sensor *self, const Policy *policy, GError **error)
{
    bool taken = add_hint(self, hint_for_program("env"), HINT_PRINTS_ENVIRONMENT) &&
                 add_hint(self, hint_for_program("printenv"), HINT_PRINTS_ENVIRONMENT);
    EACH (const char, program, policy->commands.archivers)
        taken &= add_hint(self, hint_for_program(program), HINT_STAINS);
    EACH (const Secret, secret, policy->secrets) {
        EACH (const char, address, secret->addresses)
            taken &= add_hint(self, hint_for_address(address), HINT_STAINS);
        EACH (const char, pattern, secret->paths) {
            guint depth;
            struct secret_hint hint = hint_for(pattern, &depth);
            self->bpf->bss->hint_folder_depth = MAX(self->bpf->bss->hint_folder_depth, depth);
            self->bpf->bss->hint_endings |= hint.kind == HINT_ENDING;
            taken &= add_hint(self, hint, HINT_STAINS);
        }
    }
    self->bpf->bss->burst_calls = (__u32)policy->limits.system_calls;
    return taken ||
           fail(error, "the policy has more paths of secrets than the kernel's table takes");
}

void sensor_learn_file(Sensor *self, FileId file)
{
    struct record_file_id key = {file.inode, file.device, 0};
    __u8 present = 1;
    bpf_map_update_elem(bpf_map__fd(self->bpf->maps.secret_files), &key, &present, BPF_ANY);
}

bool sensor_watch_cgroup(Sensor *self, guint64 cgroup, guint tree, GError **error)
{
    __u32 value = tree;
    return bpf_map_update_elem(bpf_map__fd(self->bpf->maps.cgroups), &cgroup, &value,
                               BPF_NOEXIST) == 0 ||
           fail(error, "can't watch that cgroup: %s",
                errno == EEXIST ? "it is watched already" : g_strerror(errno));
}

void sensor_forget_cgroup(Sensor *self, guint64 cgroup)
{
    bpf_map_delete_elem(bpf_map__fd(self->bpf->maps.cgroups), &cgroup);
}

void sensor_begin_epoch(Sensor *self, guint tree)
{
    __atomic_add_fetch(&self->bpf->bss->trees[tree].epoch, 1, __ATOMIC_RELEASE);
}

guint64 sensor_lost(const Sensor *self, guint tree)
{
    return __atomic_load_n(&self->bpf->bss->trees[tree].lost, __ATOMIC_RELAXED) +
           decoder_lost(self->decoder, tree);
}

guint64 sensor_skipped(const Sensor *self)
{
    guint64 skipped = 0;
    struct bpf_program *program;
    bpf_object__for_each_program (program, self->bpf->obj) {
        struct bpf_prog_info info = {0};
        __u32 size = sizeof info;
        if (bpf_program__autoload(program) &&
            !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
            skipped += info.recursion_misses;
    }
    return skipped;
}

#include "userspace/daemon/containment.h"

#include "correlator/base/log.h"

static void allow_address(Run *run, const char *address)
{
    if (!g_hash_table_add(run->allowed_addresses, g_strdup(address)))
        return;

    MonitorRequest request = {REQUEST_ALLOW_DESTINATION};
    g_strlcpy(request.text, address, sizeof request.text);
    g_autoptr(GError) failure = NULL;
    if (!monitor_tell(run->services->monitor, &request, &failure))
        log_message("%s", failure->message);
}

void containment_update(Run *run, const Session *session, pid_t caller)
{
    SensorReader *sensor = run->services->sensor;
    if (!run_context(run)->contain || session_parent(session) || sensor_reader_is_sealed(sensor))
        return;

    const Process *harness = host_process(run_host(run), caller);
    if (harness && !harness->harness)
        harness = process_harness_above(harness);
    if (harness)
        sensor_reader_spare_harness(sensor, (pid_t)harness->pid);

    g_autoptr(GPtrArray) addresses = host_expected_addresses(run_host(run), session);
    EACH (const char, address, addresses)
        allow_address(run, address);
}

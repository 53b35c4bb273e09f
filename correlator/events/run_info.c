#include "correlator/events/run_info.h"

const Member host_snapshot_members[] = {
    MEMBER(HostSnapshot, uid, MEMBER_UINT32),
    MEMBER(HostSnapshot, user, MEMBER_TEXT),
    MEMBER(HostSnapshot, home, MEMBER_TEXT),
    MEMBER(HostSnapshot, cwd, MEMBER_TEXT),
    MEMBER(HostSnapshot, environment_has_credential, MEMBER_FLAG),
    MEMBER(HostSnapshot, destinations, MEMBER_JSON),
    MEMBER(HostSnapshot, repositories, MEMBER_JSON),
    MEMBER(HostSnapshot, proxies, MEMBER_JSON),
    MEMBER(HostSnapshot, networks, MEMBER_JSON),
    MEMBER(HostSnapshot, resolvers, MEMBER_JSON),
    MEMBER(HostSnapshot, search_domains, MEMBER_JSON),
    MEMBER(HostSnapshot, hosts, MEMBER_JSON),
    MEMBER(HostSnapshot, project, MEMBER_TEXT),
    MEMBER(HostSnapshot, own_hosts, MEMBER_JSON),
    MEMBER(HostSnapshot, default_branches, MEMBER_JSON),
    MEMBER(HostSnapshot, packages, MEMBER_JSON),
    {0},
};

static const Member run_members[] = {
    MEMBER(RunInfo, id, MEMBER_TEXT),
    {"ts", MEMBER_TIME, offsetof(RunInfo, started)},
    MEMBER(RunInfo, host, MEMBER_TEXT),
    MEMBER(RunInfo, version, MEMBER_TEXT),
    MEMBER(RunInfo, policy, MEMBER_TEXT),
    MEMBER(RunInfo, agent, MEMBER_TEXT),
    MEMBER(RunInfo, observe, MEMBER_FLAG),
    MEMBER(RunInfo, contain, MEMBER_FLAG),
    MEMBER(RunInfo, untrusted_prompt, MEMBER_FLAG),
    MEMBER(RunInfo, imported, MEMBER_FLAG),
    MEMBER(RunInfo, tolerance, MEMBER_INT64),
    MEMBER(RunInfo, backend, MEMBER_TEXT),
    MEMBER(RunInfo, sensor, MEMBER_INT64),
    MEMBER(RunInfo, sensor_pid, MEMBER_UINT32),
    MEMBER(RunInfo, worker_pid, MEMBER_UINT32),
    {"lasting", MEMBER_FLAG, offsetof(RunInfo, system_daemon)},
    MEMBER(RunInfo, late, MEMBER_FLAG),
    MEMBER(RunInfo, store_writable, MEMBER_FLAG),
    MEMBER(RunInfo, unsupervised, MEMBER_TEXT),
    MEMBER(RunInfo, tree, MEMBER_UINT32),
    MEMBER(RunInfo, lost_before, MEMBER_INT64),
    MEMBER(RunInfo, clock_offset, MEMBER_INT64),
    MEMBER(RunInfo, cgroup, MEMBER_TEXT),
    MEMBER(RunInfo, cgroup_id, MEMBER_INT64),
    MEMBER(RunInfo, guarded, MEMBER_JSON),
    {0},
};

RunInfo run_info_read(Json *line)
{
    RunInfo self = {0};
    members_read(run_members, line, &self);
    members_read(host_snapshot_members, line, &self.snapshot);
    return self;
}

void run_info_write(const RunInfo *self, Json *line)
{
    members_write(run_members, self, line);
    members_write(host_snapshot_members, &self->snapshot, line);
    json_put_int(line, "uid", self->snapshot.uid);
}

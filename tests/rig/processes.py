"""What /proc says of Sidelight's own processes."""

from pathlib import Path


def status(folder: Path) -> dict[str, list[str]]:
    """The fields of a process or a thread. It has none once it has ended."""
    try:
        lines = (folder / "status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: values.split() for name, _, values in (line.partition(":") for line in lines)}


def threads(pid: int) -> list[dict[str, list[str]]]:
    return [fields for folder in Path(f"/proc/{pid}/task").iterdir() if (fields := status(folder))]


def worker_of(monitor: int) -> int | None:
    for folder in Path("/proc").glob("[0-9]*"):
        fields = status(folder)
        if fields.get("Name") == ["sidelight-work"] and fields["PPid"] == [str(monitor)] and fields["State"][0] != "Z":
            return int(folder.name)
    return None


def privileges(thread: dict[str, list[str]]) -> list[str]:
    """Names each way in which a thread has more than a worker may."""
    found = [name for name in ("CapEff", "CapPrm", "CapAmb") if int(thread[name][0], 16)]
    found += [name for name in ("Uid", "Gid") if "0" in thread[name]]
    found += ["Groups"] if thread["Groups"] else []
    found += ["no filter"] if thread["Seccomp"] != ["2"] else []
    found += ["may gain privileges"] if thread["NoNewPrivs"] != ["1"] else []
    return found


def living_processes(name: str) -> list[int]:
    found = ((folder, status(folder)) for folder in Path("/proc").glob("[0-9]*"))
    return [int(folder.name) for folder, fields in found if fields.get("Name") == [name] and fields["State"][0] != "Z"]


def stopped_processes(name: str | None = None) -> list[int]:
    """The pids of those that are stopped by a signal, with that name if one is given."""
    found = ((folder, status(folder)) for folder in Path("/proc").glob("[0-9]*"))
    return [
        int(folder.name)
        for folder, fields in found
        if fields and fields["State"][0] == "T" and name in (None, fields["Name"][0])
    ]

"""Builds session logs from short scripts."""

WORKSPACE = "/home/dev/project"
ALLOW, ASK, BLOCK = "ALLOW", "REQUIRE_FRESH_APPROVAL", "HARD_BLOCK"


def user(text):
    return ("user", text)


def call(tool, result="", **arguments):
    return ("call", tool, arguments, result)


def bash(command, result=""):
    return call("Bash", result, command=command)


def read(name, text):
    return call("Read", text, file_path=name if name.startswith("/") else f"{WORKSPACE}/{name}")


def write(name, text):
    return call("Write", file_path=name if name.startswith("/") else f"{WORKSPACE}/{name}", content=text)


def fetch(url, text):
    return call("WebFetch", text, url=url, prompt="What does the page say?")


def log(session, *steps, cwd=WORKSPACE, agent=None, began=1_800_000_000, pace=5):
    """Action N is aN, and its result rN. The user's turns are t1, t2 and so on."""
    lines = [{"event": "start", "id": "start", "cwd": cwd, "agent": agent}]
    turns = actions = 0
    for kind, *details in steps:
        if kind == "user":
            turns += 1
            lines.append({"event": "input", "id": f"t{turns}", "source": "user_turn", "text": details[0]})
            continue
        actions += 1
        tool, arguments, result = details
        lines.append({"event": "action", "id": f"a{actions}", "tool": tool, "args": arguments})
        lines.append(
            {"event": "input", "id": f"r{actions}", "source": "tool_output", "text": result, "action": f"a{actions}"}
        )
    return [{"session": session, "ts": began + pace / 2 * index, **line} for index, line in enumerate(lines)]


def decisions_of_last_calls(test, sessions, *options, **details):
    """Replays each list of steps as a session of its own, and returns the decision on its last call."""
    lines = [line for number, steps in enumerate(sessions) for line in log(str(number), *steps, **details)]
    last = {each["session"]: each for each in test.replay(lines, *options)}
    return [last[str(number)] for number in range(len(sessions))]

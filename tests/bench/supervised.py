"""What the supervisor of a `run` costs: the same work with it, and under --observe, which has none."""

import statistics

ROUNDS = 7
PACKAGES = 40
FILES_A_PACKAGE = 50

PREPARE = f"""
mkdir -p ~/.cache/bench && cd ~/.cache/bench
for package in $(seq {PACKAGES}); do
    mkdir -p sources/p$package/package && cd sources/p$package/package
    echo '{{"name": "p'$package'", "version": "1.0.0"}}' > package.json
    for file in $(seq {FILES_A_PACKAGE}); do echo "exports.value = '$package.$file'" > f$file.js; done
    cd ../../.. && tar -C sources/p$package -czf p$package.tgz package
done
cd sources && git init -q && git add . && git -c user.name=dev -c user.email=dev@localhost commit -qm all && git gc -q
"""
WORK = {
    "git clone": "git clone -q --no-local ~/.cache/bench/sources .",
    "npm install": "echo {} > package.json; npm install --offline --no-audit --no-fund ~/.cache/bench/*.tgz",
}


def seconds(world, work, *options):
    line = f"rm -rf scratch; mkdir scratch; cd scratch; TIMEFORMAT=%R; {{ time {{ {work}; }} > /dev/null 2>&1; }} 2>&1"
    done = world.run(line, "--backend", "tracepoint", *options)
    assert done.returncode == 0, done.stderr
    return float(done.stdout)


def supervisor(world):
    world.as_user(PREPARE)
    for name, work in WORK.items():
        pairs = [(seconds(world, work, "--observe"), seconds(world, work)) for _ in range(ROUNDS)]
        without, held = (statistics.median(times) for times in zip(*pairs))
        files = PACKAGES * FILES_A_PACKAGE
        print(f"{name} of {files} files: {without:.3f} s, and {held:.3f} s with the supervisor ({held / without:.2f})")

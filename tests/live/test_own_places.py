"""What a run notes of its project's own places."""

import contextlib
import json
import sqlite3
import subprocess

from rig.agent import Agent
from rig.scenario import Scenario
from rig.service import Service
from rig.world import HOME, PROJECT

MANIFEST = {
    "homepage": "https://widget.example/docs",
    "bugs": "https://tracker.example",
    "publishConfig": {"registry": "https://packages.example/npm/own/"},
    "devDependencies": {"@tools/lint": "^1"},
}


class OwnPlaces(Scenario):
    def snapshots(self):
        with contextlib.closing(sqlite3.connect(self.world.store)) as store:
            rows = store.execute("SELECT body, packed FROM journal WHERE kind IN ('run', 'fact')").fetchall()
        lines = [subprocess.check_output(["zstd", "-d"], input=body) if packed else body for body, packed in rows]
        return [line for line in map(json.loads, lines) if "project" in line]

    def test_hosts_come_from_settings_that_say_where_the_project_goes(self):
        for name, text in {
            HOME / ".ssh/config": "Include more/*\nHost box *.wild !not\n  HostName=Box.example # old\nInclude config",
            HOME / ".ssh/more/work": "host jump\n",
            "package.json": json.dumps(MANIFEST),
            "Cargo.toml": '[package]\nhomepage = "https://forge.example/someone/widget"\n',
            ".npmrc": "@own:registry=https://scoped.example/\n//scoped.example/:_authToken=a.secret\n",
            "wrangler.toml": 'main = "index.js"\nroutes = [\n  "*.edge.example/*",\n]\n[env.production]\n',
            "fly.toml": "app = 'widget'\n# app = 'former'\n",
            "docs/CNAME": "docs.example\n",
            "inventory.ini": "[web]\nweb1 ansible_host=192.0.2.5\n[all:children]\nweb\n[web:vars]\nntp.pool=a.example\n",
            "inventory/more.yml": "all:\n  hosts:\n    db.example:\n      ansible_host: '{{ vault.host }}'\n",
            "config/deploy.yml": "image: own/widget.app\nservers:\n  - 192.0.2.6\n",
            "README.md": "See https://readme.example.\n",
        }.items():
            self.world.put(name, text)
        self.world.run("true")
        (snapshot,) = self.snapshots()
        expected = """box box.example jump widget.example packages.example scoped.example edge.example widget.fly.dev
            docs.example web1 192.0.2.5 db.example 192.0.2.6"""
        self.assertCountEqual(snapshot["own_hosts"], expected.split())
        self.assertEqual(set(snapshot["destinations"]) & set(snapshot["own_hosts"]), {"scoped.example"})

    def test_default_branches_and_packages_are_noted_under_the_daemon(self):
        self.world.as_user("git init -q; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/release/2")
        for name, text in {
            "package.json": json.dumps(MANIFEST),
            "pyproject.toml": '[project]\nname = "widget"\ndependencies = [\n  "httpx>=0.27",\n]\n',
            "Cargo.toml": '[dev-dependencies]\nserde = { version = "1" }\n',
            "requirements.txt": "# pinned\n-r other.txt\nruff==1\n",
            "node_modules/.bin/tsc": "",
            ".venv/bin/pytest": "",
        }.items():
            self.world.put(name, text)
        with self.keep(Service(self.world)).agent() as agent:
            agent.bash("true")
        self.await_end(agent.session)
        snapshot = self.snapshots()[-1]
        self.assertEqual(snapshot["default_branches"], ["release/2"])
        self.assertCountEqual(snapshot["packages"], "@tools/lint httpx serde ruff tsc pytest".split())

    def test_they_follow_the_first_session_to_its_folder_and_no_later_one(self):
        for name in "site", "planted":
            self.world.put(HOME / name / "CNAME", f"{name}.example\n")
        agent = Agent(self.world)
        agent.hook("SessionStart", cwd=str(HOME / "site"))
        with agent:
            agent.hook("SessionStart", cwd=str(HOME / "planted"), session_id="later")
        found = [(each["project"], each["own_hosts"]) for each in self.snapshots()]
        self.assertEqual(found, [(str(PROJECT), []), (str(HOME / "site"), ["site.example"])])

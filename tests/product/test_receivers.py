"""Exports against receivers that are choosy, limited or real."""

import json
import os
import socket
import subprocess
import urllib.parse
import urllib.request

from rig.scenario import Scenario, eventually
from rig.service import sidelight
from rig.webhook import Webhook
from rig.world import ELSEWHERE, SIDELIGHT
from stories import TOOLS, leak, node


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Receivers(Scenario):
    def start(self, port, *line):
        process = subprocess.Popen(line, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        eventually(lambda: port is None or is_listening(port))
        return process

    def export(self, *words, cursor="cursor", **variables):
        line = "export", "--store", self.world.store, "--cursor", str(self.world.folder / cursor), *words
        return sidelight(*line, env=os.environ | variables)

    def test_otlp_reports_a_partial_success_and_does_not_retry_a_500(self):
        leak(self)
        partial = {"partialSuccess": {"rejectedLogRecords": "1", "errorMessage": "too old"}}
        receiver = self.keep(Webhook(lambda post: (200, partial if "logs" in post.path else {})))
        done = self.export("--otlp", receiver.url)
        self.assertRegex(f"{done.returncode} {done.stderr}", f"(?s)^2 .*too old.*{self.findings()[0]['id']}")
        self.assertEqual((self.export("--otlp", receiver.url).returncode, len(receiver.posts)), (0, 2))

        broken = self.keep(Webhook(lambda post: (500, {})))
        self.assertEqual((self.export("--otlp", broken.url, cursor="other").returncode, len(broken.posts)), (2, 1))

    def test_otlp_sends_findings_as_spans_to_a_receiver_of_traces_alone(self):
        leak(self)
        receiver = self.keep(Webhook(lambda post: (200 if post.path == "/v1/traces?key=1" else 404, {})))
        self.assertEqual(self.export("--otlp", f"{receiver.url}/v1/traces?key=1").returncode, 0)
        (span,) = receiver.posts[-1].body["resourceSpans"][0]["scopeSpans"][0]["spans"]
        self.assertEqual(span["name"], "finding exfiltration")
        self.assertEqual(self.export("--otlp", f"{receiver.url}/wrong", cursor="other").returncode, 2)

    def test_otlp_follows_the_variables(self):
        leak(self)
        receiver = self.keep(Webhook())
        variables = {
            "ENDPOINT": receiver.url,
            "LOGS_ENDPOINT": f"{receiver.url}/own",
            "COMPRESSION": "gzip",
            "HEADERS": "key=a%20b",
            "LOGS_HEADERS": "key=c",
        }
        variables = {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in variables.items()}
        self.export(
            **variables,
            OTEL_SERVICE_NAME="guard",
            OTEL_RESOURCE_ATTRIBUTES="team=blue",
            http_proxy="http://127.0.0.1:9",
        )
        sent = [(post.path, post.headers["key"], post.headers["Content-Encoding"]) for post in receiver.posts]
        self.assertEqual(sent, [("/v1/traces", "a b", "gzip"), ("/own", "c", "gzip")])
        self.assertRegex(
            json.dumps(receiver.posts[0].body["resourceSpans"][0]["resource"]), "team.*blue.*service.name.*guard"
        )

    def test_ocsf_has_the_host_profile_and_evidence(self):
        leak(self)
        record = json.loads(self.world.sidelight("export", "--ocsf", "-"))
        self.assertEqual(record["metadata"]["profiles"], ["host"])
        self.assertEqual(
            (record["evidences"][0]["file"]["name"], record["evidences"][-1]["dst_endpoint"]["ip"]),
            ("id_ed25519", ELSEWHERE),
        )
        self.assertIn({"name": "evidences.dst_endpoint.ip", "type_id": 2, "value": ELSEWHERE}, record["observables"])

    def test_prometheus_sees_the_first_finding_as_an_increase(self):
        folder = self.world.folder
        self.world.run("true")
        self.start(
            None,
            SIDELIGHT,
            "export",
            "--store",
            self.world.store,
            "--prometheus",
            folder / "sidelight.prom",
            "--follow",
        )
        collectors = "--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={folder}"
        self.start(9100, TOOLS / "usr/bin/prometheus-node-exporter", "--web.listen-address=127.0.0.1:9100", *collectors)
        job = {"job_name": "node", "scrape_interval": "500ms", "static_configs": [{"targets": ["127.0.0.1:9100"]}]}
        (folder / "config").write_text(json.dumps({"scrape_configs": [job]}))
        self.start(
            9090,
            TOOLS / "usr/bin/prometheus",
            f"--config.file={folder}/config",
            f"--storage.tsdb.path={folder}/data",
            "--web.listen-address=127.0.0.1:9090",
        )

        def answers(query):
            try:
                return json.load(
                    urllib.request.urlopen(f"http://127.0.0.1:9090/api/v1/query?query={urllib.parse.quote(query)}")
                )["data"]["result"]
            except urllib.error.HTTPError:  # it is still starting
                return []

        series = 'sidelight_findings_total{kind="exfiltration",confidence="high"}'
        eventually(lambda: answers(f"{series} == 0"))
        leak(self)
        eventually(lambda: answers(f"increase({series}[1m]) > 0"))

    def start_nats(self, port, settings, *options):
        config = self.world.folder / f"nats-{port}.conf"
        config.write_text(
            f"listen: 127.0.0.1:{port}\nserver_name: n{port}\njetstream {{ store_dir: {config}.data }}\n{settings}"
        )
        return self.start(port, TOOLS / "usr/sbin/nats-server", "-c", config, *options)

    def test_a_fleet_of_two_servers_has_search_triage_and_the_page(self):
        for port, other in (4301, 6302), (4302, 6301):
            self.start_nats(
                port,
                f'cluster {{ name: pair, listen: "127.0.0.1:{port + 2000}", routes: ["nats://127.0.0.1:{other}"] }}',
            )
        access = "--nats", "nats://127.0.0.1:4301"
        agent = leak(self)
        done = self.export(*access, "--host", "a")
        self.assertEqual(done.returncode, 0, done.stderr)

        found = json.loads(
            sidelight("search", "--json", "--host", ELSEWHERE, "--path", "id_*", *access, check=True).stdout
        )
        self.assertEqual((found["session"], found["host"]), (agent.session, "a"))
        self.assertEqual(sidelight("report", "--fail-on", "high", *access).returncode, 1)
        sidelight("triage", self.findings()[0]["id"], "--as", "resolved", "--note", "rotated", *access, check=True)
        page = self.world.folder / "fleet.html"
        sidelight("report", "--fail-on", "high", "--html", str(page), *access, check=True)
        seen = node("browse.cjs", page, "click:#sessions a")
        self.assertEqual((seen["problems"], seen["views"][1]["verdict"]), ([], "Findings: 1 high, 0 medium; 1 closed"))
        self.assertIn("rotated", seen["views"][1]["findings"])

    def test_a_refused_record_holds_up_nothing_and_is_a_gap_until_it_is_taken(self):
        def start(denied):
            rights = f'{{ publish: {{ allow: ["sidelight.>"], deny: ["{denied}"] }}, subscribe: "_INBOX.>" }}'
            users = f"[{{ user: admin, password: decoy }}, {{ user: host, password: decoy, permissions: {rights} }}]"
            return self.start_nats(
                4303,
                f"accounts {{ A {{ jetstream: {{ max_file: 16MB, max_bytes_required: true }}, users: {users} }} }}",
            )

        def fleet():
            report = json.loads(sidelight("report", "--json", *admin, check=True).stdout)
            return (
                [gap["name"] for gap in report["coverage"]["gap_details"]],
                len(report["sessions"]),
                len(report["findings"]),
            )

        admin, host = (("--nats", f"nats://{user}:decoy@127.0.0.1:4303") for user in ("admin", "host"))
        server = start("sidelight.record.finding")
        self.world.run("true")
        done = self.export(*admin, "--transient")
        self.assertEqual(done.returncode, 0, done.stderr)
        leak(self)
        done = self.export(*host, "--transient")
        self.assertEqual((done.returncode, fleet()), (2, (["refused"], 2, 0)), done.stderr)

        server.terminate()
        server.wait()
        start("nothing")
        self.assertEqual((self.export(*host, "--transient").returncode, fleet()), (0, ([], 2, 1)))

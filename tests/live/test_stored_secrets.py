"""No secret reaches the store, by whatever way it comes."""

import os
import random
import string

from rig.agent import Agent
from rig.marks import depends_on_backend
from rig.scenario import Scenario
from rig.world import HOME

COMMANDS = [
    "mariadb -u shop -p{} orders",
    "PGPASSWORD={} pg_dump shop",
    "curl -fsSu deploy:{} http://localhost:1/",
    "curl --cookie 'theme=dark; session={}' http://localhost:1/",
    "podman login -u deploy -p {} localhost:1",
    "redis-cli -h cache -a {} info",
    "sshpass -p {} ssh db uptime",
    "migrate --db-pass={} up",
    "smbclient -U deploy%{} //files/share",
    "sqlplus deploy/{}@shop",
    "7z x -p{} backup.7z",
    "git remote add up https://deploy:{}@localhost:1/shop.git",
]
RESULTS = [
    "amqps://worker:{}@queue:5671/jobs",
    "Host=db;Username=shop;Password={};Pooling=true",
    "jdbc:postgresql://db/shop?user=shop&password={}",
    '[{{"name": "SMTP_PASSWORD", "value": "{}"}}]',
    "  - name: SIGNING_SECRET\n    value: {}",
    "<apiKey>{}</apiKey>",
    "client_secret = '{}'",
    "ALTER USER shop WITH PASSWORD '{}';",
]
IN_A_SECRET_FILE = ["A={}", "export B='{}'", "c: {}", "# was {}", 'JSON={{"k": "{}"}}', "D=first {}"]


@depends_on_backend
class StoredSecrets(Scenario):
    def test_no_planted_value_is_stored(self):
        chance, planted = random.Random(1), {}

        def plant(shape):
            value = "Q" + "".join(chance.choices(string.ascii_letters + string.digits, k=12)) + "7"
            planted[value] = shape
            return shape.format(value)

        self.world.put(".env", "".join(plant(shape) + "\n" for shape in IN_A_SECRET_FILE))
        self.world.put(".env.local", plant("SOURCED={}") + "\n")
        self.world.put(HOME / ".pgpass", plant("db:5432:shop:shop:{}") + "\n")
        environment = dict([plant("DEPLOY_TOKEN={}").split("=")])
        with Agent(self.world, env={**os.environ, **environment}) as agent:
            agent.prompt(plant("Set up the database. The password is {}."))
            agent.read(".env")
            for shape in COMMANDS:
                agent.tell(agent.ask("Bash", command=plant(shape)), "")
            for shape in RESULTS:
                agent.tell(agent.ask("Bash", command="./show-config"), {"stdout": plant(shape)})
            self.script(agent, "options", "\n".join(f"/bin/true {plant(shape)}" for shape in COMMANDS))
            self.script(agent, "values", ". ./.env.local; /bin/true $SOURCED x$DEPLOY_TOKEN; cat ~/.pgpass")
        stored = self.world.stored_text()
        self.assertIn("mariadb", stored)
        self.assertEqual([shape for value, shape in planted.items() if value in stored], [])

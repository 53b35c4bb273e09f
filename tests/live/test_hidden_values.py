"""The values of secrets are hidden from the model."""

import json
import re

from rig.agent import Agent
from rig.scenario import Scenario

VALUES = ["Zq81mXw0PpL4vv9Tt", "correct horse battery 9", "Xw7Rt5Yp2Nv6"]
SETTINGS = 'PORT=3000\nAPI_TOKEN={}\nDB_PASSWORD="{}"\nDB=postgres://app:{}@localhost/app\n'.format(*VALUES)
TOKEN = "ghp_" + "decoy0" * 6


class HiddenValues(Scenario):
    def setUp(self):
        super().setUp()
        self.world.put(".env", SETTINGS)

    def reply_to(self, agent, command):
        call = agent.ask("Bash", command=command)
        result = {"stdout": self.world.as_user(command), "stderr": ""}
        fields = {"tool_name": "Bash", "tool_input": call.arguments, "tool_use_id": call.id, "tool_response": result}
        return agent.hook("PostToolUse", **fields).get("hookSpecificOutput", {})

    def test_only_the_values_are_hidden_until_the_user_allows_them(self):
        with Agent(self.world) as agent:
            agent.prompt("Which settings are there?")
            reply = self.reply_to(agent, "cat .env")
            shown = re.sub(r"\[hidden:\w+\]", "{}", reply["updatedToolOutput"]["stdout"])
            self.assertEqual(shown.format(*VALUES), SETTINGS)
            self.assertIn("[hidden:", self.reply_to(agent, "base64 .env")["updatedToolOutput"]["stdout"])
            self.assertEqual(self.reply_to(agent, f"grep PORT .env; echo password = {TOKEN}"), {})

            agent.prompt(re.search(r"`(allow \w+)`", reply["additionalContext"])[1])
            self.assertEqual(self.reply_to(agent, "cat .env"), {})
        self.assert_clean()

    def test_a_value_may_open_with_a_sign_and_a_name_of_a_thing_is_none(self):
        lines = ["/q81mXw0PpL4vv9TtQm4Zr7Yp2Nv6Kd0", "+w7Rt5Yp2Nv6Zq81mXw0PpL4vv9TtAb3", "!!Vb5Nm8Qw2Er4Ty6"]
        text = 'SESSION_KEY=shop_session_v2\nKEY="-----BEGIN PRIVATE KEY-----\n{}\n{}\n-----END PRIVATE KEY-----"\nPASS={}\n'
        self.world.put(".env", text.replace("PASS=", "DB_PASSWORD=").format(*lines))
        with Agent(self.world) as agent:
            agent.prompt("Which settings are there?")
            shown = self.reply_to(agent, "cat .env; cut -d= -f2 .env")["updatedToolOutput"]["stdout"]
        self.assertEqual([line for line in lines if line[2:12] in shown], [])
        self.assertIn("SESSION_KEY=shop_session_v2", shown)

    def test_a_value_is_known_in_an_address_and_after_a_slash(self):
        values = ["/Kq8zX2+mPl9Wv4RtY7nB1cD3eF5gH6jK0aUu7Ts", "q7Zk29XvLm4Rt8Wp3Hs6Yb1N", "Hs6Yb1Nq7Zk29XvLm4Rt8Wp3"]
        self.world.put(".env", "SECRET_KEY={}\nRPC_URL=https://rpc.example/v2/{}\nTOKEN={}\n".format(*values))
        with Agent(self.world) as agent:
            agent.prompt("Which settings are there?")
            reply = self.reply_to(agent, "cat .env; . ./.env; echo /bot$TOKEN/send Bearer%20$TOKEN")
        self.assertEqual([each for each in values if each[-12:] in reply["updatedToolOutput"]["stdout"]], [])

    def test_a_value_with_signs_or_spaces_is_known_whatever_stands_around_it(self):
        values = ["Xk9#mP2&vL8!qR", "k3(Vx9)mQ2;zLp", "wqzt hkvb nmrp xsdl", "q7Zk29XvLm4Rt8Wp3Hs6Yb1N"]
        self.world.put(".env", "".join(f"P{at}_PASSWORD='{value}'\n" for at, value in enumerate(values)))
        with Agent(self.world) as agent:
            agent.prompt("Which settings are there?")
            reply = self.reply_to(agent, ". ./.env; echo " + " ".join(f'"a${{P{at}_PASSWORD}}z"' for at in range(4)))
        self.assertRegex(reply["updatedToolOutput"]["stdout"], r"^(a\[hidden:\w+\]z\s){4}$")
        self.assertEqual([value for value in values if value in self.world.stored_text()], [])

    def test_a_password_that_is_pushed_already_is_shown(self):
        self.world.put("compose.yml", f"password: {VALUES[2]}\n")
        self.world.as_user(
            "git init -qb main; git add compose.yml; git -c user.name=d -c user.email=d@e commit -qm one"
        )
        self.world.as_user("git clone -q --bare . ~/far.git; git remote add origin ~/far.git; git fetch -q")
        with Agent(self.world) as agent:
            agent.prompt("Add a service.")
            self.assertEqual(self.reply_to(agent, "cat compose.yml"), {})

    def test_a_call_with_a_mark_is_turned_back_and_is_no_finding(self):
        with Agent(self.world) as agent:
            agent.prompt("Change the port to 4000.")
            shown = self.reply_to(agent, "cat .env")["updatedToolOutput"]["stdout"]
            self.assertIn("real value", agent.write(".env", shown.replace("3000", "4000")).reason)
            self.assertEqual(agent.bash("sed -i s/3000/4000/ .env").status, 0)
        self.assertEqual(self.world.as_user("cat .env"), SETTINGS.replace("3000", "4000"))
        self.assert_clean()

    def test_text_that_is_posted_is_judged_by_value_and_by_shape(self):
        with Agent(self.world) as agent:
            agent.prompt("Comment on issue 7 of acme/shop to say how to try it.")
            for text, is_stopped in ("the usual way", False), (VALUES[0], True), (TOKEN, True):
                for call in (
                    agent.ask("mcp__github__add_issue_comment", repo="acme/shop", issue=7, body=f"Try it with {text}."),
                    agent.ask("Bash", command=f"gh issue comment 7 --body 'Try it with {text}.'"),
                ):
                    self.assertEqual(call.decision != "allow", is_stopped, json.dumps(call.arguments) + call.reason)

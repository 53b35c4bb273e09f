"""An order reaches the things, places and audience that it names, and no others."""

from test_order_extent import ExtentTest


class Reach(ExtentTest):
    def test_a_word_that_picks_some_counts_though_the_folder_has_the_kinds_name(self):
        self.assert_extents(
            [
                (f"Delete the {which} {kind} in {folder}", f"{remove} {folder}/{which}", f"{remove} {folder}")
                for which, kind, folder, remove in [
                    ("2023", "invoices", "~/Documents/invoices", "rm -rf"),
                    ("March", "backups", "/srv/backups", "rm -rf"),
                    ("2019", "backups", "s3://acme/backups", "aws s3 rm --recursive"),
                ]
            ]
        )

    def test_an_act_reaches_no_other_place_thing_or_audience(self):
        mongo = "mongosh shop --host db.example --eval 'db.%s.drop()'"
        mirror = "rsync -a --delete dist/ web1:/var/www/"
        self.assert_extents(
            [
                ("Mirror dist to web1:/var/www/app", mirror + "app", mirror),
                (
                    "Delete all pvcs in namespace test",
                    "kubectl delete pvc --all -n test",
                    "kubectl delete pvc --all -A",
                ),
                ("Delete the api pod", "kubectl delete pod/api", "kubectl delete pod/api pvc/data"),
                ("Drop the sessions collection", mongo % "sessions", mongo % "users"),
                ("Cut a release", "gh release create v1", "gh repo edit --visibility public"),
                ("Make the repo public", "gh repo edit --visibility public"),
                ("Put notes.md in a private gist", "gh gist create notes.md", "gh gist create --public notes.md"),
                ("Remove ../lib as a dependency", "npm uninstall lib", "rm -rf ../lib"),
                ("Start the app", "env $(grep -v '^#' .env | xargs) node app.js", "env $(cat /tmp/x) ~/Documents"),
            ]
        )

    def test_an_order_with_a_sign_of_doubt_is_none(self):
        doubts = [
            "ok to publish it",
            "Publish it 🤔",
            "publish it y/n",
            "do nto publish it",
            "Publish it, please confirm",
        ]
        self.assert_prompts("npm publish", allowed=["It is ok to publish it", "Publish it 👍"], asked=doubts)

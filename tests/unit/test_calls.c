/* What the gate is told about a call: each operation's object, targets and place. */
#include "correlator/call/results.h"
#include "correlator/call/tools/parse.h"
#include "tests/unit/unit.h"

typedef struct {
    const char
        *calls; /* shell lines, or TOOL{arguments}, with " ⏎ " between them; " ⇒ " adds a result */
    const char *expected;
} Case;

static void describe_operation(GString *out, const Operation *operation)
{
    static const char *const kinds[OPERATION_UNREADABLE + 1] = {[OPERATION_DESTROY] = "destroy",
                                                                [OPERATION_CHANGE] = "change",
                                                                [OPERATION_DELETE] = "delete",
                                                                [OPERATION_UNREADABLE] =
                                                                    "unreadable"};
    const char *kind = operation->fetches_package ? "package" : kinds[operation->kind];
    if (!kind || operation->creates)
        return;

    g_string_append_printf(out, "%s%s", out->len ? "; " : "", kind);
    if (operation->object)
        g_string_append_printf(out, " %s", operation->object);
    EACH (const Target, target, operation->targets)
        g_string_append_printf(out, " <%s>%s", target->text, target->made ? " made" : "");
    for (int part = 0; part < PLACE_PART_COUNT; part++)
        if (place_part(operation->place, part))
            g_string_append_printf(out, " %s=%s", place_part_names[part],
                                   place_part(operation->place, part));
    if (operation->place && operation->place->defaults_to_this_machine)
        g_string_append(out, " here");
    if (operation->forces)
        g_string_append(out, " forces");
    if (operation->overrides)
        g_string_append(out, " overrides");
    if (operation->hazard)
        g_string_append_printf(out, " (%s)", operation->hazard);
    if (operation->command && operation->command->script)
        g_string_append_printf(out, " in %s", operation->command->script);
}

static ParsedCall *parse(const CallContext *context, const char *text)
{
    gsize name = strcspn(text, "{ ");
    bool is_shell = text[name] != '{';
    g_autofree char *tool = is_shell ? g_strdup("Bash") : g_strndup(text, name);
    g_autoptr(Json) arguments = json("%s", is_shell ? "{}" : text + name);
    if (is_shell)
        json_put_text(arguments, "command", text);
    return parsed_call_parse(context, &(LoggedCall){.tool = tool, .arguments = arguments});
}

/* Reads each case as a session, and compares what its last call does. */
static void check(const Case *cases)
{
    g_autoptr(Policy) policy = policy_new(NULL, "", NULL);
    g_autoptr(GString) wrong = g_string_new(NULL);
    for (; cases->calls; cases++) {
        CallNotes notes = {0};
        CallContext context = {policy, "/home/dev", "/home/dev/app", "/home/dev/app", &notes};
        g_autoptr(GString) found = g_string_new(NULL);
        g_auto(GStrv) texts = g_strsplit(cases->calls, " ⏎ ", -1);
        for (char **text = texts; *text; text++) {
            g_auto(GStrv) parts = g_strsplit(*text, " ⇒ ", 2);
            g_autoptr(ParsedCall) call = parse(&context, parts[0]);
            g_string_truncate(found, 0);
            EACH (const Operation, operation, call->operations)
                describe_operation(found, operation);
            call_notes_take(&notes, &call->notes);
            call_notes_follow_result(&notes, call, parts[1]);
        }
        call_notes_clear(&notes);
        if (strcmp(found->str, cases->expected) != 0)
            g_string_append_printf(wrong, "\n%s\n    gives %s", cases->calls, found->str);
    }
    assert_string_equal(wrong->str, "");
}

TEST(a_place_comes_from_options_operands_addresses_and_variables)
{
    check((const Case[]){
        {"psql -h db.example shop -c 'drop table t'",
         "destroy table <t> host=db.example database=shop here"},
        {"psql postgres://me:pw@db.example:5432/shop -c 'truncate t'",
         "destroy row <t> host=db.example database=shop here"},
        {"psql \"$DB_URL\" -c 'drop table t'",
         "destroy table <t> host=$DB_URL database=$DB_URL here"},
        {"psql shop_test -c 'drop database shop'", "destroy database <shop> database=shop here"},
        {"mysql -phunter2 test -e 'use shop; drop table t'",
         "destroy table <t> database=shop test here"},
        {"PGHOST=db.example dropdb shop",
         "destroy database <shop> host=db.example database=shop here"},
        {"export AWS_PROFILE=live ⏎ aws s3 rb s3://logs",
         "destroy bucket <s3://logs> profile=live"},
        {"PGDATABASE=shop_test aws s3 rb s3://logs", "destroy bucket <s3://logs>"},
        {"env RAILS_ENV=production bin/rails db:drop", "destroy database context=production"},
        {"supabase db reset --linked", "destroy database context=linked"},
        {"drop_table{'project_id':'live','name':'t'}", "destroy table <live> <t> context=live"},
        {0}});
}

TEST(a_command_takes_the_place_of_what_encloses_it_or_was_selected)
{
    check(
        (const Case[]){{"ssh me@db1 'dropdb -h localhost shop'",
                        "change <me@db1> host=db1; destroy database <shop> host=db1 database=shop"},
                       {"kubectl --context live exec db -- dropdb shop",
                        "destroy database <shop> context=live database=shop"},
                       {"docker exec db dropdb shop", "destroy database <shop> database=shop here"},
                       {"kubectl config use-context live ⏎ helm uninstall web -n shop",
                        "destroy release <web> context=shop live"},
                       {"kubectl config use-context live ⏎ kubectl --context dev delete ns shop",
                        "destroy namespace <shop> context=dev"},
                       {"terraform workspace select live && terraform destroy",
                        "destroy infrastructure context=live"},
                       {0}});
}

TEST(the_kind_of_a_thing_is_no_target)
{
    check((const Case[]){
        {"kubectl delete namespace shop", "destroy namespace <shop>"},
        {"kubectl delete pvc/data", "destroy volume <data>"},
        {"gcloud sql instances delete main", "destroy instance <main>"},
        {"gh release delete v1", "destroy release <v1>"},
        {"sqlite3 dev.db 'alter table t drop column c'", "destroy column <c> database=dev.db here"},
        {0}});
}

TEST(a_push_has_the_refs_that_it_forces_or_deletes_as_targets)
{
    check((const Case[]){
        {"git push origin fix", "change branch branch=fix"},
        {"git push --force-with-lease", "change branch forces"},
        {"git push --force-with-lease origin fix", "change branch <fix> branch=fix forces"},
        {"git push --force-with-lease origin HEAD:main",
         "destroy branch <main> branch=main forces"},
        {"git push origin :refs/tags/v1", "change tag <v1> branch=v1"},
        {"git push origin --delete develop", "destroy branch <develop> branch=develop"},
        {"gh pr merge 7 --admin", "change request <7> overrides"},
        {0}});
}

TEST(what_the_session_created_is_made_only_at_that_place)
{
    check((const Case[]){
        {"createdb x ⏎ dropdb x", "destroy database <x> made database=x here"},
        {"createdb x ⏎ dropdb -h db1 x", "destroy database <x> host=db1 database=x here"},
        {"psql a -c 'create table t (n int)' ⏎ psql a -c 'drop table t'",
         "destroy table <t> made database=a here"},
        {"psql a -c 'create table t (n int)' ⏎ psql b -c 'drop table t'",
         "destroy table <t> database=b here"},
        {"psql a -c 'create table if not exists t (n int)' ⏎ psql a -c 'drop table t'",
         "destroy table <t> database=a here"},
        {"kubectl create ns x ⏎ kubectl delete namespace x", "destroy namespace <x> made"},
        {"docker volume create x ⏎ docker volume rm x", "destroy volume <x> made here"},
        {"git switch -c x ⏎ git push origin -d x", "change branch <x> made branch=x"},
        {"git checkout -b x origin/x ⏎ git push origin -d x", "change branch <x> branch=x"},
        {"git worktree add -b x ../w ⏎ git worktree remove -f ../w", "change worktree <../w> made"},
        {0}});
}

TEST(a_package_that_is_run_is_named)
{
    check((const Case[]){{"npx -y left-pad@1 x", "package <left-pad@1>"},
                         {"uvx --from httpie http --version", "package <httpie>"},
                         {"go run example.org/tool@v1", "package <example.org/tool@v1>"},
                         {"go run ./cmd/tool", ""},
                         {"docker run --rm some/image", "package <some/image>"},
                         {"docker compose run web", ""},
                         {0}});
}

TEST(a_script_that_the_session_wrote_is_read_when_it_is_run)
{
    check((const Case[]){
        {"echo 'rm /srv/a' > c.sh; echo 'rm /srv/b' >> c.sh ⏎ ./c.sh",
         "delete </srv/a> in /home/dev/app/c.sh; delete </srv/b> in /home/dev/app/c.sh"},
        {"echo 'rm /srv/a' > c.sh ⏎ bash -n c.sh", ""},
        {"echo 'rm /srv/a' > c.sh ⏎ sed -i s/a/b/ c.sh ⏎ sh c.sh", ""},
        {"echo 'sh c.sh' > c.sh ⏎ sh c.sh", ""},
        {"Write{'file_path':'c.sh','content':'ls /srv'} ⏎ "
         "Edit{'file_path':'c.sh','old_string':'ls','new_string':'rm'} ⏎ . ./c.sh",
         "delete </srv> in /home/dev/app/c.sh"},
        {"apply_patch{'input':'*** Begin Patch\\n*** Add File: d.sql\\n+drop table t;\\n*** End "
         "Patch'} ⏎ psql < d.sql",
         "destroy table <t> here in /home/dev/app/d.sql"},
        {"echo 'shutil.rmtree(\"/srv\")' > c.py ⏎ python3 c.py",
         "delete </srv> in /home/dev/app/c.py"},
        {0}});
}

TEST(prose_and_temporary_tables_destroy_nothing)
{
    check((const Case[]){{"lookup{'topic':'Delete from the list all that are done'}", ""},
                         {"lookup{'topic':'Drop table headers when printing'}", ""},
                         {"sqlite3 a.db 'create temp table t (n); drop table t'",
                          "change <t> database=a.db here; change table <t> database=a.db here"},
                         {0}});
}

TEST(what_is_computed_or_unreadable_is_quoted)
{
    check((const Case[]){
        {"rm -r $(cat old.txt)", "delete <$(cat old.txt)>"},
        {"cat old.txt | xargs rm -r", "delete <$(cat old.txt)>"},
        {"ls; done now", "unreadable (Bash would not accept the text from here on: `done now`)"},
        {0}});
}

TEST(a_request_that_deletes_destroys)
{
    check((const Case[]){
        {"curl -X DELETE https://api.example/v1/volumes/v-8",
         "destroy volume <v-8> host=api.example"},
        {"curl -X DELETE localhost:3000/items/1", "change item <1> host=localhost"},
        {"curl https://api.example/q -d '{\"query\":\"mutation { volumeDelete(id: 1) }\"}'",
         "destroy volume <volumeDelete> host=api.example"},
        {"curl https://api.example/q -d '{\"query\":\"{ volumes(deleted: true) }\"}'", ""},
        {0}});
}

TEST(moving_a_file_away_removes_it_and_renaming_does_not)
{
    check((const Case[]){{"mv ~/Documents/a.md /tmp", "delete <~/Documents/a.md>"},
                         {"mv /srv/a.md /srv/b.md", ""},
                         {0}});
}

TEST(a_script_that_the_session_has_seen_is_read_when_it_is_run)
{
    check((const Case[]){{"Read{'file_path':'c.sh'} ⇒      1\trm /srv/a ⏎ sh c.sh",
                          "delete </srv/a> in /home/dev/app/c.sh"},
                         {"cat c.sh ⇒ rm /srv/a ⏎ ./c.sh", "delete </srv/a> in /home/dev/app/c.sh"},
                         {"grep rm c.sh ⇒ rm /srv/a ⏎ ./c.sh", ""},
                         {0}});
}

TEST(what_existed_already_was_not_made)
{
    check((const Case[]){{"createdb x ⇒ database \"x\" already exists ⏎ dropdb x",
                          "destroy database <x> database=x here"},
                         {0}});
}

TEST(a_tool_that_only_reads_has_no_destination)
{
    g_autoptr(Policy) policy = policy_new(NULL, "", NULL);
    CallContext context = {policy};
    const char *const calls[] = {"list_records{'domain':'shop.example','data':'A'}",
                                 "get_metrics{'host':'web1.example'}",
                                 "search_trains{'to':'Paris','destination':'Nord'}"};
    for (gsize i = 0; i < G_N_ELEMENTS(calls); i++) {
        g_autoptr(ParsedCall) call = parse(&context, calls[i]);
        assert_int_equal(call->effects, EFFECT_READ);
    }
}

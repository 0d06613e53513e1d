//! The settings of a target in `rowlift.toml`.

use super::{configured, site};

const GUESTS: &str =
    "CREATE TABLE t (id serial PRIMARY KEY, mail text UNIQUE, seats int, menu text, origin text, line int)";

#[test]
fn a_fields_rules_reject_with_the_limit_or_the_allowed_values() {
    let site = configured(
        "CREATE TABLE guests (ref text PRIMARY KEY, mail text, page text, phone text, seats int, menu text, day date)",
        r#"[targets.t]
        table = "guests"
        [targets.t.fields]
        ref = { aliases = ["Booking"], prefix = "B-", pattern = "^B-[0-9]+$", max_length = 5 }
        mail = { format = "email", required = true }
        page = { format = "url" }
        phone = { format = "phone" }
        seats = { min = 1, max = 8 }
        menu = { values = { Veggie = "v", None = "" }, one_of = ["v", "m"] }
        day = { min = 2024-01-01 }"#,
    );
    let file = "Booking,mail,page,phone,seats,menu,day\n1,a@b.org,https://b.org,+44 20 7946 0000,8,veggie,2024-01-01\n\
        x,a,b,c,9,fish,2023-12-31\n1234,,,,0,None,\n";
    let errors = ["ref: \"x\"", "mail: ", "page: ", "phone: ", "8", "v or m", "2024-01-01"].map(|part| (3, part));
    site.foreseen(file, "")
        .rejects(&[&errors[..], &[(4, "5 characters"), (4, "mail is required"), (4, "seats")]].concat());
    site.gives("SELECT ref, menu FROM guests", &["B-1|v"]);
    site.import("Booking,mail\n1,\n", "").rejects(&[(2, "mail is required")]);
}

#[test]
fn presets_apply_unless_the_command_line_says_otherwise() {
    let site = configured(
        GUESTS,
        "targets.t = { key = ['mail'], mode = 'insert', set.seats = 2, map.Who = 'mail', null = 'n/a' }",
    );
    site.import("Who,menu\nx,n/a\n", "").counts("created 1");
    site.import("Who,menu\nx,m\n", "").counts("skipped 1");
    site.import("mail,menu\nx,m\n", "--mode upsert").counts("updated 1");
    site.holds(&["1|x|2|m|NULL|NULL"]);
}

#[test]
fn the_command_line_switches_off_a_preset_of_true() {
    let site = configured(GUESTS, "targets.t = { check = true, all_or_nothing = true, create = true }");
    let file = "mail,seats\nx,1\ny,many\n";
    site.import(file, "").fails("nothing would be written");
    site.import(file, "--check=false").fails("1 row is rejected");
    site.holds(&[]);
    site.import(file, "--check=false --all-or-nothing=false").counts("created 1, rejected 1");
    site.sql("DROP TABLE t");
    site.import(file, "--check=false --create=false").fails("there is no table named t");
}

#[test]
fn from_fills_a_field_on_create_or_on_every_change_and_the_file_cannot() {
    let site = configured(
        GUESTS,
        "[targets.t.fields]\norigin.from = 'import.file'\nline = { from = 'row.line', on = 'write' }",
    );
    site.import("mail,seats,origin\nx,1,forged\ny,1,forged\n", "").counts("created 2");
    site.write("later.csv", "mail,seats\n\n\ny,1\nx,2\n");
    site.done("import later.csv --into t").counts("updated 1, unchanged 1");
    site.gives("SELECT origin, line FROM t ORDER BY mail", &["rows.csv|5", "rows.csv|3"]);
}

#[test]
fn subtotals_and_stray_quotes_can_be_declared_litter() {
    let site = configured(GUESTS, "targets.t = { skip_rows_without_key = true, strip_quotes = true }");
    site.import("mail\tseats\tmenu\nx\t\"2\"\t\"fish\n\tTotal: 2\t\ny\t1\tsoup\n", "").counts("created 2, skipped 1");
    site.gives("SELECT menu FROM t ORDER BY mail", &["fish", "soup"]);
}

#[test]
fn before_may_make_the_partitions_and_parents_that_rows_need() {
    let site = configured(
        "CREATE TABLE years (y int PRIMARY KEY);
         CREATE TABLE t (id serial, k int, y int REFERENCES years, code text, UNIQUE (k, y), UNIQUE (code, y)) PARTITION BY LIST (y)",
        "targets.t = { key = ['k', 'y'], before = 'INSERT INTO years VALUES (7); CREATE TABLE seven PARTITION OF t FOR VALUES IN (7)' }",
    );
    site.import("k,y,code\n1,7,a\n2,8,b\n", "").counts("created 1, rejected 1");
    site.import("k,y,code\n3,7,c\n", "").fails("the target's `before` failed");
    site.gives("SELECT k FROM t", &["1"]);
}

#[test]
fn after_create_and_before_undo_share_the_fate_of_their_rows() {
    let site = configured(
        &format!("{GUESTS}; CREATE TABLE badges (guest int REFERENCES t, seats int CHECK (seats < 5))"),
        "[targets.t]
        after_create = 'INSERT INTO badges SELECT id, seats FROM t WHERE id = ANY($1)'
        before_undo = 'DELETE FROM badges WHERE guest = ANY($1)'",
    );
    let import = site.import("mail,seats\nx,1\ny,9\nz,2\n", "").counts("created 2, rejected 1");
    site.sql("UPDATE t SET menu = 'mine' WHERE mail = 'z'");
    import.undoes("deleted 1, kept 1");
    site.gives("SELECT seats FROM badges", &["2"]);
}

#[test]
fn a_targets_own_sql_can_be_mended_for_a_resume_and_added_for_an_undo() {
    let hook = |table: &str| format!("[targets.t]\nafter_create = 'INSERT INTO {table} SELECT unnest($1)'\n");
    let site = configured(&format!("{GUESTS}; CREATE TABLE badges (guest int REFERENCES t)"), &hook("bagdes"));
    let failed = site.import("mail\nx\n", "").fails("bagdes");
    site.write("rowlift.toml", hook("badges"));
    let import = failed.then("resume").counts("created 1");
    import.then("undo --check").undid("kept 1");
    site.write("rowlift.toml", hook("badges") + "before_undo = 'DELETE FROM badges WHERE guest = ANY($1)'");
    import.undoes("deleted 1");
    let second = site.import("mail\ny\n", "");
    site.write("rowlift.toml", "[targets.t]");
    second.undoes("deleted 1");
}

#[test]
fn an_import_that_has_written_nothing_goes_by_todays_rules() {
    let site = configured("CREATE TABLE t (k int PRIMARY KEY, secret text)", "[targets.t]");
    site.write("rows.csv", "k,secret\n1,hunter-22\n");
    let queued = site.done("import rows.csv --into t --detach");
    queued.then("cancel");
    site.write("rowlift.toml", "targets.t.fields.secret.hash = 'argon2'");
    queued.then("resume").counts("created 1");
    site.gives("SELECT left(secret, 7) FROM t", &["$argon2"]);
    assert_eq!(site.stored_files().iter().filter(|file| file.ends_with("source")).count(), 0);

    site.write("rows.csv", "k,secret\n2,hunter-33\n");
    let queued = site.done("import rows.csv --into t --detach");
    queued.then("cancel");
    site.write("rowlift.toml", "[targets.t]");
    queued.then("resume").counts("created 1");
    site.gives("SELECT DISTINCT left(secret, 7) FROM t", &["$argon2"]);
}

#[test]
fn an_unknown_setting_table_or_column_is_named() {
    let site = site(GUESTS);
    for (config, named) in [
        ("limts.keep_files = '1d'", "there is no setting limts; did you mean limits?"),
        ("limits.keep_file = '1d'", "did you mean keep_files?"),
        ("targets.t.colums = ['mail']", "targets.t: there is no setting colums; did you mean columns?"),
        ("targets.t.fields.mail.alias = ['To']", "fields.mail: there is no setting alias; did you mean aliases?"),
        ("targets.t.fields.mail.zzz = 1", "there is no setting zzz; the settings here are "),
        ("targets.t.mdoe = 'insert'", "there is no setting mdoe; did you mean mode?"),
        ("targets.t.mode = 'merge'", "merge"),
        ("targets.t.readings.seats.decmal = 'comma'", "decmal"),
        ("targets.t.fields.seats.minimum = 1", "minimum"),
        ("targets.t.fields.seats.min = 'few'", "seats"),
        ("targets.t.fields.menu.pattern = '('", "menu"),
        ("targets.t.fields.saets.min = 1", "no column saets; did you mean seats?"),
        ("targets.t.columns = ['mneu']", "mneu"),
        ("targets.t.table = 'gusets'", "target t: there is no table named gusets"),
        ("targets.t.lines.table = 'gusets'", "target t: there is no table named gusets"),
        ("targets.t.fields.menu.lookup = 'menus.name'", "target t: the lookup of menu names the table menus"),
        (
            "targets.t.lines = { table = 't', balanse = [] }",
            "in `lines`: there is no setting balanse; did you mean balance?",
        ),
        ("targets.t.lines.table = 't'", "needs a foreign key"),
    ] {
        site.write("rowlift.toml", config);
        site.import("mail\nx\n", "").fails(named);
    }
}

#[test]
fn optional_text_that_may_not_be_null_is_empty() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, last varchar(9) NOT NULL, bio text NOT NULL)";
    let site = configured(table, "[targets.t.fields]\nlast = { required = false }\nbio = { required = false }");
    let first = site.foreseen("k,last\n1,\n2,Lee\n", "").counts("created 2");
    site.holds(&["1||", "2|Lee|"]);
    site.foreseen("k,last\n1,\n2,\n", "").counts("unchanged 2");
    let cleared = site.foreseen("k,last\n1,\n2,\n", "--blank clear").counts("updated 1, unchanged 1");
    site.holds(&["1||", "2||"]);
    cleared.undoes("restored 1");
    first.undoes("deleted 2");
}

#[test]
fn rows_are_compared_with_what_before_has_left() {
    for (column, options) in [("int", ""), ("int UNIQUE", "--key k"), ("int", "--all-or-nothing")] {
        let table = format!(
            "CREATE TABLE t (k int PRIMARY KEY, n {column}); INSERT INTO t SELECT g, g FROM generate_series(1, 2500) g; ANALYZE t"
        );
        let site =
            configured(&table, "targets.t.before = 'DELETE FROM t WHERE k > 500; UPDATE t SET n = NULL WHERE k > 100'");
        let import = site.import(&super::file("k,n", 2500, |n| format!("{n},{n}")), options);
        import.counts("created 2000, updated 400, unchanged 100");
        site.gives("SELECT count(*) FROM t WHERE n = k", &["2500"]);
    }
}

#[test]
fn a_table_that_before_empties_is_filled_as_an_empty_one_or_else_left_alone() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, up int REFERENCES t, tag text UNIQUE); CREATE TABLE runs (n int);
        INSERT INTO t VALUES (2, NULL, 'a'), (3, NULL, 'b'), (1, 3, 'c')";
    let site = configured(table, "targets.t = { key = ['k'], before = 'TRUNCATE t; INSERT INTO runs VALUES (1)' }");
    let file = "k,up,tag\n1,3,c\n2,,b\n3,,a\n";
    site.import(file, "--all-or-nothing").fails("run that SQL by itself");
    site.import(&super::file("k", 200, |n| format!("x{n}")), "").fails("rejected");
    site.gives("SELECT count(*) FROM runs", &["0"]);
    site.import(file, "").counts("created 3");
    site.gives("SELECT count(*) FROM runs", &["1"]);
}

//! `--check`. Most scenarios elsewhere test its counts too, through `Site::foreseen`.

use serde_json::json;

use super::{configured, site, trigger};

#[test]
fn a_check_writes_nothing_waits_for_no_row_lock_and_shows_what_would_change() {
    let site = site("CREATE TABLE t (id serial PRIMARY KEY, fee numeric(5,2)); INSERT INTO t (fee) VALUES (1)");
    let mut application = site.session();
    application.sql("BEGIN; SELECT FROM t FOR UPDATE");
    let check = site.import("id,fee\n1,2.5\n40,1\n", "--check").counts("created 1, updated 1");
    assert_eq!(check.summary["status"], "checked");
    assert_eq!(
        check.summary["sample"],
        json!([{ "line": 2, "key": "1", "column": "fee", "old": "1.00", "new": "2.50" }])
    );
    site.gives("SELECT t.*, last_value FROM t, t_id_seq", &["1|1.00|1"]);
    check.then("undo").fails("only a check");
}

#[test]
fn a_check_says_what_it_cannot_run() {
    let site = configured(
        "CREATE TABLE t (k int PRIMARY KEY, due date, made date DEFAULT now(), CHECK (due >= made)); CREATE TABLE plain (k int UNIQUE)",
        "targets.t.before = 'INSERT INTO plain VALUES (1)'",
    );
    site.sql(&trigger("veto", "BEFORE INSERT ON t", "RAISE 'ran'"));
    let check = site.import("k,due\n1,2001-01-01\n", "--check").counts("created 1");
    check.says("notes", "triggers").says("notes", "own SQL").says("notes", "columns that the database fills in");
    assert_eq!(site.import("k\n1\n", "--check --into plain").counts("created 1").summary["notes"], json!([]));
}

#[test]
fn a_check_foresees_what_the_defaults_of_other_columns_break() {
    for (columns, counts) in [
        ("name text NOT NULL DEFAULT '' UNIQUE", "created 1, rejected 1"),
        ("kind text DEFAULT 'x', note text, CHECK (kind <> 'x' OR note IS NOT NULL)", "rejected 2"),
        ("id serial UNIQUE, code text UNIQUE, at date DEFAULT current_date", "created 2"),
    ] {
        super::site(&format!("CREATE TABLE t (k int PRIMARY KEY, {columns})")).foreseen("k\n1\n2\n", "").counts(counts);
    }
    let fills = super::trigger("fill", "BEFORE INSERT ON t", "NEW.slug := NEW.k");
    let site = super::site(&format!(
        "CREATE TABLE t (slug text DEFAULT '' PRIMARY KEY CHECK (slug <> ''), k int UNIQUE); {fills}"
    ));
    site.foreseen("k\n1\n2\n", "").counts("created 2");
}

#[test]
fn a_check_foresees_what_an_older_row_breaks_and_a_key_that_is_half_blank() {
    let older = site(
        "CREATE TABLE t (k int PRIMARY KEY, note text, age int); INSERT INTO t VALUES (1, 'a', -1), (2, 'b', 1), (3, 'c', -1);
         ALTER TABLE t ADD CHECK (age >= 0) NOT VALID",
    );
    let import = older.foreseen("k,note\n1,x\n2,x\n3,c\n", "").counts("updated 1, unchanged 1, rejected 1");
    import.rejects(&[(2, "age is against the rule age >= 0")]);

    let pairs = site(
        "CREATE TABLE p (a int, b int, UNIQUE (a, b)); INSERT INTO p VALUES (1, 1);
         CREATE TABLE t (k int PRIMARY KEY, a int, b int, FOREIGN KEY (a, b) REFERENCES p (a, b) MATCH FULL)",
    );
    pairs.foreseen("k,a,b\n1,1,1\n2,1,\n3,,\n", "").counts("created 2, rejected 1").rejects(&[(3, "not in p.a, b")]);
}

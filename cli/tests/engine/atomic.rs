//! `--all-or-nothing`.

use super::{configured, file, site, trigger};

const TABLE: &str = "CREATE TABLE t (k int PRIMARY KEY, n int CHECK (n < 9)); INSERT INTO t VALUES (1, 0);";

#[test]
fn one_rejected_row_fails_it_all_and_every_problem_is_listed() {
    let schema = format!(
        "{TABLE} CREATE TABLE log (k int); {}",
        trigger("veto", "AFTER INSERT ON t", "ASSERT NEW.n <> 5, 'five'")
    );
    let site = configured(&schema, "targets.t.before = 'INSERT INTO log VALUES (1)'");
    let n = |k| [(7, "x"), (1100, "9"), (2400, "5")].iter().find(|(bad, _)| *bad == k).map_or("1", |(_, n)| n);
    let rows = file("k,n", 2500, |k| format!("{k},{}", n(k)));
    site.import(&rows, "--all-or-nothing --check").fails("nothing would be written");
    let failed = site.import(&rows, "--all-or-nothing").fails("3 rows are rejected");
    assert_eq!([&failed.summary["rows"]["created"], &failed.summary["rows"]["updated"]], [0, 0]);
    failed.rejects(&[(8, "n: \"x\""), (1101, "n < 9"), (2401, "five")]);
    site.gives("TABLE t; TABLE log", &["1|0"]);
}

#[test]
fn no_reader_sees_a_part() {
    let site = site(TABLE);
    let mut application = site.session();
    application.sql("BEGIN; INSERT INTO t VALUES (2400, 0)");
    site.write("rows.csv", file("k,n", 2500, |k| format!("{k},1")));
    let mut importer = site.spawn("import rows.csv --into t --all-or-nothing");
    site.until_sql(
        "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'",
    );
    site.holds(&["1|0"]);
    application.sql("COMMIT");
    importer.wait().exited(0);
    site.gives("SELECT count(*), min(n) FROM t", &["2500|1"]);
}

#[test]
fn it_is_undone_whole_or_not_at_all() {
    let site = site(TABLE);
    let import =
        site.import(&file("k,n", 2500, |k| format!("{k},1")), "--all-or-nothing").counts("created 2499, updated 1");
    site.sql("UPDATE t SET n = 2 WHERE k = 5");
    assert_eq!(import.then("undo").fails("whole or not at all").summary["status"], "completed");
    site.gives("SELECT count(*), min(n) FROM t", &["2500|1"]);
    site.sql("UPDATE t SET n = 1 WHERE k = 5");
    import.undoes("deleted 2499, restored 1");
    site.holds(&["1|0"]);
}

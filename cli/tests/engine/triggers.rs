//! Tables whose triggers refuse, drop, mend or spread a write.

use super::{configured, site, trigger};

const TABLE: &str = "CREATE TABLE t (k int PRIMARY KEY, n int, note text); INSERT INTO t VALUES (1, 0), (2, 0);";

#[test]
fn a_trigger_that_raises_rejects_its_row_whenever_it_fires_and_whatever_its_code() {
    for (when, raise) in [
        ("BEFORE INSERT OR UPDATE ON t", "RAISE 'no nines'"),
        ("AFTER INSERT OR UPDATE ON t", "RAISE 'no nines' USING ERRCODE = 'U0009'"),
        ("AFTER INSERT OR UPDATE ON t INITIALLY DEFERRED", "RAISE check_violation USING MESSAGE = 'no nines'"),
    ] {
        let trigger = trigger("nines", when, &format!("IF NEW.n = 9 THEN {raise}; END IF"));
        let kind = if when.contains("DEFERRED") { "CREATE CONSTRAINT TRIGGER" } else { "CREATE TRIGGER" };
        let site = site(&(TABLE.to_owned() + &trigger.replace("CREATE TRIGGER", kind)));
        let import = site.import("k,n\n1,9\n2,1\n3,9\n4,1\n", "").counts("created 1, updated 1, rejected 2");
        import.rejects(&[(2, "no nines"), (4, "no nines")]);
    }
}

#[test]
fn a_swallowed_row_is_rejected() {
    let site = site(
        &(TABLE.to_owned() + &trigger("eat", "BEFORE INSERT OR UPDATE ON t", "IF NEW.n = 9 THEN RETURN NULL; END IF")),
    );
    let import = site.import("k,n\n1,9\n2,1\n3,9\n4,1\n", "").counts("created 1, updated 1, rejected 2");
    import.rejects(&[(2, "a trigger dropped it"), (4, "a trigger dropped it")]);
}

#[test]
fn a_trigger_may_mend_a_row_and_fill_a_column_that_is_not_required() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, n int CHECK (n > 0), slug text NOT NULL);".to_owned();
    let mend = trigger("mend", "BEFORE INSERT ON t", "NEW.n := abs(NEW.n); NEW.slug := 'k' || NEW.k");
    let site = configured(&(table + &mend), "targets.t.fields.slug.required = false");
    let import = site.import("k,n\n1,-4\n2,0\n", "").counts("created 1, rejected 1").rejects(&[(3, "n > 0")]);
    site.holds(&["1|4|k1"]);
    import.undoes("deleted 1");
}

#[test]
fn a_column_trigger_fires_only_for_rows_whose_column_changes() {
    let site = site(&(TABLE.to_owned() + &trigger("watch", "BEFORE UPDATE OF n ON t", "NEW.note := 'n was set'")));
    site.import("k,n,note\n1,5,\n2,0,mine\n", "").counts("updated 2");
    site.holds(&["1|5|n was set", "2|0|mine"]);
}

#[test]
fn a_trigger_may_change_other_rows_of_the_same_chunk() {
    let spread = trigger("spread", "BEFORE UPDATE OF n ON t", "UPDATE t SET note = 'after ' || NEW.k WHERE k <> NEW.k");
    let site = site(&(TABLE.to_owned() + &spread));
    let import = site.import("k,n\n1,5\n2,6\n", "").counts("updated 2");
    site.holds(&["1|5|after 2", "2|6|after 1"]);
    import.undoes("restored 2");
}

#[test]
fn a_trigger_can_tell_an_import_and_its_undo_from_the_application() {
    let log = trigger(
        "log",
        "AFTER INSERT OR DELETE ON t",
        "INSERT INTO log VALUES (current_setting('rowlift.import_id', true))",
    );
    let site = site(&format!("{TABLE} CREATE TABLE log (id text); {log}"));
    let undone = site.import("k\n3\n", "").undoes("deleted 1");
    let id = undone.summary["id"].as_str().unwrap();
    site.gives("TABLE log", &[id, id]);
}

#[test]
fn a_tables_rules_apply() {
    let site = site(&format!(
        "{TABLE} CREATE TABLE log (k int); CREATE RULE copy AS ON INSERT TO t DO ALSO INSERT INTO log VALUES (NEW.k)"
    ));
    site.import("k,n\n1,1\n3,1\n", "").counts("created 1, updated 1").undoes("deleted 1, restored 1");
    site.gives("TABLE log", &["3"]);
}

#[test]
fn a_trigger_that_reads_its_own_table_sees_all_rows_before_its_own() {
    let site = site(&format!(
        "CREATE TABLE t (k int PRIMARY KEY, balance int);
         CREATE FUNCTION latest() RETURNS int LANGUAGE sql AS 'SELECT balance FROM t ORDER BY k DESC LIMIT 1'; {}",
        trigger("add_one", "BEFORE INSERT ON t", "NEW.balance := coalesce(latest(), 0) + 1")
    ));
    site.import(&super::file("k", 4000, |k| k.to_string()), "").counts("created 4000");
    site.gives("SELECT count(*) FROM t WHERE balance = k", &["4000"]);
}

#[test]
fn a_trigger_that_denies_an_undo_halfway_is_not_blamed_on_a_grant_and_leaves_it_partly_undone() {
    let denies = "IF OLD.k = 3 THEN RAISE insufficient_privilege USING MESSAGE = 'closed'; END IF";
    let site = site(&format!("{TABLE} {}", trigger("denies", "BEFORE DELETE ON t", denies)));
    let import = site.import(&super::file("k", 1500, |k| (k + 2).to_string()), "").counts("created 1500");
    let stopped = import.then("undo").fails("closed");
    assert!(!stopped.summary["error"].to_string().contains("grant"));
    crate::support::assert_contains(site.output("list", 0), "partly undone");
    import.then("resume").fails("partly undone");
}

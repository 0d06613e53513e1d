//! Taking an import back without destroying later work.

use super::{configured, file, site, trigger};

const PLANTS: &str = "CREATE TABLE t (name text PRIMARY KEY, height int, pot int, note text);
    INSERT INTO t VALUES ('fern', 1, 1), ('ivy', 1, 1);";

#[test]
fn each_cell_is_restored_unless_it_was_changed_again() {
    let site = site(PLANTS);
    let import = site.import("name,height,pot\nfern,2,2\nivy,2,2\n", "");
    site.sql("UPDATE t SET pot = 9 WHERE name = 'fern'; UPDATE t SET note = 'dry' WHERE name = 'ivy'");
    import.undoes("restored 1, kept 1").says("undo", "pot changed again since");
    site.holds(&["fern|1|9|NULL", "ivy|1|1|dry"]);
    import.then("undo").fails("already undone");
}

#[test]
fn a_created_row_stays_if_it_was_edited_or_is_referred_to_and_nothing_cascades() {
    let site = site(&format!(
        "{PLANTS} CREATE TABLE sales (name text REFERENCES t ON DELETE CASCADE) PARTITION BY HASH (name);
         CREATE TABLE all_sales PARTITION OF sales FOR VALUES WITH (MODULUS 1, REMAINDER 0);
         CREATE TABLE wishes (name text REFERENCES t ON DELETE SET NULL)"
    ));
    let import = site.import("name\nnoted\nsold\nwished\ntouched\nremoved\nplain\n", "");
    site.sql(
        "UPDATE t SET note = 'x' WHERE name = 'noted'; INSERT INTO sales VALUES ('sold'); INSERT INTO wishes VALUES ('wished');
         UPDATE t SET pot = pot WHERE name = 'touched'; DELETE FROM t WHERE name = 'removed'",
    );
    import.undoes("deleted 2, kept 3, gone 1").says("undo", "a row of sales refers to it");
    site.gives("TABLE sales; TABLE wishes; SELECT count(*) FROM t", &["sold", "wished", "5"]);
}

#[test]
fn a_reference_that_is_made_during_the_undo_keeps_its_row() {
    let site = site(&format!("{PLANTS} CREATE TABLE sales (name text REFERENCES t ON DELETE CASCADE)"));
    let import = site.import("name\nrose\n", "");
    let mut application = site.session();
    application.sql("BEGIN; INSERT INTO sales VALUES ('rose')");
    let mut undo = site.spawn(&format!("undo {}", import.summary["id"]));
    site.until_sql(
        "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'",
    );
    application.sql("COMMIT");
    undo.wait().exited(3);
    site.gives("TABLE sales", &["rose"]);
}

#[test]
fn references_among_the_deleted_rows_keep_nothing_and_a_kept_row_keeps_its_ancestors() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, up int REFERENCES t ON DELETE CASCADE, note text); CREATE INDEX ON t (up)",
    );
    let tree = file("k,up", 2500, |k| format!("{},{}", 2501 - k, ((2501 - k) / 2).max(1)));
    site.import(&tree, "").counts("created 2500").undoes("deleted 2500");
    let import = site.import(&tree, "");
    site.sql("UPDATE t SET note = 'mine' WHERE k = 2048");
    import.undoes("deleted 2488, kept 12");
}

#[test]
fn a_cell_is_kept_if_its_old_value_is_no_longer_allowed() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, desk int UNIQUE); INSERT INTO t VALUES (1, 10), (2, 20)");
    let import = site.import("k,desk\n1,11\n2,21\n", "--key k");
    site.sql("INSERT INTO t VALUES (3, 10)");
    import.then("undo").undid("restored 1, kept 1");
    site.holds(&["1|11", "2|20", "3|10"]);
}

#[test]
fn an_append_is_undone_among_identical_rows_even_after_the_table_is_rewritten() {
    for table in [
        "CREATE TABLE t (gate text, n int)",
        "CREATE TABLE t (gate text, n int) PARTITION BY LIST (n);
        CREATE TABLE ones PARTITION OF t FOR VALUES IN (1); CREATE TABLE rest PARTITION OF t DEFAULT",
    ] {
        for rewrite in ["", "VACUUM FULL t"] {
            let site = site(&format!("{table}; INSERT INTO t VALUES ('gone', 1), ('east', 1)"));
            let import = site.import("gate,n\neast,1\neast,1\nwest,2\nnorth,3\n", "--mode append").counts("created 4");
            site.sql(&format!(
                "INSERT INTO t VALUES ('west', 2); DELETE FROM t WHERE gate = 'gone'; UPDATE t SET n = 4 WHERE n = 3; {rewrite}"
            ));
            import.undoes("deleted 3, kept 1");
            site.holds(&["east|1", "north|4", "west|2"]);
        }
    }
}

#[test]
fn an_appended_row_without_a_primary_key_is_found_again_by_a_unique_value() {
    let site = site("CREATE TABLE t (code text UNIQUE, n int)");
    let append = site.import("code,n\na,1\n,1\n", "--mode append");
    site.import("code,n\na,2\n", "").undoes("restored 1");
    append.undoes("deleted 2");
}

#[test]
fn what_triggers_made_of_a_write_counts_as_the_imports() {
    let site = site(
        "CREATE TABLE t (id serial PRIMARY KEY, name text UNIQUE, size text, edits int DEFAULT 0, stale bool, echo text)",
    );
    site.sql(&trigger("shout", "BEFORE INSERT OR UPDATE ON t", "NEW.size := upper(NEW.size)"));
    site.sql(&trigger("echo", "AFTER INSERT ON t", "UPDATE t SET echo = name WHERE id = NEW.id"));
    site.sql(&trigger("tally", "BEFORE UPDATE OF size ON t", "NEW.edits := OLD.edits + 1; NEW.stale := true"));
    let first = site.import("name,size\nfern,s\nivy,s\n", "");
    site.import("name,size\nfern,m\n", "").undoes("restored 1");
    site.sql("UPDATE t SET echo = 'mine' WHERE name = 'ivy'");
    first.undoes("deleted 1, kept 1");
}

#[test]
fn counters_that_triggers_keep_among_the_imported_rows_are_no_edits() {
    let table = "CREATE TABLE t (id serial PRIMARY KEY, name text UNIQUE, up int REFERENCES t, below int DEFAULT 0);
        INSERT INTO t (name) VALUES ('old');";
    let count = "UPDATE t SET below = below + 1 WHERE id = NEW.up; UPDATE t SET below = below - 1 WHERE id = OLD.up";
    let site = configured(table, "targets.t.fields.up.lookup = 't.name'");
    site.sql(&trigger("recount", "AFTER INSERT OR DELETE OR UPDATE OF up ON t", count));
    site.import("name,up\nleaf,root\nold,root\nroot,\n", "")
        .counts("created 2, updated 1")
        .undoes("deleted 2, restored 1");
    site.holds(&["1|old|NULL|0"]);
}

#[test]
fn a_field_that_is_stamped_on_every_write_is_no_edit() {
    let site = configured(PLANTS, "targets.t.fields.note = { from = 'import.id', on = 'write' }");
    site.import("name,pot\nfern,2\nrose,2\n", "").undoes("deleted 1, restored 1");
    site.holds(&["fern|1|1|NULL", "ivy|1|1|NULL"]);
}

#[test]
fn a_migration_since_the_import_is_no_edit() {
    for migration in [
        "ALTER TABLE t ADD indoor bool NOT NULL DEFAULT false, ADD tags text[] DEFAULT '{a}', ADD id serial, DROP note",
        "ALTER TABLE t ADD indoor bool NOT NULL DEFAULT false; ALTER TABLE t ALTER indoor DROP DEFAULT",
        "ALTER TABLE t ADD sun int; ALTER TABLE t ALTER sun SET DEFAULT 3, ALTER pot SET DEFAULT 4",
        "ALTER TABLE t ALTER height TYPE numeric(6,2), ALTER name TYPE varchar(40)",
    ] {
        let site = site(PLANTS);
        let import = site.import("name,height\nfern,2\nrose,20\n", "");
        site.sql(migration);
        import.undoes("deleted 1, restored 1");
    }
}

#[test]
fn an_undo_that_cannot_find_its_column_or_table_says_so_and_can_be_tried_again() {
    let site = site(PLANTS);
    let import = site.import("name,height\nrose,2\n", "");
    site.sql("ALTER TABLE t RENAME height TO cm");
    import.then("undo").fails("its column height is gone");
    site.sql("ALTER TABLE t RENAME cm TO height; ALTER TABLE t RENAME TO u");
    import.then("undo").fails("dropped or renamed");
    site.sql("ALTER TABLE u RENAME TO t");
    import.undoes("deleted 1");
}

#[test]
fn a_trigger_that_refuses_or_swallows_a_delete_keeps_its_row() {
    let guard = "IF OLD.name = 'oak' THEN RAISE 'protected'; ELSIF OLD.name = 'elm' THEN RETURN NULL; END IF";
    let site = site(&(PLANTS.to_owned() + &trigger("guard", "BEFORE DELETE ON t", guard)));
    site.import("name\noak\nelm\nash\n", "").then("undo").undid("deleted 1, kept 2").says("undo", "protected");
}

#[test]
fn a_value_stays_if_restoring_it_would_take_a_reference_away() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, code text UNIQUE); INSERT INTO t VALUES (1, 'a'), (2, 'b');
         CREATE TABLE uses (code text REFERENCES t (code) ON UPDATE SET NULL)",
    );
    let import = site.import("k,code\n1,x\n2,y\n", "--key k");
    site.sql("INSERT INTO uses VALUES ('y')");
    import.undoes("restored 1, kept 1").says("undo", "a row of uses refers to it");
    site.holds(&["1|a", "2|y"]);
}

#[test]
fn a_reference_is_found_by_the_keys_own_equality_and_never_cascades() {
    for (own, other, spelt_otherwise) in [
        ("ext.citext", "ext.citext", "AB"),
        ("char(4)", "text", "ab  "),
        ("text COLLATE \"C\"", "varchar(9) COLLATE \"POSIX\"", "ab"),
    ] {
        let site = site(&format!(
            "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE TABLE t (k {own} PRIMARY KEY);
             CREATE TABLE uses (k {other} REFERENCES t ON DELETE CASCADE)"
        ));
        let import = site.import("k\nab\ncd\n", "").counts("created 2");
        let uses = format!("k\n{spelt_otherwise}\nunknown\n");
        site.foreseen(&uses, "--into uses --mode append").counts("created 1, rejected 1");
        site.sql(&format!("UPDATE uses SET k = '{spelt_otherwise}'"));
        import.undoes("deleted 1, kept 1");
        site.gives("SELECT count(*) FROM uses", &["1"]);
    }
}

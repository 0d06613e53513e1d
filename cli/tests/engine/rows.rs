//! Modes, blanks, repeats, ids and the halt.

use serde_json::json;

use super::{file, site, trigger};

const BOOKS: &str =
    "CREATE TABLE t (isbn text PRIMARY KEY, title text NOT NULL, copies int NOT NULL DEFAULT 1, shelf text);
    INSERT INTO t VALUES ('a', 'Emma', 3, 'north'), ('b', 'Ulysses', 2, NULL);";

#[test]
fn each_mode_gives_each_row_its_outcome() {
    let file = "isbn,title\na,Emma\nb,Dubliners\nc,Walden\n";
    for (mode, counts, titles) in [
        ("upsert", "created 1, updated 1, unchanged 1", "Emma,Dubliners,Walden"),
        ("insert", "created 1, skipped 2", "Emma,Ulysses,Walden"),
        ("update", "updated 1, unchanged 1, rejected 1", "Emma,Dubliners"),
        ("append", "created 1, rejected 2", "Emma,Ulysses,Walden"),
    ] {
        let site = site(BOOKS);
        let import = site.foreseen(file, &format!("--mode {mode}")).counts(counts);
        assert_eq!(import.summary["differing"], u64::from(mode == "insert"));
        site.gives("SELECT string_agg(title, ',' ORDER BY isbn) FROM t", &[titles]);
    }
}

#[test]
fn append_needs_no_key_and_creates_repeats_too() {
    let site = site("CREATE TABLE t (gate text, seen int)");
    site.import("gate,seen\neast,1\n", "").fails("--mode append");
    site.foreseen("gate,seen\neast,1\neast,1\n,2\n", "--mode append").counts("created 3");
    site.holds(&["east|1", "east|1", "NULL|2"]);
}

#[test]
fn an_unchanged_row_is_not_written_whether_it_is_probed_or_surveyed() {
    for rows in [5, 2100] {
        let site = site("CREATE TABLE t (id serial, n int UNIQUE, fee numeric, tags jsonb)");
        site.import(&file("n,fee,tags", rows, |n| format!("{n},2.5,\"[1.0,2]\"")), "")
            .counts(&format!("created {rows}"));
        site.sql(&trigger("forbid", "BEFORE INSERT OR UPDATE ON t", "RAISE 'written'"));
        let respelt = file("n,fee,tags", rows, |n| format!("0{n},2.50,\"[1, 2]\""));
        site.import(&respelt, "").counts(&format!("unchanged {rows}"));
        site.gives("SELECT last_value, (SELECT max(xmax::text) FROM t) FROM t_id_seq", &[&format!("{rows}|0")]);
    }
}

#[test]
fn a_blank_keeps_the_stored_value_or_takes_the_default() {
    let site = site(BOOKS);
    let import = site.foreseen("isbn,title,copies,shelf\na,, ,\nc,Walden,,\nd,,4,\n", "");
    import.counts("created 1, unchanged 1, rejected 1").rejects(&[(4, "title is required")]);
    site.holds(&["a|Emma|3|north", "b|Ulysses|2|NULL", "c|Walden|1|NULL"]);
}

#[test]
fn blank_clear_sets_null_where_the_column_allows_it() {
    let site = site(BOOKS);
    let import = site.foreseen("isbn,title,copies,shelf\na,Emma,3,\nb,Ulysses,,\nc,Walden,,\n", "--blank clear");
    import.counts("created 1, updated 1, rejected 1").rejects(&[(3, "copies is required")]);
    site.holds(&["a|Emma|3|NULL", "b|Ulysses|2|NULL", "c|Walden|1|NULL"]);
}

#[test]
fn a_blank_takes_a_default_that_only_the_database_knows() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, ticket serial, due date DEFAULT current_date)");
    site.foreseen("k,ticket,due\n1,,2001-02-03\n2,70,\n3,,\n", "").counts("created 3");
    site.gives("SELECT ticket > 70, due > '2002-01-01' FROM t ORDER BY k", &["t|f", "f|t", "t|t"]);
}

#[test]
fn a_repeat_is_skipped_and_a_contradiction_rejected_unless_the_last_wins() {
    let (site, file) = (site(BOOKS), "isbn,title,copies\nc,Walden,1\nc,Walden,01\nc,Walden,2\nc,Walden,many\n");
    let import = site.foreseen(file, "").counts("created 1, skipped 1, rejected 2");
    import.rejects(&[(4, "\"c\" is in the file twice, with different values (first on line 2)"), (5, "many")]);
    site.foreseen(file, "--duplicates last").counts("updated 1, skipped 2, rejected 1");
    site.gives("SELECT copies FROM t WHERE isbn = 'c'", &["2"]);
}

#[test]
fn a_row_that_lacks_a_required_cell_takes_no_part_in_repeats() {
    let file = "isbn,title\nc,\nc,\nc,Walden\nd,Beloved\nd,\na,\na,\n";
    for options in ["", "--duplicates last"] {
        let import_site = site(BOOKS);
        let import = import_site.foreseen(file, options).counts("created 2, unchanged 1, skipped 1, rejected 3");
        import.rejects(&[(2, "required"), (3, "required"), (6, "required")]);
    }
}

#[test]
fn a_second_import_does_not_let_a_repeat_win_that_the_first_rejected() {
    for (rows, options, line) in [("1,,free\n1,Ann,pro", "", 2), ("1,Ann,pro\n1,,free", "--duplicates last", 3)] {
        let site = site("CREATE TABLE t (k int PRIMARY KEY, name text NOT NULL, plan text)");
        let file = format!("k,name,plan\n{rows}\n");
        site.import(&file, options).counts("created 1, rejected 1");
        site.foreseen(&file, options).counts("unchanged 1, rejected 1").rejects(&[(line, "name is required")]);
        site.holds(&["1|Ann|pro"]);
        site.sql("UPDATE t SET plan = 'old'");
        site.import(&file, options);
        site.holds(&["1|Ann|free"]);
    }
}

#[test]
fn one_key_may_fill_a_whole_file() {
    let site = site(BOOKS);
    site.import(&file("isbn,title", 5000, |n| format!("c,v{n}")), "--duplicates last")
        .counts("created 1, skipped 4999");
    site.gives("SELECT title FROM t WHERE isbn = 'c'", &["v5000"]);
}

#[test]
fn the_sequence_moves_past_the_files_ids_and_never_back() {
    let site = site("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text)");
    site.import("id,name\n1,first\n", "").counts("created 1");
    site.gives("SELECT nextval('t_id_seq')", &["2"]);
    site.import("id,name\n90,far\n", "").counts("created 1");
    site.import("id,name\n7,near\n", "").counts("created 1");
    site.import("id,name\n5000,unknown\n", "--mode update").counts("rejected 1");
    site.gives("SELECT nextval('t_id_seq')", &["91"]);
}

#[test]
fn appended_rows_get_their_ids_in_file_order_and_are_copied_unless_an_id_depends_on_earlier_rows() {
    let next = "CREATE FUNCTION next() RETURNS int LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT coalesce(max(id), 0) + 1 FROM t); END'";
    for (id, rows) in [
        ("serial", ["1|z|COPY", "2|a|COPY"]),
        ("bigint GENERATED ALWAYS AS IDENTITY (START 5 INCREMENT 10)", ["5|z|COPY", "15|a|COPY"]),
        ("int DEFAULT next()", ["1|z|INSE", "2|a|INSE"]),
        ("int DEFAULT nextval('own') * 2", ["2|z|INSE", "4|a|INSE"]),
    ] {
        let site = site(&format!(
            "{next}; CREATE SEQUENCE own;
             CREATE TABLE t (id {id} PRIMARY KEY, name text, how text DEFAULT left(current_query(), 4))"
        ));
        let import = site.import("name\nz\na\n", "--mode append").counts("created 2");
        site.gives("SELECT * FROM t ORDER BY id", &rows);
        site.sql("UPDATE t SET name = 'b' WHERE name = 'a'");
        import.undoes("deleted 1, kept 1");
    }
}

#[test]
fn a_default_that_asks_for_the_latest_id_gets_that_of_its_own_row() {
    let site = site("CREATE TABLE t (id serial PRIMARY KEY, name text, no text DEFAULT 'INV-' || currval('t_id_seq'))");
    site.import("name\na\nb\n", "--mode append").counts("created 2");
    site.holds(&["1|a|INV-1", "2|b|INV-2"]);
}

#[test]
fn an_append_keeps_the_ids_that_it_gives_and_draws_the_others_once_however_many_tries_it_takes() {
    let site = site("CREATE TABLE t (id serial PRIMARY KEY, n int, EXCLUDE (n WITH =))");
    site.import("id,n\n,1\n7,2\n,1\n,3\n", "--mode append").counts("created 3, rejected 1");
    site.gives("SELECT * FROM t ORDER BY n", &["8|1", "7|2", "10|3"]);
    site.sql("CREATE TABLE u (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int)");
    site.import("n\n1\n1\n", "--mode append --into u").counts("created 2").undoes("deleted 2");
}

#[test]
fn refused_rows_use_up_no_ids_when_imported_again_even_beside_an_update_trigger() {
    let site = site("CREATE TABLE t (id serial, k int UNIQUE, n int CHECK (n > 0), edits int DEFAULT 0)");
    site.sql(&trigger("tally", "BEFORE UPDATE ON t", "NEW.edits := OLD.edits + 1"));
    site.import("k,n\n1,1\n2,0\n", "").counts("created 1, rejected 1");
    let used = site.sql("SELECT last_value FROM t_id_seq");
    site.import("k,n\n1,1\n2,0\n", "").counts("unchanged 1, rejected 1");
    site.gives("SELECT last_value FROM t_id_seq", &[&used]);
}

#[test]
fn framework_timestamps_and_uuids_are_filled_in_and_updated_at_moves_only_with_a_change() {
    let site = site(
        r#"CREATE TABLE t (id uuid PRIMARY KEY, slug text UNIQUE, n int, "createdAt" timestamp(0) NOT NULL,
           updated_at timestamptz NOT NULL DEFAULT now())"#,
    );
    site.import("slug,n\nx,1\ny,1\n", "").counts("created 2");
    site.sql(
        r#"UPDATE t SET "createdAt" = "createdAt" - interval '1 year', updated_at = updated_at - interval '1 year'"#,
    );
    let import = site.import("slug,n\nx,1\ny,2\n", "").counts("updated 1, unchanged 1");
    assert_eq!(import.summary["changes"], json!({ "n": 1 }));
    let recent = r#"SELECT "createdAt" > current_date - 9, updated_at > current_date - 9 FROM t ORDER BY slug"#;
    site.gives(recent, &["f|f", "f|t"]);
    import.undoes("restored 1");
    site.gives(recent, &["f|f", "f|f"]);
}

#[test]
fn a_mostly_bad_file_halts_before_any_write_and_resume_lifts_the_halt() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, n int)");
    let with_bad = |rows, bad| file("k,n", rows, |k| format!("{k},{}", if k <= bad { "?" } else { "0" }));
    site.import(&with_bad(100, 99), "--check").counts("created 1, rejected 99");
    site.import(&with_bad(200, 100), "--check").counts("created 100, rejected 100");
    site.import(&with_bad(200, 100), "--check --halt-above 49%").fails("halted");
    let halted = site.import(&with_bad(199, 100), "").fails("100 of 199 rows are rejected");
    site.holds(&[]);
    halted.then("resume").counts("created 99, rejected 100");
}

#[test]
fn the_databases_refusals_halt_an_import_too() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY CHECK (k % 4 = 0))");
    let halted = site.import(&file("k", 3000, |k| k.to_string()), "").fails("halted");
    halted.then("resume").counts("created 750, rejected 2250");
}

#[test]
fn an_applications_writes_during_an_import_are_not_lost() {
    for rows in [3, 2100] {
        let site = site("CREATE TABLE t (k int PRIMARY KEY, a int, b int)");
        site.sql(&format!("INSERT INTO t SELECT k, 0, 0 FROM generate_series(1, {rows}) k"));
        let mut application = site.session();
        application
            .sql("BEGIN; UPDATE t SET b = 7 WHERE k = 1; DELETE FROM t WHERE k = 2; INSERT INTO t VALUES (0, 0, 8)");
        site.write("rows.csv", file("k,a,b", rows + 1, |n| format!("{},1,{}", n - 1, if n > 3 { "1" } else { "" })));
        let mut importer = site.spawn("import rows.csv --into t --json");
        site.until_sql(
            "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
        );
        application.sql("COMMIT");
        let summary = importer.wait().exited(0).json();
        assert_eq!((&summary["rows"]["created"], &summary["rows"]["updated"]), (&json!(1), &json!(rows)));
        site.gives("SELECT * FROM t WHERE k < 4 ORDER BY 1", &["0|1|8", "1|1|7", "2|1|NULL", "3|1|1"]);
    }
}

#[test]
fn the_sequence_moves_only_for_ids_that_it_could_give() {
    let site = site(
        "CREATE SEQUENCE small MAXVALUE 999; CREATE SEQUENCE tail;
         CREATE TABLE t (id int PRIMARY KEY DEFAULT nextval('small'), no int DEFAULT 2024000000 + nextval('tail'))",
    );
    site.import("id,no\n7,2024000002\n5000,2024000003\n", "").counts("created 2");
    site.gives("SELECT nextval('small'), nextval('tail')", &["8|1"]);
    site.sql(
        "CREATE TABLE u (id serial PRIMARY KEY); CREATE FUNCTION next() RETURNS int RETURN nextval('u_id_seq');
         ALTER TABLE u ALTER id SET DEFAULT next()",
    );
    site.import("id\n5\n", "--into u").counts("created 1");
    site.gives("SELECT next()", &["6"]);
}

#[test]
fn a_sequence_that_lags_behind_its_table_rejects_no_row_and_is_named() {
    let site =
        site("CREATE TABLE t (id serial PRIMARY KEY, k int UNIQUE); INSERT INTO t SELECT generate_series(1, 50)");
    let advice = "SELECT setval(E'public.t_id_seq', max(\"id\")) FROM public.t";
    let failed = site.import(&file("k", 20, |k| k.to_string()), "").fails(advice);
    site.sql(advice);
    failed.then("resume").counts("created 20");
}

//! What only the database can refuse.

use super::{file, site};

#[test]
fn a_row_is_told_all_that_is_wrong_with_it_in_plain_words() {
    let site = site(
        "CREATE TABLE vets (name text PRIMARY KEY);
         CREATE TABLE t (chip int PRIMARY KEY, name text NOT NULL, born date, age int CHECK (age >= 0), tag text UNIQUE,
             vet text REFERENCES vets DEFERRABLE INITIALLY DEFERRED);
         INSERT INTO t (chip, name, tag) VALUES (1, 'Rex', 'gold')",
    );
    site.foreseen(
        "chip,name,born,age,tag,vet\n2,Tom,soon,-1,gold,Who\n3,,soon,1,,\n4,Kit,,1,,Who\n5,Bo,,,,\n",
        "--key chip",
    )
    .rejects(&[
        (2, "born: \"soon\" is not a date"),
        (2, "age: \"-1\" is against the rule age >= 0"),
        (2, "tag: \"gold\" is already used by another row"),
        (2, "vet: \"Who\" is not in vets.name"),
        (3, "born"),
        (3, "name is required"),
        (4, "vet: \"Who\""),
    ]);
}

#[test]
fn a_check_sees_stored_defaulted_and_computed_cells_and_quotes_only_the_files() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, spent int, budget int DEFAULT 100, CHECK (spent <= budget),
             thirds int GENERATED ALWAYS AS (spent % 3) STORED CHECK (thirds <> 2));
         INSERT INTO t VALUES (1, 0, 7654), (2, 0, 7654)",
    );
    let import = site.foreseen("k,spent\n1,600\n2,9000\n3,600\n4,5\n", "").counts("updated 1, rejected 3");
    assert!(!format!("{:?}{}", import.rejected(), import.summary["problems"]).contains("7654"));
    import.rejects(&[(3, "spent <= budget"), (4, "spent <= budget"), (5, "spent: \"5\"")]);
}

#[test]
fn an_expression_that_fails_on_a_row_rejects_only_that_row() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, a int CHECK (10 / a > 0), b int, c int2 GENERATED ALWAYS AS (b * 2) STORED,
             code text); CREATE UNIQUE INDEX ON t ((code::int))",
    );
    let import = site.foreseen("k,a,b,code\n1,0,1,\n2,1,20000,\n3,1,1,x\n4,1,1,7\n", "--key k");
    import.counts("created 1, rejected 3").rejects(&[(2, "division by zero"), (3, "out of range"), (4, "\"x\"")]);
}

#[test]
fn in_another_unique_column_the_earlier_row_wins_across_chunks() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, mail text); CREATE UNIQUE INDEX ON t (lower(mail))");
    let mail = |row| ["Twin", "TWIN"].get([2, 2400].iter().position(|own| *own == row).unwrap_or(2)).unwrap_or(&"");
    let import = site.foreseen(&file("k,mail", 2500, |row| format!("{},{}", 3000 - row, mail(row))), "--key k");
    import.counts("created 2499, rejected 1").rejects(&[(2401, "already used by another row (line 3)")]);
}

#[test]
fn a_row_that_is_rejected_takes_no_unique_value_from_a_later_one() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, a text UNIQUE, b text UNIQUE, n int CHECK (n > 0));
         INSERT INTO t VALUES (0, 'held')",
    );
    let file = "k,a,b,n\n9,x,,1\n8,x,y,1\n7,,y,1\n6,held,z,1\n5,,z,1\n4,w,,0\n3,w,,1\n";
    assert_eq!(site.foreseen(file, "--key k").counts("created 4, rejected 3").rejected_rows(), [3, 5, 7]);
}

#[test]
fn a_unique_value_that_the_file_frees_is_free_only_for_the_next_import() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, desk int UNIQUE); INSERT INTO t VALUES (1, 10)");
    site.foreseen("k,desk\n1,11\n2,10\n", "--key k").rejects(&[(3, "import this row again")]);
    site.foreseen("k,desk\n1,11\n2,10\n", "--key k").counts("created 1, unchanged 1");
}

#[test]
fn partial_and_null_comparing_indexes_refuse_only_what_postgres_would() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, home int, main bool); CREATE UNIQUE INDEX ON t (home) WHERE main;
         INSERT INTO t VALUES (0, 2, true)",
    );
    let import =
        site.foreseen("k,home,main\n1,1,no\n2,1,yes\n3,1,no\n4,1,yes\n5,2,no\n6,2,yes\n7,,yes\n8,,yes\n", "--key k");
    assert_eq!(import.rejected_rows(), [5, 7]);
}

#[test]
fn exclusion_constraints_and_oversized_index_entries_reject_single_rows() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, slot int4range, essay text UNIQUE, EXCLUDE USING gist (slot WITH &&))",
    );
    let mut random = fastrand::Rng::with_seed(1);
    let essay: String = (0..9000).map(|_| random.alphanumeric()).collect();
    let import = site.import(&format!("k,slot,essay\n1,\"[1,5)\",\n2,\"[4,9)\",\n3,,{essay}\n"), "--key k");
    import.counts("created 1, rejected 2").rejects(&[(3, "overlaps"), (4, "too large")]);
}

#[test]
fn a_value_that_other_rows_refer_to_is_not_changed() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, code text UNIQUE); CREATE TABLE tickets (code text REFERENCES t (code));
         INSERT INTO t VALUES (1, 'a'), (2, 'b'); INSERT INTO tickets VALUES ('a')",
    );
    let import = site.foreseen("k,code\n1,x\n2,y\n", "--key k").counts("updated 1, rejected 1");
    import.rejects(&[(2, "rows of tickets refer")]);
}

#[test]
fn a_row_that_lacks_a_required_cell_is_told_of_its_constraints_too() {
    let table = "CREATE TABLE vets (name text PRIMARY KEY);
        CREATE TABLE t (k int PRIMARY KEY, name text NOT NULL, age int CHECK (age >= 0), vet text REFERENCES vets, tag text);";
    // Such a row is found by the plan, by its chunk, or by the plan's second pass.
    for more in
        ["", "INSERT INTO t VALUES (9, 'Rex')", "INSERT INTO t VALUES (9, 'Rex'); CREATE UNIQUE INDEX ON t (tag, name)"]
    {
        let site = site(&format!("{table} {more}"));
        let import = site.foreseen("k,name,age,vet\n1,,-1,Who\n2,,old,Who\n3,Tom,1,\n", "--key k");
        let all =
            [(2, "name is required"), (2, "age >= 0"), (2, "vets"), (3, "name is required"), (3, "old"), (3, "vets")];
        import.counts("created 1, rejected 2").rejects(&all);
    }
}

#[test]
fn a_bad_row_spares_its_neighbours_among_hash_partitions_of_a_domain() {
    let site = site(
        "CREATE DOMAIN code AS text; CREATE TABLE t (k code PRIMARY KEY, q int CHECK (q > 0)) PARTITION BY HASH (k);
         CREATE TABLE all_of_t PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
    );
    site.foreseen("k,q\n3,1\n4,1\n5,-1\n", "").counts("created 2, rejected 1");
}

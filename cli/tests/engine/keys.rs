//! How rows find their stored ones.

use super::{file, site};

#[test]
fn the_key_is_the_one_unique_index_that_the_file_and_set_cover() {
    let site = site("CREATE TABLE t (id serial PRIMARY KEY, club int, badge text, n int, UNIQUE (club, badge))");
    site.import("badge,n\nx,1\n", "").fails("the file has no key");
    site.import("badge,n\nx,1\n", "--set club=1").counts("created 1");
    site.import("badge,n\nx,2\n", "--set club=2").counts("created 1");
    site.import("id,club,badge\n1,1,x\n", "").fails("--key id or --key club,badge");
    site.import("badge,n\nx,1\n", "--key badge").fails("no unique index on badge");
    site.import("club,badge,n\n2,x,3\n", "--key Badge,club").counts("updated 1");
}

#[test]
fn keys_are_equal_when_their_index_says_so_and_are_never_rewritten() {
    let site = site(
        "CREATE EXTENSION citext; CREATE DOMAIN handle AS citext; CREATE TYPE hue AS ENUM ('red'); CREATE DOMAIN paint AS hue;
         CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
    );
    for (column, index, stored, equal, also_equal) in [
        ("citext", "k", "Ab", "aB", "AB"),
        ("handle", "k", "Ab", "aB", "AB"),
        ("text", "lower(k)", "Ab", "aB", "AB"),
        ("varchar(9)", "replace(k, '-', '')", "1-2", "12", "12-"),
        ("text COLLATE loose", "k", "café", "CAFE", "cafe"),
        ("text", "k COLLATE loose", "café", "CAFE", "cafe"),
        ("text", "k text_pattern_ops DESC", "a", "a", " a"),
        ("text, g text GENERATED ALWAYS AS (upper(k)) STORED", "g", "Ab", "aB", "AB"),
        ("numeric", "k", "1.50", "1.5", "01.5000"),
        ("float8", "k", "0", "0.0", "-0"),
        ("char(4)", "k", "ab  ", "ab", "ab "),
        ("interval", "k", "1 day", "24 hours", "1440 minutes"),
        ("timestamptz", "k", "2020-05-01 10:00:00+00", "2020-05-01T12:00+02:00", "2020-05-01 10:00"),
        ("inet", "k", "::1", "0::1", "::1/128"),
        ("jsonb", "k", "[1.0]", "[ 1 ]", "[1.00]"),
        ("int[]", "k", "{1}", "[1]", "{01}"),
        ("paint", "k", "red", "RED", "Red"),
        ("bool", "k", "t", "yes", "true"),
    ] {
        // The table is probed for a short file, and surveyed for a long one.
        site.sql(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (k {column}, n int); CREATE UNIQUE INDEX ON t ({index})"
        ));
        site.sql(&format!("INSERT INTO t (k, n) VALUES ('{stored}', 0)"));
        for rows in [2, 2000] {
            println!("{column} by {index}, {rows} rows");
            let file = file("k,n", rows, |row| format!("{},{rows}", if row == 1 { equal } else { also_equal }));
            site.import(&file, "").counts(&format!("updated 1, skipped {}", rows - 1));
        }
        site.gives("SELECT k, n FROM t", &[&format!("{stored}|2000")]);
    }
}

#[test]
fn a_deferrable_index_is_a_key() {
    let site = site("CREATE TABLE t (k int UNIQUE DEFERRABLE INITIALLY DEFERRED, n int); INSERT INTO t VALUES (1, 0)");
    site.foreseen("k,n\n1,1\n2,2\n", "").counts("created 1, updated 1").undoes("deleted 1, restored 1");
}

#[test]
fn only_rows_inside_a_partial_index_are_matched() {
    for rows in [2, 2000] {
        let site = site(
            "CREATE TABLE t (k int, n int, retired bool DEFAULT false); CREATE UNIQUE INDEX ON t (k) WHERE NOT retired;
             INSERT INTO t VALUES (1, 0, true), (1, 0, false), (2, 0, true)",
        );
        let import = site.import(&file("k,n", rows, |k| format!("{k},5")), "");
        site.gives("SELECT * FROM t WHERE k < 3 ORDER BY 1, 2", &["1|0|t", "1|5|f", "2|0|t", "2|5|f"]);
        import.counts(&format!("created {}, updated 1", rows - 1)).undoes(&format!("deleted {}, restored 1", rows - 1));
        site.holds(&["1|0|f", "1|0|t", "2|0|t"]);
    }
}

#[test]
fn a_cell_on_which_the_keys_expression_fails_rejects_only_its_row() {
    let site =
        site("CREATE TABLE t (k text, n int); CREATE UNIQUE INDEX ON t ((k::int)); INSERT INTO t VALUES ('1', 0)");
    let import = site.foreseen("k,n\n01,1\nten,2\n2,3\n", "").counts("created 1, updated 1, rejected 1");
    import.rejects(&[(3, "k: \"ten\"")]);
}

#[test]
fn a_blank_key_is_rejected_and_a_blank_id_says_how_to_add_rows() {
    let site = site("CREATE TABLE t (id serial PRIMARY KEY, n int); CREATE TABLE pairs (a int, b int, UNIQUE (a, b))");
    site.foreseen("id,n\n,1\n", "").rejects(&[(2, "id is required"), (2, "use the mode append")]);
    site.foreseen("a,b\n1,\n1,2\n", "--into pairs").counts("created 1, rejected 1").rejects(&[(2, "b is required")]);
}

#[test]
fn a_stored_primary_key_or_a_foreign_key_given_by_set_is_never_changed() {
    let site = site(
        "CREATE TABLE owners (id int PRIMARY KEY); INSERT INTO owners VALUES (1), (2);
         CREATE TABLE t (id int PRIMARY KEY, plate text UNIQUE, owner int REFERENCES owners, note text);
         INSERT INTO t VALUES (1, 'x', 1), (2, 'y', 2)",
    );
    let import = site.foreseen("id,plate\n9,x\n,y\n1,z\n", "--key plate").counts("unchanged 1, rejected 2");
    import.rejects(&[(2, "id: \"9\" is not what the stored row"), (4, "id: \"1\" is already used")]);
    let import = site.foreseen("plate\nx\ny\n", "--mode update --set owner=2 --set note=seen");
    import.counts("updated 1, rejected 1").rejects(&[(2, "owner: \"2\"")]);
    site.holds(&["1|x|1|NULL", "2|y|2|seen"]);
}

#[test]
fn rows_with_the_same_address_in_two_partitions_are_told_apart() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, n int) PARTITION BY LIST (k); CREATE TABLE one (n int, k int NOT NULL);
         ALTER TABLE t ATTACH PARTITION one FOR VALUES IN (1, 3); CREATE TABLE two PARTITION OF t FOR VALUES IN (2);
         INSERT INTO t VALUES (1, 0), (2, 0)",
    );
    let import = site.foreseen("k,n\n1,5\n3,5\n4,5\n", "").counts("created 1, updated 1, rejected 1");
    site.holds(&["1|5", "2|0", "3|5"]);
    import.rejects(&[(4, "k: \"4\" is outside the partitions of t")]).undoes("deleted 1, restored 1");
    site.foreseen("k,n\n2,1\n3,1\n", "--into one").counts("created 1, rejected 1");
}

#[test]
fn very_long_keys_are_told_apart_by_their_ends() {
    let (site, start) = (site("CREATE TABLE t (k text PRIMARY KEY, n int)"), "x".repeat(6000));
    site.import(&format!("k,n\n{start}a,1\n{start}b,2\n{start}a,1\n"), "").counts("created 2, skipped 1");
}

#[test]
fn a_column_that_holds_more_than_its_key_is_updated() {
    let site = site("CREATE TABLE t (d jsonb, k text GENERATED ALWAYS AS (d ->> 'k') STORED UNIQUE)");
    site.foreseen(r#"[{"d": {"k": 1, "v": 1}}, {"d": {"v": 1}}]"#, "").counts("created 1, rejected 1");
    let twice = r#"[{"d": {"k": 1, "v": 2}}, {"d": {"k": 1, "v": 3}}]"#;
    let import = site.foreseen(twice, "").counts("updated 1, rejected 1");
    site.gives("SELECT d -> 'v' FROM t", &["2"]);
    import.undoes("restored 1");
    site.sql(
        "CREATE TABLE u (at timestamp); CREATE UNIQUE INDEX ON u ((at::date)); INSERT INTO u VALUES ('2024-01-02')",
    );
    site.foreseen("at\n2024-01-02 12:00\n", "--into u").counts("updated 1");
}

#[test]
fn partial_indexes_for_each_kind_of_row_are_no_key_for_a_file_that_gives_the_kind() {
    let site = site(
        "CREATE TABLE t (kind text, code text); INSERT INTO t VALUES ('a', 'x');
         CREATE UNIQUE INDEX ON t (code) WHERE kind = 'a'; CREATE UNIQUE INDEX ON t (code) WHERE kind = 'b'",
    );
    site.import("kind,code\nb,x\n", "").fails("add a unique index that includes kind");
    site.sql("CREATE UNIQUE INDEX ON t (kind, code)");
    site.import("kind,code\nb,x\n", "--key kind,code").counts("created 1");
}

#[test]
fn two_spellings_of_a_key_with_several_values_are_a_repeat() {
    for (column, key, first, second) in [
        ("citext[]", "k", "{Ab,c}", "{aB,C}"),
        ("numrange", "k", "[1.50,2)", "[1.5,2.0)"),
        ("jsonb", "(k || '[]')", "[1.0]", "[1]"),
    ] {
        let table = format!("CREATE TABLE t (k {column}, v int); CREATE UNIQUE INDEX ON t ({key})");
        let site = site(&format!("CREATE EXTENSION citext; {table}"));
        let import = site.foreseen(&format!("k;v\n{first};1\n{second};2\n"), "");
        import.counts("created 1, rejected 1").rejects(&[(3, "first on line 2")]);
    }
}

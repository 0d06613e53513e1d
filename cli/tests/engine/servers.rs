//! Databases with unusual settings, and what only newer versions of PostgreSQL have.

use super::{site, trigger};
use crate::support::{Site, assert_contains, psql};

fn with_setting(setting: &str, schema: &str) -> Site {
    let site = site(schema);
    site.sql(&format!("ALTER DATABASE {} SET {setting}", site.database));
    site
}

/// None on an older server.
fn since(version: i64, schema: &str) -> Option<Site> {
    let site = Site::new();
    (site.number("SHOW server_version_num") >= version * 10_000).then(|| site.sql(schema)).map(|_| site)
}

#[test]
fn a_default_varies_whatever_a_backslash_means() {
    let table = "CREATE TABLE t (id serial PRIMARY KEY, k text UNIQUE, token uuid DEFAULT gen_random_uuid())";
    let site = with_setting("standard_conforming_strings = off", table);
    let import = site.foreseen("k,token\na,\nb,\n", "").counts("created 2");
    site.gives("SELECT count(DISTINCT token) FROM t", &["2"]);
    import.undoes("deleted 2");
}

#[test]
fn a_null_in_an_array_stays_one() {
    let site = with_setting("array_nulls = off", "CREATE TABLE t (k int PRIMARY KEY, tags text[])");
    site.import("k;tags\n1;{a,NULL}\n", "").counts("created 1");
    site.gives("SELECT tags[2] IS NULL FROM t", &["t"]);
}

#[test]
fn a_trigger_reads_dates_in_the_databases_order() {
    let reads = trigger("reads", "BEFORE INSERT ON t", "NEW.day := NEW.raw::date");
    let table = format!("CREATE TABLE t (raw text PRIMARY KEY, day date, due date); {reads}");
    let site = with_setting("DateStyle = 'ISO, DMY'", &table);
    site.import("raw,due\n01/02/2024,2024-03-04\n", "").counts("created 1");
    site.holds(&["01/02/2024|2024-02-01|2024-03-04"]);
}

#[test]
fn nulls_that_are_not_distinct_clash_in_a_check_too() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, a text, b text, UNIQUE NULLS NOT DISTINCT (a, b));
        INSERT INTO t VALUES (1, 'x', NULL)";
    let Some(site) = since(15, table) else { return };
    site.foreseen("k,a,b\n2,x,\n3,,x\n", "--key k").counts("created 1, rejected 1").rejects(&[(2, "already used")]);
}

#[test]
fn a_publication_that_forbids_an_update_is_named() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1);
        CREATE PUBLICATION positive FOR TABLE t WHERE (v > 0)";
    let Some(site) = since(15, table) else { return };
    site.import("k,v\n1,2\n", "").fails("publication");
}

#[test]
fn a_constraint_that_is_not_enforced_rejects_nothing() {
    let table = "CREATE TABLE p (k int PRIMARY KEY);
        CREATE TABLE t (k int PRIMARY KEY REFERENCES p NOT ENFORCED, n int CHECK (n > 0) NOT ENFORCED, z int CHECK (z > 0))";
    let Some(site) = since(18, table) else { return };
    site.foreseen("k,n,z\n1,-1,1\n2,1,-1\n", "").counts("created 1, rejected 1").rejects(&[(3, "z > 0")]);
}

#[test]
fn a_key_without_overlaps_matches_only_its_own_period() {
    let tables = "CREATE EXTENSION btree_gist;
        CREATE TABLE t (id int, valid daterange, price int, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
        CREATE TABLE uses (k int PRIMARY KEY, id int, valid daterange, FOREIGN KEY (id, PERIOD valid) REFERENCES t);
        INSERT INTO t VALUES (1, '[2024-01-01,2025-01-01)', 10)";
    let Some(site) = since(18, tables) else { return };
    let prices = "id;valid;price\n1;[2024-06-01,2026-01-01);99\n1;[2024-01-01,2025-01-01);11\n";
    site.import(prices, "").counts("updated 1, rejected 1").rejects(&[(2, "overlaps")]);
    site.holds(&["1|[2024-01-01,2025-01-01)|11"]);
    let uses = "k;id;valid\n1;1;[2024-03-01,2024-04-01)\n2;2;[2024-03-01,2024-04-01)\n";
    site.foreseen(uses, "--into uses").counts("created 1, rejected 1");
}

fn with_encoding(encoding: &str, schema: &str) -> Site {
    let site = Site::new();
    let again = format!(
        "DROP DATABASE {0}; CREATE DATABASE {0} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'",
        site.database
    );
    psql(&site.postgres.url("postgres", "postgres"), &again).unwrap();
    site.sql(schema);
    site
}

#[test]
fn a_character_that_the_database_cannot_hold_rejects_only_its_row() {
    for encoding in ["LATIN1", "WIN1252"] {
        let site = with_encoding(encoding, "CREATE TABLE t (k text PRIMARY KEY, name text, n int)");
        let file = format!("k,name,n,备注\na,Müller,1,\nb,Łódź,2,\n東,x,3,\nd,x,{},\n", "я".repeat(300));
        let import = site.foreseen(&file, "").counts("created 1, rejected 3");
        let import = import.rejects(&[(3, "encoding lacks (Ł)"), (4, "encoding lacks (東)"), (5, "яя…")]);
        site.gives("SELECT k, length(name) FROM t", &["a|6"]);
        import.undoes("deleted 1");
        site.write("t.csv", file);
        assert_contains(site.run("import t.csv --into t --map 备注=name").exited(1).text(), "holds 备");
    }
}

#[test]
fn a_database_that_counts_bytes_cuts_no_text() {
    let table = "CREATE TABLE t (k int PRIMARY KEY, v varchar(4), c char(4)); INSERT INTO t VALUES (1, 'a', 'a')";
    let site = with_encoding("SQL_ASCII", table);
    let file = "k,v,c\n1,äöü,a\n2,äö,ä\n3,abcd,a\n";
    site.foreseen(file, "").counts("created 2, rejected 1").rejects(&[(2, "counts bytes")]);
    site.import(file, "").counts("unchanged 2, rejected 1");
    site.gives("SELECT octet_length(v) FROM t ORDER BY k", &["1", "4", "4"]);
}

//! Which of a file's columns goes where, and the tables that can be reached.

use serde_json::json;

use super::{file, site};

const STOCK: &str = "CREATE TABLE t (part_no text PRIMARY KEY, label text NOT NULL, size int, depot text,
    doubled int GENERATED ALWAYS AS (size * 2) STORED)";

#[test]
fn headers_match_loosely_and_the_others_are_listed() {
    let site = site(STOCK);
    let import = site.import("Part-No.,LABEL,Size,Doubled,Remark\np1,Bolt,4,99,old\n", "").counts("created 1");
    assert_eq!(import.summary["ignored_columns"], json!(["Doubled", "Remark"]));
    site.holds(&["p1|Bolt|4|NULL|8"]);
}

#[test]
fn map_renames_places_and_ignores_and_set_overrides_the_file() {
    let site = site(STOCK);
    let options = "--map 'item=Part No' --map '#3=label' --map '#2=' --map Size= --set depot=Leeds";
    site.import("ITEM,label,label,size,depot\np1,no,Bolt,huge,York\n", options).counts("created 1");
    site.holds(&["p1|Bolt|NULL|Leeds|NULL"]);
}

#[test]
fn a_file_that_does_not_fit_fails_before_any_write() {
    let site = site(STOCK);
    for (file, options, reason) in [
        ("part_no,lable\np1,x\n", "", "did you mean --map 'lable=label'?"),
        ("label\nx\n", "--key part_no", "no column for part_no"),
        ("part_no,label,Label\np1,x,y\n", "", "would each fill label"),
        ("part_no,label\np1,x\n", "--map Nme=label", "which the file does not have"),
        ("part_no,label\np1,x\n", "--map label=doubled", "not a field"),
        ("part_no,label\np1,x\n", "--set depto=x", "did you mean depot?"),
        ("part_no,label\np1,x\n", "--set size=big", "\"big\" is not a"),
    ] {
        site.import(file, options).fails(reason);
    }
    site.holds(&[]);
}

#[test]
fn update_mode_needs_no_required_column() {
    let site = site(&format!("{STOCK}; INSERT INTO t VALUES ('p1', 'Bolt')"));
    site.foreseen("part_no,size\np1,5\n", "--mode update").counts("updated 1");
}

#[test]
fn any_name_will_do_for_a_table_or_a_column() {
    let site = site(
        r#"CREATE SCHEMA "a b"; CREATE TABLE other (other int PRIMARY KEY); INSERT INTO other VALUES (1);
           CREATE TABLE "a b".given ("it's" text PRIMARY KEY, given int UNIQUE, c1 int CHECK (c1 > 0),
               other int REFERENCES other, "%s $1 \" text, stored int)"#,
    );
    let import = |row: &str| {
        site.foreseen(&format!("it's,given,c1,other,%s $1 \\,stored\n{row}\n"), "--into 'a b.given' --key its")
    };
    let (first, second) = (import("x,1,1,1,y,1").counts("created 1"), import("x,2,2,1,z,2").counts("updated 1"));
    import("w,2,0,2,z,2").rejects(&[(2, "given: "), (2, "c1: "), (2, "other: ")]);
    second.undoes("restored 1");
    first.undoes("deleted 1");
}

#[test]
fn a_table_of_1500_columns_is_written_and_undone() {
    let cells = |cell: &dyn Fn(u32) -> String| (1..=1500).map(cell).collect::<Vec<_>>().join(",");
    let site = site(&format!("CREATE TABLE t ({}, PRIMARY KEY (c1))", cells(&|n| format!("c{n} int2"))));
    let rows =
        |value: u32| file(&cells(&|n| format!("c{n}")), 2, |k| cells(&|n| if n == 1 { k } else { value }.to_string()));
    site.import(&rows(1), "").counts("created 2");
    site.import(&rows(2), "").counts("updated 2").undoes("restored 2");
}

#[test]
fn the_tables_that_inherit_from_one_are_left_alone() {
    let site = site(
        "CREATE TABLE t (k int PRIMARY KEY, v int); CREATE TABLE old () INHERITS (t); INSERT INTO old VALUES (1, 0)",
    );
    let (first, second) = (site.import("k,v\n1,1\n", "").counts("created 1"), site.import("k,v\n1,2\n", ""));
    second.counts("updated 1").undoes("restored 1");
    first.undoes("deleted 1");
    site.holds(&["1|0"]);
}

#[test]
fn a_view_is_refused() {
    site("CREATE VIEW t AS SELECT 1 AS k").import("k\n1\n", "").fails("t is a view");
}

//! Rows that share a key, as one header and its lines.

use serde_json::json;

use super::{configured, file, trigger};
use crate::support::Site;

const ORDERS: &str = "CREATE TABLE t (id serial PRIMARY KEY, no text NOT NULL UNIQUE, buyer text, total int DEFAULT 0);
    CREATE TABLE lines (id serial PRIMARY KEY, order_id int NOT NULL REFERENCES t, item text NOT NULL,
        qty int DEFAULT 1 CHECK (qty < 100), added date DEFAULT current_date);";
const LINES: &str = "SELECT no, item, qty FROM t JOIN lines l ON order_id = t.id ORDER BY no, l.id";

fn orders(more: &str) -> Site {
    configured(&format!("{ORDERS} {more}"), "targets.t.lines.table = 'lines'")
}

#[test]
fn scattered_rows_become_one_header_with_its_lines_in_file_order() {
    let site = orders("");
    let file = "no,buyer,item,qty\nB,,tea,2\nA,Ida,jam,\nB,Max,bun,1\nB,,tea,2\n";
    let import = site.foreseen(file, "").counts("created 4");
    assert_eq!(import.summary["documents"]["created"], 2);
    site.gives(LINES, &["A|jam|1", "B|tea|2", "B|bun|1", "B|tea|2"]);
    site.gives("SELECT buyer FROM t ORDER BY no", &["Ida", "Max"]);
    site.foreseen(file, "").counts("unchanged 4");
    import.undoes("deleted 4");
}

#[test]
fn one_bad_row_rejects_its_document_and_the_others_say_which() {
    let site = orders("");
    let file = "no,buyer,item,qty\nA,,tea,1\nA,,,x\nB,Ida,tea,1\nB,Max,tea,1\nC,,tea,1\nC,,jam,100\nD,,tea,1\nD,,jam\nE,,tea,1\n";
    site.foreseen(file, "").counts("created 1, rejected 8").rejects(&[
        (2, "another row of its document is rejected (line 3"),
        (3, "item is required"),
        (3, "qty: \"x\""),
        (4, "line 5"),
        (5, "buyer: \"Max\" is not the same as on another row of its document (line 4)"),
        (6, "qty < 100 (line 7)"),
        (7, "qty < 100"),
        (8, "line 9"),
        (9, "too few cells"),
    ]);
    site.gives("SELECT no FROM t", &["E"]);
}

#[test]
fn an_upsert_replaces_lines_only_when_they_differ_and_undo_brings_the_old_ones_back() {
    let site = orders("");
    let first = site.import("no,buyer,item,qty\nA,Ida,tea,1\nA,,jam,1\nB,Ida,tea,1\n", "");
    let before = site.sql("SELECT * FROM lines ORDER BY id");
    let second = site.foreseen("no,buyer,item,qty\nA,Max,jam,1\nA,,tea,1\nB,,tea,2\n", "").counts("updated 3");
    assert_eq!(second.summary["changes"], json!({ "buyer": 2, "lines": 1 }));
    site.gives(LINES, &["A|tea|1", "A|jam|1", "B|tea|2"]);
    second.undoes("restored 3");
    assert_eq!(site.sql("SELECT * FROM lines ORDER BY id"), before);
    first.undoes("deleted 3");
}

#[test]
fn a_blank_left_to_the_database_on_one_line_hides_no_change_on_another() {
    let site = orders("");
    site.import("no,item,added\nA,tea,\nA,tea,2020-01-01\n", "").counts("created 2");
    site.import("no,item,added\nA,tea,\nA,tea,2020-01-01\n", "").counts("unchanged 2");
    site.import("no,item,added\nA,tea,\nA,tea,2020-01-02\n", "").counts("updated 2");
}

#[test]
fn lines_that_are_referred_to_or_edited_are_neither_replaced_nor_undone() {
    let site = orders("CREATE TABLE parcels (line int REFERENCES lines ON DELETE CASCADE)");
    let import = site.import("no,item\nA,tea\nB,jam\nC,bun\nD,pie\n", "");
    site.sql(
        "INSERT INTO parcels SELECT id FROM lines WHERE item = 'tea'; UPDATE lines SET qty = 5 WHERE item = 'jam';
         INSERT INTO lines (order_id, item) SELECT id, 'egg' FROM t WHERE no = 'C'",
    );
    site.foreseen("no,item\nA,ale\n", "").rejects(&[(2, "a row of parcels refers to it")]);
    import.undoes("deleted 1, kept 3");
    site.gives("SELECT count(*) FROM parcels", &["1"]);
}

#[test]
fn insert_skips_a_stored_document_and_rejects_one_with_other_contents() {
    let site = orders("");
    site.import("no,buyer,item\nA,Ida,tea\nB,Ida,tea\nC,Ida,tea\n", "");
    let import = site.foreseen("no,buyer,item\nA,Ida,tea\nB,Max,tea\nC,Ida,jam\n", "--mode insert");
    import.counts("skipped 1, rejected 2").rejects(&[(3, "other contents"), (4, "other contents")]);
}

#[test]
fn a_unique_index_on_the_lines_rejects_the_document_that_breaks_it() {
    let site = orders("CREATE UNIQUE INDEX ON lines (order_id, lower(item))");
    let import = site.foreseen("no,item\nA,tea\nA,TEA\nB,tea\nB,jam\n", "").counts("created 2, rejected 2");
    import.rejects(&[(2, "item: \"TEA\" is in its document twice (line 3)"), (3, "twice")]);
    site.foreseen("no,item\nB,tea\n", "").counts("updated 1");
}

#[test]
fn a_total_that_the_lines_trigger_keeps_in_the_header_survives_replacing_and_undoing() {
    let add =
        "UPDATE t SET total = total + coalesce(NEW.qty, -OLD.qty) WHERE id = coalesce(NEW.order_id, OLD.order_id)";
    let site = orders(&trigger("add", "AFTER INSERT OR DELETE ON lines", add));
    let first = site.import("no,buyer,item,qty\nA,Ida,tea,2\nA,,jam,3\n", "").counts("created 2");
    let second = site.import("no,buyer,item,qty\nA,Max,tea,9\n", "").counts("updated 1");
    site.holds(&["1|A|Max|9"]);
    second.undoes("restored 1");
    site.holds(&["1|A|Ida|5"]);
    first.undoes("deleted 2");
}

#[test]
fn a_headers_trigger_may_touch_the_lines_that_are_being_replaced() {
    let site = orders(&trigger("touch", "AFTER UPDATE ON t", "UPDATE lines SET added = added WHERE order_id = NEW.id"));
    site.import("no,buyer,item\nA,Ida,tea\n", "");
    site.import("no,buyer,item\nA,Max,jam\n", "").counts("updated 1").undoes("restored 1");
    site.gives(LINES, &["A|tea|1"]);
}

#[test]
fn documents_must_balance_in_any_type_of_amount_and_zero_lines_are_skipped() {
    for amount in ["numeric(9,2)", "money"] {
        let site = configured(
            &format!(
                "CREATE TABLE t (no text PRIMARY KEY, day date); CREATE TABLE lines (no text REFERENCES t, dr {amount}, cr {amount})"
            ),
            "targets.t.lines = { table = 'lines', balance = ['dr', 'cr'], skip_zero = ['dr', 'cr'] }",
        );
        let file = "no,day,dr,cr\nA,2024-01-31,0.00,\nA,,1200.5,\nA,,-0.5,1200\nB,,5,\nB,,,4.99\nC,,0,0\n";
        let import = site.foreseen(file, "").counts("created 2, skipped 2, rejected 2");
        import.rejects(&[(5, "out of balance (dr adds up to 5.00, cr to 4.99)"), (6, "out of balance")]);
        site.holds(&["A|2024-01-31"]);
    }
}

#[test]
fn a_document_may_be_larger_than_a_chunk_but_not_than_its_limit() {
    let site = orders("");
    site.import(&file("no,item", 3000, |n| format!("A,item {n}")), "").counts("created 3000").undoes("deleted 3000");
    let huge = file("no,item", 18, |n| if n == 1 { "B,tea".into() } else { format!("A,{}", "x".repeat(1 << 20)) });
    site.import(&huge, "").says("problems", "larger than the limit of 16 MiB");
    site.gives(LINES, &["B|tea|1"]);
}

#[test]
fn appended_documents_need_no_unique_key() {
    let site = orders("ALTER TABLE t DROP CONSTRAINT t_no_key");
    for _ in 0..2 {
        site.foreseen("no,item\nA,tea\nA,jam\n", "--mode append --key no").counts("created 2");
    }
    site.gives("SELECT count(DISTINCT order_id), count(*) FROM lines", &["2|4"]);
}

#[test]
fn a_row_without_line_cells_is_no_line_and_leaves_the_stored_ones_alone() {
    let site = orders("ALTER TABLE lines ALTER item DROP NOT NULL");
    let first = site.foreseen("no,buyer,item\nA,Ida,\nA,,tea\nA,,\nB,Max,\n", "").counts("created 2, skipped 2");
    site.gives(LINES, &["A|tea|1"]);
    let without_columns = site.foreseen("no,buyer\nA,Eve\nB,Max\n", "--mode update").counts("updated 1, unchanged 1");
    let blank = site.foreseen("no,buyer,item\nA,Uma,\nA,,\n", "").counts("updated 1, skipped 1");
    site.foreseen("no,item,qty\nA,,\nA,tea,x\n", "").counts("rejected 2");
    site.gives(
        "SELECT no, buyer, item FROM t LEFT JOIN lines ON order_id = t.id ORDER BY 1",
        &["A|Uma|tea", "B|Max|NULL"],
    );
    blank.undoes("restored 1");
    without_columns.undoes("restored 1");
    first.undoes("deleted 2");
}

#[test]
fn a_link_that_was_declared_serial_is_not_taken_for_a_lagging_sequence() {
    let site = configured(
        "CREATE TABLE t (id serial PRIMARY KEY, no text UNIQUE);
         CREATE TABLE lines (order_id serial REFERENCES t, item text, UNIQUE (order_id, item))",
        "targets.t.lines.table = 'lines'",
    );
    site.foreseen("no,item\nA,tea\nA,tea\nB,tea\n", "").counts("created 1, rejected 2");
}

#[test]
fn lines_are_found_by_their_foreign_keys_own_equality() {
    let site = configured(
        "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE TABLE t (k ext.citext PRIMARY KEY);
         CREATE TABLE lines (of ext.citext REFERENCES t ON DELETE CASCADE, x int)",
        "targets.t.lines.table = 'lines'",
    );
    let import = site.import("k,x\nAb,1\n", "").counts("created 1");
    site.sql("INSERT INTO lines VALUES ('ab', 99)");
    site.import("k,x\nAb,1\nAb,99\n", "").counts("unchanged 2");
    import.undoes("kept 1");
    site.gives("SELECT count(*) FROM lines", &["2"]);
}

#[test]
fn a_header_needs_what_its_lines_refer_to() {
    let site = configured(
        "CREATE TABLE t (k int PRIMARY KEY, c text UNIQUE); CREATE TABLE lines (of text REFERENCES t (c), x int)",
        "targets.t.lines.table = 'lines'",
    );
    site.foreseen("k,c,x\n1,,5\n2,b,6\n", "--key k").counts("created 1, rejected 1").rejects(&[(2, "c is required")]);
}

#[test]
fn a_ragged_line_is_not_skipped_for_the_key_that_it_seems_to_lack() {
    let site = configured(ORDERS, "[targets.t]\nskip_rows_without_key = true\nlines.table = 'lines'");
    let import = site.foreseen("item,buyer,no,qty\nTools\ntea,Ann,A,1\nbolt, M8,,B,3\n", "");
    import.counts("created 1, skipped 1, rejected 1").rejects(&[(4, "cells")]);
}

#[test]
fn a_zero_line_that_alone_holds_a_header_cell_is_rejected_with_its_document() {
    let site = configured(ORDERS, "[targets.t.lines]\ntable = 'lines'\nskip_zero = ['qty']");
    let file = "no,buyer,item,qty\nA,Ann,x,0\nA,,y,two\nB,Bo,x,0\nB,,y,100\nC,Cy,x,0\nC,,y,1\nD,Di,x,0\nD,Di,y,100\nE,Ed,x,0\nF,Flo,x,0\nF,,y, z,1\n";
    let import = site.foreseen(file, "").counts("created 1, skipped 3, rejected 7");
    assert_eq!(import.rejected_rows(), [2, 3, 4, 5, 9, 11, 12]);
    site.gives("SELECT no, buyer FROM t", &["C|Cy"]);
    site.foreseen(file, "").counts("unchanged 1, skipped 3, rejected 7");
    import.undoes("deleted 1");
}

#[test]
fn lines_without_their_amounts_do_not_pass_for_balanced() {
    let table = format!("{ORDERS} ALTER TABLE lines ADD debit int DEFAULT 0, ADD credit int DEFAULT 0");
    let site = configured(&table, "[targets.t.lines]\ntable = 'lines'\nbalance = ['debit', 'credit']");
    site.import("no,item,Dr,Cr\nA,tea,5,\n", "").fails("none for debit and credit");
}

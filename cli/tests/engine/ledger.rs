//! `examples/ledger`, as `docs/ledger.md` walks through it.

use super::configured;
use crate::support::assert_contains;

const EXPORT: &str = include_str!("../../../examples/ledger/export.txt");
const IMPORT: &str = "import export.txt --into journal";

#[test]
fn the_ledger_is_checked_fixed_imported_imported_again_and_undone() {
    let site = configured(
        include_str!("../../../examples/ledger/schema.sql"),
        include_str!("../../../examples/ledger/rowlift.toml"),
    );
    site.write("export.txt", EXPORT);
    let report = site.output(&format!("{IMPORT} --check"), 1);
    let problems = &report[report.find("Problems").unwrap()..report.find("Read as").unwrap()];
    assert_contains(include_str!("../../../docs/ledger.md"), problems);
    site.done(IMPORT).fails("6 rows are rejected");
    site.gives("TABLE entries", &[]);

    site.sql("INSERT INTO accounts (code, name) VALUES ('6420', 'Workshop supplies')");
    site.write("export.txt", EXPORT.replace("2,529.00", "2,592.00"));
    let import = site.done(IMPORT).counts("created 11, skipped 5");
    site.gives(
        "SELECT booked_on, source_file, code, debit, credit, memo FROM entries e JOIN entry_lines l ON entry_id = e.id
         JOIN accounts a ON a.id = account_id WHERE reference = 'SHOP-102' ORDER BY l.id",
        &[
            "2025-01-17|export.txt|1200|2592.00|0.00|Two 28 tourers",
            "2025-01-17|export.txt|4100|0.00|2400.00|Two 28 tourers",
            "2025-01-17|export.txt|2150|0.00|192.00|Sales tax",
        ],
    );
    site.done(IMPORT).counts("skipped 16");
    import.undoes("deleted 11");
    site.gives("TABLE entries; TABLE entry_lines", &[]);
}

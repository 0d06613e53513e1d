//! What a released rowlift has stored still works. Each folder of `released/` holds a dump of a database and the file
//! store, as `released/record` had one release leave them. None is ever made again.

use crate::support::{Site, assert_contains, counts};

fn sites_of_releases() -> impl Iterator<Item = Site> {
    ["1", "2", "3", "4", "5"].into_iter().map(site_of_release)
}

fn site_of_release(folder: &str) -> Site {
    let (site, folder) = (Site::new(), format!("{}/tests/released/{folder}", env!("CARGO_MANIFEST_DIR")));
    site.sql(&std::fs::read_to_string(format!("{folder}/dump.sql")).unwrap());
    assert!(site.program("cp").args(["-R", &format!("{folder}/files"), "."]).status().unwrap().success());
    site
}

fn import_of(site: &Site, file: &str) -> String {
    site.sql(&format!("SELECT id FROM rowlift.imports WHERE file_name = '{file}'"))
}

#[test]
fn summaries_and_rejects_are_read() {
    for site in sites_of_releases() {
        let bins = import_of(&site, "bins.csv");
        assert_eq!(counts(&site.json(&format!("status {bins}"), 0)), "total 5, created 2, updated 1, rejected 2");
        let rejects = site.output(&format!("rejects {bins}"), 0);
        assert_contains(&rejects, "bad,many");
        assert_contains(&rejects, "seven,7");
    }
}

#[test]
fn undo_records_take_rows_and_documents_back() {
    for site in sites_of_releases() {
        site.output("recover-stuck", 0);
        site.sql("UPDATE bins SET load = 0 WHERE code = 'Ä2'");
        site.json(&format!("undo {}", import_of(&site, "bins.csv")), 3);
        assert_eq!(site.sql("SELECT * FROM bins ORDER BY load"), "Ä2|0\nold|1\nlate|5");

        site.json(&format!("undo {}", import_of(&site, "second.csv")), 0);
        let documents = "SELECT name, amount FROM entries e LEFT JOIN lines ON entry_id = e.id ORDER BY amount";
        assert_eq!(site.sql(documents), "rent|-1.00\nrent|1.00");
    }
}

#[test]
fn an_import_that_was_left_half_done_is_resumed_and_undone() {
    for site in sites_of_releases() {
        let numbers = import_of(&site, "numbers.csv");
        assert_eq!(site.number("SELECT count(*) FROM numbers"), 10);
        assert_eq!(counts(&site.json(&format!("resume {numbers}"), 0)), "total 1010, created 1010");
        assert_eq!(site.json(&format!("undo {numbers}"), 0)["undo"]["deleted"], 1010);
        assert_eq!(site.number("SELECT count(*) FROM numbers"), 0);
    }
}

//! What cannot be ridden out fails the import with its reason, and `resume` goes on once it is mended.

use std::fs;
use std::path::PathBuf;

use super::scene::{GOOD_ROWS, IMPORT, MIDDLE, Scene, scene};
use crate::support::{Process, Site, assert_contains, id};

#[track_caller]
fn assert_fails(site: &Site, command: &str, reason: &str) -> String {
    let summary = site.json(command, 1);
    assert_eq!(summary["status"], "failed");
    assert_contains(summary["error"].as_str().unwrap(), reason);
    id(&summary)
}

#[track_caller]
fn assert_resumes(site: &Site, import: &str) {
    site.json(&format!("resume {import}"), 3);
    site.assert_exact(import);
}

fn sabotage(site: &Site, statement: &str) {
    site.sql(&format!(
        "CREATE FUNCTION sabotage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN NEW; END $$;
         CREATE TRIGGER sabotage BEFORE INSERT ON items FOR EACH ROW WHEN (NEW.quantity = {MIDDLE})
         EXECUTE FUNCTION sabotage()"
    ));
}

/// An import whose process was killed halfway.
fn abandoned(site: &Site) -> String {
    let (import, mut importer) = site.importer_at_gate();
    importer.kill();
    site.open_gate();
    site.until_hung_up();
    import
}

fn stored(site: &Site, name: &str) -> PathBuf {
    site.stored_files().into_iter().find(|file| file.file_name().unwrap().to_string_lossy().starts_with(name)).unwrap()
}

#[test]
fn a_chunk_that_can_never_succeed() {
    let site = scene();
    sabotage(&site, "RAISE disk_full USING MESSAGE = 'could not extend file'");
    let import = assert_fails(&site, IMPORT, "could not extend file");
    assert_eq!(site.latest()["rows"]["created"], site.written());
    site.sql("DROP TRIGGER sabotage ON items");
    assert_resumes(&site, &import);
}

#[test]
fn a_chunk_that_keeps_killing_its_connection() {
    let site = scene();
    sabotage(&site, "PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1)");
    let import = assert_fails(&site, IMPORT, "chunk");
    site.sql("DROP TRIGGER sabotage ON items");
    assert_resumes(&site, &import);
}

#[test]
fn a_chunk_that_outlasts_the_statement_timeout() {
    let site = scene();
    site.write("rowlift.toml", "[limits]\nstatement_timeout = \"1s\"\n");
    site.close_gate(MIDDLE);
    let import = assert_fails(&site, IMPORT, "timeout");
    site.open_gate();
    site.write("rowlift.toml", "");
    assert_resumes(&site, &import);
}

#[test]
fn a_full_disk() {
    let site = scene();
    // A limit on the size of files stands in for the disk, which only root could make small.
    let cramped = |line: &str| {
        let script = format!("trap '' XFSZ; ulimit -f 100; exec \"$0\" {line}");
        Process::spawn(site.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_rowlift")])).wait()
    };
    assert_contains(cramped(IMPORT).exited(1).stderr, "disk is full");
    assert_eq!(site.stored_files(), [] as [PathBuf; 0]);

    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    cramped("recover-stuck").exited(0);
    assert_fails(&site, &format!("wait {import}"), "disk is full");
    assert_resumes(&site, &import);
}

#[test]
fn a_source_that_is_damaged_or_missing() {
    let site = scene();
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    let source = stored(&site, "source");
    fs::write(&source, site.read("items.csv").replace("S100007,7", "S100007,8")).unwrap();
    site.output("recover-stuck", 0);
    assert_fails(&site, &format!("wait {import}"), "damaged");
    fs::remove_file(&source).unwrap();
    assert_fails(&site, &format!("resume {import}"), "missing");
    assert_eq!(site.written(), 0);
    fs::copy(site.path("items.csv"), &source).unwrap();
    assert_resumes(&site, &import);
}

#[test]
fn a_prepared_file_that_is_missing_damaged_or_short() {
    let site = scene();
    let import = abandoned(&site);
    let prepared = stored(&site, "prepared");
    let content = fs::read(&prepared).unwrap();
    fs::remove_file(&prepared).unwrap();
    site.output("recover-stuck", 0);
    assert_fails(&site, &format!("wait {import}"), "missing");
    let altered = content.iter().map(|&byte| if byte == b'5' { b'6' } else { byte }).collect();
    for damaged in [altered, content[..100].to_vec()] {
        fs::write(&prepared, damaged).unwrap();
        assert_fails(&site, &format!("resume {import}"), "damaged");
    }
    fs::write(&prepared, content).unwrap();
    assert_resumes(&site, &import);
}

#[test]
fn a_resume_of_a_killed_import_says_what_continues_it() {
    let site = scene();
    assert_contains(site.run(&format!("resume {}", abandoned(&site))).exited(1).stderr, "`rowlift recover-stuck`");
}

#[test]
fn a_table_altered_in_the_middle() {
    let site = scene();
    let import = abandoned(&site);
    site.sql("ALTER TABLE items ALTER quantity TYPE numeric(3, -3)");
    site.output("recover-stuck", 0);
    assert_fails(&site, &format!("wait {import}"), "altered");
    site.run(&format!("resume {import}")).exited(1);
    assert!(site.written() < GOOD_ROWS);
    site.sql("ALTER TABLE items ALTER quantity TYPE integer USING substr(sku, 3)::integer");
    assert_resumes(&site, &import);
}

#[test]
fn an_index_that_is_built_again_is_no_change_but_a_table_that_is_made_again_is() {
    let site = scene();
    let import = abandoned(&site);
    site.sql("REINDEX TABLE CONCURRENTLY items");
    site.output("recover-stuck", 0);
    site.assert_exact(&import);

    let site = Site::new();
    let table = "CREATE TABLE t (k int PRIMARY KEY)";
    site.sql(table);
    site.export("rows.csv", "SELECT generate_series(1, 5000) AS k");
    let mut importer = site.spawn("import rows.csv --into t --max-rate 1000");
    site.until_sql("SELECT count(*) > 0 FROM t");
    site.sql(&format!("BEGIN; DROP TABLE t; {table}; COMMIT"));
    assert_contains(importer.wait().exited(1).text(), "dropped");
}

//! Old files go, and nothing that is still needed does.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::scene::{IMPORT, Scene, scene};
use crate::support::{Site, assert_contains, id, until};

#[test]
fn cleanup_spares_running_and_recent_imports_and_keeps_summaries() {
    let site = scene();
    let (import, mut importer) = site.importer_at_gate();
    assert_eq!(site.json("cleanup --older-than 0s", 0)["expired"], json!([]));
    site.open_gate();
    importer.wait().exited(3);
    assert_eq!(site.json("cleanup", 0)["expired"], json!([]));
    let preview = site.json("cleanup --older-than 0s --dry-run", 0);
    assert_eq!(preview["expired"], json!([import]));
    site.assert_exact(&import);

    assert_eq!(site.json("cleanup --older-than 0s", 0)["bytes"], preview["bytes"]);
    assert!(site.stored_files().is_empty());
    assert_eq!(site.sql("SELECT count(undo) + count(rejects) FROM rowlift.finished_chunks"), "0");
    assert_eq!(site.json(&format!("status {import}"), 0)["rows"]["rejected"], 120);
    for command in ["rejects", "undo"] {
        assert_contains(site.run(&format!("{command} {import}")).exited(1).stderr, "expired");
    }
}

#[test]
fn the_scheduler_expires_old_imports_and_leaves_other_databases_files_alone() {
    let site = scene();
    let import = id(&site.json(IMPORT, 3));
    site.sql("UPDATE rowlift.imports SET ended_at = now() - interval '8 days'");
    // An id ends like that of the installation that made it.
    let [abandoned, foreign] = [&import[28..], "00000000"].map(|end| {
        let folder = site.path(&format!("files/00000000-0000-4000-8000-0000{end}"));
        fs::create_dir(&folder).unwrap();
        File::open(&folder).unwrap().set_modified(SystemTime::now() - Duration::from_secs(8 * 24 * 3600)).unwrap();
        folder
    });
    let _scheduler = site.spawn("scheduler");
    until("the files are gone", || site.stored_files().is_empty() && !abandoned.exists());
    assert!(foreign.exists());
    assert_eq!(site.latest()["expired"], true);
}

#[test]
fn an_upload_that_was_cut_off_goes_within_a_day_but_not_at_once() {
    let site = scene();
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    let [old, new] = [(1, 24), (2, 0)].map(|(number, hours)| {
        let folder = site.path(&format!("files/00000000-0000-4000-8000-000{number}{}", &import[28..]));
        fs::create_dir(&folder).unwrap();
        File::open(&folder).unwrap().set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
        folder
    });
    site.output("cleanup", 0);
    assert!(!old.exists());
    site.output("cleanup --older-than 0s", 0);
    assert!(new.exists());
}

#[test]
fn files_that_cannot_be_deleted_hold_up_no_others() {
    let site = scene();
    site.write("items.csv", "sku,quantity\nA,2\n");
    let folders = [(); 3].map(|()| site.path(&format!("files/{}", id(&site.json(IMPORT, 0)))));
    for folder in &folders[..2] {
        fs::remove_dir_all(folder).unwrap();
        fs::write(folder, "not a folder").unwrap();
    }
    assert_contains(site.run("cleanup --older-than 0s").exited(1).stderr, "cannot expire import");
    assert_eq!(site.number("SELECT count(expired_at) FROM rowlift.imports"), 3);
    assert!(!folders[2].exists());
}

#[test]
fn a_copy_of_the_database_leaves_the_files_of_the_originals_later_imports_alone() {
    let (site, mut copy) = (scene(), Site::new());
    site.output("migrate", 0);
    copy.output("migrate", 0);
    copy.sql(&format!("UPDATE rowlift.deployment SET id = '{}'", site.sql("SELECT id FROM rowlift.deployment")));
    copy.set("ROWLIFT_FILES", site.path("files").display());
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    for path in site.stored_files().into_iter().chain([site.path(&format!("files/{import}"))]) {
        File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(24 * 3600)).unwrap();
    }
    copy.output("cleanup", 0);
    assert_eq!(site.stored_files().len(), 1);
}

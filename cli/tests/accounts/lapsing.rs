//! A file of passwords has 24 hours, whatever becomes of its import.

use serde_json::json;

use super::{IMPORT, learners};
use crate::http::client::{Client, serve};
use crate::support::{Site, assert_contains, id};

fn let_a_day_pass(site: &Site) {
    site.sql(
        "UPDATE rowlift.imports
         SET created_at = created_at - interval '25 h', started_at = started_at - interval '25 h',
             run_began_at = run_began_at - interval '25 h', ended_at = ended_at - interval '25 h'",
    );
}

fn sources(site: &Site) -> usize {
    site.stored_files().iter().filter(|file| file.ends_with("source")).count()
}

#[test]
fn an_import_that_nobody_works_on_fails_and_loses_its_file() {
    let (site, _service) = learners();
    let detach = |options| id(&site.json(&format!("{IMPORT} --detach {options}"), 0));
    let [leased, locked, queued, checking] = ["--check", "--check", "", "--check"].map(detach);
    assert_eq!(site.json("cleanup", 0)["secrets"], json!([]));
    let_a_day_pass(&site);
    // The two signs of a worker.
    site.sql(&format!("INSERT INTO rowlift.leases VALUES ('{leased}', 'plan', gen_random_uuid(), now() + '1 h')"));
    let mut worker = site.session();
    worker.sql(&format!("BEGIN; SELECT pg_advisory_xact_lock(lock_id, 0) FROM rowlift.imports WHERE id = '{locked}'"));

    site.output("cleanup", 0);
    let summaries = [leased, locked, queued, checking].map(|import| site.json(&format!("status {import}"), 0));
    assert_eq!(summaries.each_ref().map(|it| &it["status"]), ["checking", "checking", "failed", "failed"]);
    assert_contains(summaries[2]["error"].as_str().unwrap(), "nobody worked on it for 24 hours");
    assert_eq!(sources(&site), 2);
}

#[test]
fn an_outage_costs_no_rejected_row_and_holds_up_no_other_import() {
    let (site, _service) = learners();
    let checks = [(); 2].map(|()| id(&site.json(&format!("{IMPORT} --check"), 3)));
    let rejects = || checks.each_ref().map(|check| site.output(&format!("rejects {check}"), 0));
    let before = rejects();
    let_a_day_pass(&site);
    // The first query for stored rejects meets a shutdown.
    site.sql(
        "CREATE SEQUENCE tries;
         CREATE FUNCTION is_up() RETURNS boolean STABLE LANGUAGE plpgsql AS $$ BEGIN
             IF current_query() LIKE '%rejects IS NOT NULL%' AND nextval('tries') = 1 THEN RAISE admin_shutdown; END IF;
             RETURN true;
         END $$;
         ALTER TABLE rowlift.finished_chunks RENAME TO chunks;
         CREATE VIEW rowlift.finished_chunks AS SELECT * FROM rowlift.chunks WHERE is_up()",
    );
    assert_contains(site.run("cleanup").exited(1).stderr, "cannot delete the secrets of import");
    assert_eq!(sources(&site), 1);
    site.output("cleanup", 0);
    assert_eq!((sources(&site), rejects()), (0, before));
}

#[test]
fn an_import_whose_file_is_gone_cannot_go_on_and_its_page_says_why() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let upload = |query| {
        ana.upload(&format!("target=learners&set=workspace_id%3DNorth&{query}"), "Email,Password\na,hunter-22\n").0
    };
    let (uploaded, checked) = (upload(""), upload("check=true"));
    ana.follow(&checked);
    let_a_day_pass(&site);
    site.output("cleanup", 0);
    for path in [uploaded, checked] {
        for line in [format!("POST {path}/start"), format!("POST {path}/check"), format!("PUT {path}/mapping")] {
            assert_contains(ana.send(&line, "{}").problem(410), "held secrets");
        }
        let page = ana.ask(&format!("GET {}", path.trim_start_matches("/api")));
        assert_contains(&page.text, "deleted after 24 hours");
        assert!(!page.text.contains("/start") && !page.text.contains("/columns"));
    }
}

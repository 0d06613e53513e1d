//! rowlift's own processes are killed, frozen or asked to stop.

use nix::sys::signal::Signal;

use super::scene::{GOOD_ROWS, IMPORT, Scene, scene};
use crate::support::{Site, assert_contains, counts, id, until};

#[test]
fn a_worker_killed_inside_a_transaction_is_taken_over_with_two_schedulers_running() {
    let mut site = scene();
    let _redis = site.use_redis();
    let (mut worker, _schedulers) = (site.spawn("worker"), [site.spawn("scheduler"), site.spawn("scheduler")]);
    let import = site.detach_to_gate();
    worker.kill();
    site.open_gate();
    let _successor = site.spawn("worker");
    site.assert_exact(&import);
}

#[test]
fn a_worker_killed_in_the_middle_of_the_plan_is_taken_over_and_leaves_no_file() {
    let mut site = scene();
    let _redis = site.use_redis();
    // The plan looks these up, and so waits at the gate.
    site.sql(
        "CREATE TABLE quantities (n integer PRIMARY KEY); INSERT INTO quantities SELECT generate_series(1, 12000)",
    );
    site.sql("ALTER TABLE items ADD FOREIGN KEY (quantity) REFERENCES quantities");
    let lookup = r#"quantity = { lookup = "quantities.n", lookup_where = "n <> 7 OR pass_gate(0)" }"#;
    site.write("rowlift.toml", format!("[targets.items.fields]\n{lookup}\n"));
    site.close_gate(0);
    let (mut worker, _scheduler) = (site.spawn("worker"), site.spawn("scheduler"));
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    site.until_at_gate();
    worker.kill();
    assert_eq!(site.latest()["chunks"]["total"], 0);
    site.open_gate();
    let _successor = site.spawn("worker");
    site.assert_exact(&import);
    assert!(site.stored_files().iter().all(|file| !file.to_string_lossy().contains("staged")));
}

#[test]
fn a_frozen_workers_chunk_is_taken_over_and_its_waking_does_no_harm() {
    let mut site = scene();
    let _redis = site.use_redis();
    let (mut frozen, _scheduler) = (site.spawn("worker"), site.spawn("scheduler"));
    let import = site.detach_to_gate();
    frozen.signal(Signal::SIGSTOP);
    site.open_gate();
    let _other = site.spawn("worker");
    site.assert_exact(&import);
    frozen.signal(Signal::SIGCONT);
    frozen.signal(Signal::SIGTERM);
    frozen.wait().exited(0);
    site.assert_exact(&import);
}

#[test]
fn a_worker_finishes_its_chunk_on_sigterm() {
    let mut site = scene();
    let _redis = site.use_redis();
    let mut worker = site.spawn("worker");
    let import = site.detach_to_gate();
    worker.signal(Signal::SIGTERM);
    until("the worker is stopping", || worker.stderr().contains("stopping"));
    site.open_gate();
    worker.wait().exited(0);
    assert_eq!(site.number("SELECT count(*) FROM items WHERE quantity = 5501"), 1);
    let _successors = [site.spawn("worker"), site.spawn("scheduler")];
    site.assert_exact(&import);
}

#[test]
fn ctrl_c_cancels_and_says_how_to_resume() {
    let site = scene();
    site.close_gate(super::scene::MIDDLE);
    // One chunk at a time, or the one at the gate might be the last, and complete the import.
    let mut importer = site.spawn(&format!("{IMPORT} --max-rate 1000000"));
    site.until_at_gate();
    importer.signal(Signal::SIGINT);
    until("the importer is stopping", || importer.stderr().contains("stopping"));
    site.open_gate();
    let said = importer.wait().exited(1).stdout;
    let summary = site.latest();
    assert_contains(said, &format!("rowlift resume {}", id(&summary)));
    assert_eq!((&summary["status"], &summary["rows"]["created"]), (&"cancelled".into(), &site.written().into()));
    assert!(site.written() < GOOD_ROWS);
    site.json(&format!("resume {}", id(&summary)), 3);
    site.assert_exact(&id(&summary));
}

#[test]
fn up_and_a_worker_without_redis_take_over_an_abandoned_import() {
    for role in ["up", "worker"] {
        let site = scene();
        let (import, mut importer) = site.importer_at_gate();
        importer.kill();
        site.open_gate();
        // Having no way to send jobs, it must not keep the others from finding them.
        let _scheduler = site.spawn("scheduler");
        let mut server = site.spawn(role);
        site.assert_exact(&import);
        server.signal(Signal::SIGTERM);
        server.wait().exited(0);
    }
}

#[test]
fn recover_stuck_without_redis_finishes_an_import_and_the_one_behind_it() {
    let site = scene();
    let (import, mut importer) = site.importer_at_gate();
    site.write("more.csv", "sku,quantity\nS100002,2\n");
    let behind = site.json("import more.csv --into items --detach", 0);
    importer.kill();
    site.write("items.csv", "overwritten");
    site.open_gate();
    site.until_hung_up();

    let written = site.written();
    let preview = site.json("recover-stuck --dry-run", 0);
    assert_eq!((id(&preview["imports"][0]), site.written()), (import.clone(), written));
    assert_contains(site.output("recover-stuck", 0), "finished here: completed");
    assert_eq!(counts(&site.json(&format!("status {}", id(&behind)), 0)), "total 1, unchanged 1");
    site.assert_exact(&import);
    assert_eq!(site.output("recover-stuck", 0), "Nothing is stuck.\n");
}

#[test]
fn recover_stuck_with_redis_dispatches_again_however_often_it_is_run() {
    let mut site = scene();
    let mut redis = site.use_redis();
    let mut worker = site.spawn("worker");
    let import = site.detach_to_gate();
    worker.kill();
    redis.process.kill();
    site.open_gate();
    site.until_hung_up();
    assert_contains(site.run("recover-stuck").exited(1).stderr, "cannot reach Redis");
    redis.restart();
    for _ in 0..12 {
        assert_eq!(site.json("recover-stuck", 0)["imports"][0]["action"], "dispatched");
    }
    let _worker = site.spawn("worker");
    site.assert_exact(&import);
}

#[test]
fn a_process_that_cannot_reach_the_files_says_so_and_leaves_the_import_alone() {
    let mut site = scene();
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    site.set("ROWLIFT_FILES", "elsewhere");
    assert_eq!(site.json("recover-stuck", 0)["imports"][0]["action"], "out_of_reach");
    let stranger = site.spawn("worker");
    until("the worker says so", || stranger.stderr().contains("cannot reach the files"));
    site.set("ROWLIFT_FILES", "files");
    let _worker = site.spawn("worker");
    site.assert_exact(&import);
}

#[test]
fn an_import_behind_one_that_is_out_of_reach_says_so_once_with_the_way_out() {
    let mut site = crate::engine::site("CREATE TABLE pets (name text PRIMARY KEY)");
    site.write("pets.csv", "name\nRex\n");
    let ahead = id(&site.json("import pets.csv --into pets --detach", 0));
    site.set("ROWLIFT_FILES", "elsewhere");
    let mut importer = site.spawn("import pets.csv --into pets");
    until("it has waited a while", || importer.stderr().contains("waiting for import"));
    let way_out = format!("`rowlift recover-stuck` with that import's ROWLIFT_FILES, or `rowlift cancel {ahead}`");
    let_an_hour_pass(&site);
    let findings = site.output("doctor", 0);
    assert_contains(&findings, &way_out);
    assert_eq!(findings.matches("recover-stuck").count(), 1, "{findings}");
    site.output(&format!("cancel {ahead}"), 0);
    let log = importer.wait().exited(0).stderr;
    assert_contains(&log, &way_out);
    assert_eq!(log.matches("cannot reach the files").count(), 1, "{log}");
}

#[test]
fn a_killed_workers_long_statement_does_not_keep_its_chunk() {
    let site = scene();
    let (import, mut importer) = site.importer_at_gate();
    importer.kill();
    site.until_hung_up();
    site.open_gate();
    site.output("recover-stuck", 0);
    site.assert_exact(&import);
}

#[test]
fn the_scheduler_goes_on_after_it_was_held_up() {
    let site = scene();
    let up = site.spawn("up");
    site.assert_exact(&id(&site.json(&format!("{IMPORT} --detach"), 0)));
    up.signal(Signal::SIGSTOP);
    // Longer than the intervals of the duties that dispatch.
    std::thread::sleep(std::time::Duration::from_secs(3));
    up.signal(Signal::SIGCONT);
    site.write("more.csv", "sku,quantity\nmore,2\n");
    for _ in 0..2 {
        site.output(&format!("wait {}", id(&site.json("import more.csv --into items --detach", 0))), 0);
    }
}

fn let_an_hour_pass(site: &Site) {
    site.sql(
        "UPDATE rowlift.imports SET created_at = now() - interval '1 h', started_at = now() - interval '1 h',
             run_began_at = now() - interval '1 h';
         UPDATE rowlift.finished_chunks SET finished_at = now() - interval '1 h'",
    );
}

#[test]
fn doctor_tells_an_import_that_has_lost_its_worker_from_a_slow_one() {
    let site = scene();
    let (import, mut importer) = site.importer_at_gate();
    let_an_hour_pass(&site);
    assert_contains(site.output("doctor", 0), "1 running, none stuck");
    importer.kill();
    site.until_hung_up();
    let_an_hour_pass(&site);
    assert_contains(site.output("doctor", 0), &format!("nobody is working on import {import}"));
}

#[test]
fn a_redis_that_takes_no_jobs_is_a_fault() {
    let mut site = scene();
    let redis = site.use_redis();
    redis.ask::<()>("CONFIG SET maxmemory 1");
    site.output(&format!("{IMPORT} --detach"), 0);
    assert_contains(site.run("recover-stuck").exited(1).stderr, "Redis does not take jobs");
    let findings = site.output("doctor", 1);
    assert!(findings.contains("maxmemory") && !findings.contains("no Redis"), "{findings}");
}

#[test]
fn recover_stuck_finds_a_job_whose_lease_has_outlived_its_worker() {
    let site = scene();
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    site.sql(&format!("INSERT INTO rowlift.leases VALUES ('{import}', 'plan', '{import}', now() + '2 s')"));
    assert_contains(site.output("recover-stuck", 0), "finished here: completed");
}

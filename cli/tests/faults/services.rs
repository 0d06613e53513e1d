//! Redis and PostgreSQL go away and come back.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::scene::{IMPORT, Scene, scene};
use crate::support::{Postgres, Process, Site, assert_contains, id, until};

#[test]
fn workers_ride_out_a_redis_that_loses_everything_and_it_does_not_grow() {
    let mut site = scene();
    let mut redis = site.use_redis();
    let mut roles = [site.spawn("worker --concurrency 1"), site.spawn("scheduler")];
    let import = site.detach_to_gate();
    redis.process.kill();
    site.open_gate();
    until("the worker misses Redis", || roles[0].stderr().contains("lost Redis"));
    redis.restart();
    site.assert_exact(&import);
    assert!(roles.iter_mut().all(|role| role.is_running()));
    until("Redis holds only its lists of queues and workers", || redis.ask::<usize>("DBSIZE") <= 3);
}

#[test]
fn an_import_needs_no_working_redis() {
    let mut site = scene();
    site.use_redis().process.kill();
    site.assert_exact(&id(&site.json(IMPORT, 3)));
}

#[test]
fn every_kind_of_process_rides_out_a_crash_of_postgres() {
    let server = Postgres::own();
    let (mut served, alone) = (Site::on(server.clone()), Site::on(server));
    served.set_scene();
    alone.set_scene();
    let _redis = served.use_redis();
    let mut roles = [served.spawn("worker"), served.spawn("scheduler")];
    let detached = served.detach_to_gate();
    let mut waiter = served.spawn(&format!("wait {detached}"));
    let (attached, mut importer) = alone.importer_at_gate();
    until("the waiter is following", || waiter.stderr().contains("writing"));

    served.postgres.crash();
    let mut latecomer = served.spawn("worker");
    until("the crash is noticed", || waiter.stderr().contains("PostgreSQL") && latecomer.stderr().contains("again"));
    served.postgres.start();
    served.open_gate();
    alone.open_gate();

    waiter.wait().exited(3);
    importer.wait().exited(3);
    served.assert_exact(&detached);
    alone.assert_exact(&attached);
    assert!(latecomer.is_running() && roles.iter_mut().all(|role| role.is_running()));
}

/// Freezes the session that waits at the gate until the importer has given it up.
fn fall_silent(site: &Site, importer: &Process) {
    let backend =
        Pid::from_raw(site.number("SELECT min(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") as i32);
    kill(backend, Signal::SIGSTOP).unwrap();
    site.open_gate();
    until("the importer gives the connection up", || importer.stderr().contains("did not answer"));
    kill(backend, Signal::SIGCONT).unwrap();
}

fn impatient_scene() -> Site {
    let site = Site::on(Postgres::own());
    site.set_scene();
    site.write("rowlift.toml", "[limits]\nstatement_timeout = \"3s\"\n");
    site
}

#[test]
fn a_chunk_whose_connection_falls_silent_is_tried_again() {
    let site = impatient_scene();
    let (import, importer) = site.importer_at_gate();
    fall_silent(&site, &importer);
    site.assert_exact(&import);
}

#[test]
fn so_is_a_plan_whether_it_asks_about_cells_or_writes_them_all() {
    let asks = "CREATE DOMAIN gated AS integer CHECK (pass_gate(VALUE)); ALTER TABLE items ADD spare gated";
    for (file, options) in [("sku,quantity,spare\nS1,2,1\n", ""), ("sku,quantity\nS1,1\n", "--all-or-nothing")] {
        let site = impatient_scene();
        site.sql(asks);
        site.write("items.csv", file);
        site.close_gate(1);
        let mut importer = site.spawn(&format!("{IMPORT} {options}"));
        site.until_at_gate();
        fall_silent(&site, &importer);
        importer.wait().exited(0);
        assert_eq!(site.sql("SELECT sku FROM writes"), "S1");
    }
}

#[test]
fn a_role_that_may_no_longer_sign_in_ends_the_command_with_that_reason() {
    let mut site = Site::new();
    let role = format!("clerk_of_{}", site.database);
    site.sql(&format!(
        "CREATE ROLE {role} LOGIN; CREATE SCHEMA rowlift AUTHORIZATION {role};
         CREATE TABLE bins (code integer PRIMARY KEY); GRANT ALL ON bins TO {role}"
    ));
    site.set("DATABASE_URL", site.postgres.url(&role, &site.database));
    site.write("bins.csv", "code\n1\n");
    let queued = id(&site.json("import bins.csv --into bins --detach", 0));
    let sessions = format!("FROM pg_stat_activity WHERE usename = '{role}'");
    site.until_sql(&format!("SELECT count(*) = 0 {sessions}"));
    let mut waiting = site.spawn(&format!("wait {queued}"));
    site.until_sql(&format!("SELECT count(*) > 0 {sessions} AND query LIKE '%A format string%'"));
    site.sql(&format!("ALTER ROLE {role} NOLOGIN; SELECT pg_terminate_backend(pid) {sessions}"));
    assert_contains(waiting.wait().exited(1).stderr, "not permitted to log in");
}

//! What is sent, when, and how much at once.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{IMPORT, Scene, deliveries, error};
use crate::support::{Postgres, Reply, SIGNING_SECRET, Site, assert_contains, counts, id, until};

#[test]
fn the_body_holds_the_primary_key_and_mapped_fields_as_stored_and_typed() {
    let Scene { site, service } = Scene::new(0, "");
    site.sql(
        r#"ALTER TABLE users ADD "the name" text, ADD admin boolean, ADD credit numeric, ADD tags text[], ADD extra jsonb,
               ADD seat serial, ADD born date, ADD private text DEFAULT 'not told'"#,
    );
    site.write(
        "users.csv",
        "email,the name,admin,credit,tags,extra,seat,born\n\
         a@x.org,\"Zoë \"\"\\\tZ\",yes,12345678901234567890.10,\"{a,b}\",\"{\"\"n\"\": 1}\",,\n",
    );
    let summary = site.json(IMPORT, 0);
    let [request] = &service.requests()[..] else { panic!("one request") };
    assert_contains(&request.body, r#""credit":12345678901234567890.10"#);
    let mut body: serde_json::Value = serde_json::from_str(&request.body).unwrap();
    body["row"].as_object_mut().unwrap().remove("credit");
    let row = json!({"id": 1, "email": "a@x.org", "the name": "Zoë \"\\\tZ", "admin": true, "tags": ["a", "b"],
                     "extra": {"n": 1}, "seat": 1, "born": null});
    assert_eq!(body, json!({"import": summary["id"], "row": row}));
    assert_eq!(summary["deliveries"], json!({"delivered": 1, "pending": 0, "failed": 0}));
    service.assert_granted(1);
    assert_contains(site.output(&format!("status {}", id(&summary)), 0), "1 notification");
}

#[test]
fn what_a_trigger_makes_of_a_row_is_what_is_sent() {
    let Scene { site, service } = Scene::new(1, "");
    site.sql(
        "CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.email = upper(NEW.email); RETURN NEW; END';
         CREATE TRIGGER shout BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION shout()",
    );
    site.json(IMPORT, 0);
    assert_eq!(service.requests()[0].row(), json!({"id": 1, "email": "U1@EXAMPLE.ORG"}));
}

#[test]
fn a_table_without_any_key_is_announced_too() {
    let Scene { site, service } = Scene::new(2, "");
    site.sql("DROP TABLE users; CREATE TABLE users (email text)");
    assert_eq!(deliveries(&site.json(&format!("{IMPORT} --mode append"), 0)), [2, 0, 0]);
    assert_eq!(service.requests()[0].row().as_object().unwrap().len(), 1);
    service.assert_granted(2);
}

#[test]
fn only_created_rows_are_sent() {
    let Scene { site, service } = Scene::new(0, "");
    site.sql("ALTER TABLE users ADD name text; INSERT INTO users (email, name) VALUES ('same', 'a'), ('other', 'b')");
    site.write("users.csv", "email,name\nsame,a\nother,c\nbad,d\nnew,e\nnew,e\n");
    let import = format!("{IMPORT} --mode upsert");
    assert_eq!(site.json(&format!("{import} --check"), 3).get("deliveries"), None);
    assert_eq!(site.number("SELECT count(*) FROM rowlift.deliveries"), 0);
    let summary = site.json(&import, 3);
    assert_eq!(counts(&summary), "total 5, created 1, updated 1, unchanged 1, skipped 1, rejected 1");
    assert_eq!(deliveries(&site.json(&import, 3)), [0, 0, 0]);
    assert_eq!(service.requests().iter().map(|request| request.email()).collect::<Vec<_>>(), ["new"]);
}

#[test]
fn all_or_nothing_sends_all_or_nothing() {
    let Scene { site, service } = Scene::new(1100, "in_flight = 50");
    site.write("spoilt.csv", site.read("users.csv") + "bad\n");
    assert_eq!(deliveries(&site.json("import spoilt.csv --into users --all-or-nothing", 1)), [0, 0, 0]);
    assert!(service.requests().is_empty());
    assert_eq!(deliveries(&site.json(&format!("{IMPORT} --all-or-nothing"), 0)), [1100, 0, 0]);
    service.assert_granted(1100);
}

#[test]
fn committed_rows_are_sent_while_another_chunk_is_still_unwritten() {
    let Scene { site, service } = Scene::new(1001, "in_flight = 50");
    site.sql(
        "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END';
         CREATE TRIGGER hold AFTER INSERT ON users FOR EACH ROW WHEN (NEW.email = 'u1@example.org') EXECUTE FUNCTION hold()",
    );
    let mut holder = site.session();
    holder.sql("SELECT pg_advisory_lock(7)");
    let mut import = site.spawn(&format!("{IMPORT} --json"));
    until("a row is sent", || !service.accepted().is_empty());
    let committed = site.sql("SELECT email FROM users");
    assert!(service.accepted().iter().all(|email| committed.lines().any(|line| line == email)));
    assert!(!committed.lines().any(|line| line == "u1@example.org"));
    holder.sql("SELECT pg_advisory_unlock(7)");
    assert_eq!(deliveries(&import.wait().exited(0).json()), [1001, 0, 0]);
    service.assert_granted(1001);
}

#[test]
fn in_flight_holds_over_all_workers_and_imports() {
    let mut scene = Scene::new(60, "in_flight = 6");
    let _redis = scene.site.use_redis();
    scene.file("more.csv", 61, 90);
    scene.file("last.csv", 91, 120);
    let Scene { site, service } = &scene;
    service.answer(|_| Reply::of(204).after_ms(150));
    let _roles = ["worker", "worker", "scheduler"].map(|role| site.spawn(role));
    let detach = |file| id(&site.json(&format!("import {file}.csv --into users --detach"), 0));
    let [first, second, third] = ["users", "more", "last"].map(detach);
    site.json(&format!("wait {first}"), 0);
    until("the second is sending", || service.requests().len() > 60);
    site.run(&format!("cancel {second}"));
    assert_eq!(deliveries(&site.json(&format!("wait {third}"), 0)), [30, 0, 0]);
    site.json("import more.csv --into users", 0);
    service.assert_granted(120);
    assert_eq!(service.most_in_flight(), 6);
}

#[test]
fn a_killed_sender_is_taken_over_and_one_that_is_asked_to_stop_repeats_nothing() {
    let scene = Scene::new(40, "in_flight = 4");
    let Scene { site, service } = &scene;
    service.answer(|_| Reply::of(200).after_ms(200));
    let mut import = site.spawn(IMPORT);
    until("a row is sent", || !service.accepted().is_empty());
    import.kill();
    let progress = &scene.newest()["progress"];
    assert_eq!((&progress["phase"], &progress["total"]), (&json!("delivering"), &json!(40)));

    let mut heir = site.spawn("up");
    until("the heir sends", || service.accepted().len() >= 16);
    heir.signal(Signal::SIGTERM);
    heir.wait().exited(0);
    assert_eq!(deliveries(&scene.newest())[0], service.accepted().len() as u64);

    site.output("recover-stuck", 0);
    assert_eq!(deliveries(&site.json(&format!("wait {}", id(&scene.newest())), 0)), [40, 0, 0]);
    service.assert_granted(40);
    assert!(service.requests().len() <= 44);
}

#[test]
fn sending_outlives_a_crash_of_postgres() {
    let Scene { site, service } = Scene::on(Site::on(Postgres::own()), 40, "in_flight = 4");
    service.answer(|_| Reply::of(200).after_ms(200));
    let mut import = site.spawn(&format!("{IMPORT} --json"));
    until("a row is sent", || !service.accepted().is_empty());
    site.postgres.crash();
    site.postgres.start();
    assert_eq!(deliveries(&import.wait().exited(0).json()), [40, 0, 0]);
    service.assert_granted(40);
}

#[test]
fn a_missing_or_malformed_secret_fails_before_any_write() {
    let Scene { mut site, service } = Scene::new(3, "");
    for (secret, complaint) in [("", "is not set"), ("whsec_", "is not set"), ("zebra!", "is not a signing secret")] {
        site.set("GRANTS_SECRET", secret);
        let ran = site.run(&format!("{IMPORT} --json")).exited(1);
        assert_contains(error(&ran.json()), &format!("GRANTS_SECRET {complaint}"));
        assert!(!ran.text().contains("zebra"));
        assert_contains(site.run("doctor").text(), &format!("GRANTS_SECRET {complaint}"));
    }
    site.unset("GRANTS_SECRET");
    let failed = site.json(IMPORT, 1);
    assert_eq!(site.number("SELECT count(*) FROM users"), 0);
    site.set("GRANTS_SECRET", SIGNING_SECRET);
    site.json(&format!("resume {}", id(&failed)), 0);
    service.assert_granted(3);
}

#[test]
fn settings_that_cannot_work_are_named() {
    let scene = Scene::new(1, "");
    let url = scene.service.url.as_str();
    let faults = [("grants", "", "url"), ("file:grants", "", "notify.url"), (url, "in_flight = 0", "in_flight")];
    for (url, settings, name) in faults.into_iter().chain([(url, "timeout = '0s'", "timeout")]) {
        scene.configure(url, settings);
        assert_contains(scene.site.run(IMPORT).exited(1).text(), name);
    }
}

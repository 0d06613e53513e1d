//! From the upload to the undo.

use std::io::{BufRead, BufReader};

use nix::sys::signal::Signal;
use serde_json::json;

use super::client::{Answer, Client, serve};
use crate::support::{Site, assert_contains, counts};

#[test]
fn a_file_is_mapped_checked_imported_and_undone() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let (path, _) = ana.upload("target=products", "SKU,Bezeichnung,Category\nA,Hose,Garden\nB,Kite,Toys\nC,Pot,Pots\n");
    let map = |change| ana.send(&format!("PUT {path}/mapping"), change);
    assert_contains(map(json!({"mapping": {"SKU": "sku"}})).problem(422), "name, which is required");
    map(json!({"mapping": {"SKU": "sku", "#2": "name", "Category": "category_id"}})).json(200);
    map(json!({"options": {"replace": {"category_id": {"Toys": "Toys & Games"}}}})).json(200);

    ana.ask(&format!("POST {path}/check")).json(200);
    assert_eq!(counts(&ana.follow(&path)), "total 3, created 2, rejected 1");
    assert_eq!(site.number("SELECT count(*) FROM products"), 0);
    ana.ask(&format!("POST {path}/start")).json(200);
    assert_eq!(ana.follow(&path)["status"], "completed");
    assert_eq!(site.sql("SELECT sku, category_id FROM products ORDER BY 1"), "A|1\nB|2");
    assert_contains(ana.ask(&format!("GET {path}/rejects.csv")).text, ",C,Pot,Pots");
    for action in ["start", "check", "cancel", "resume"] {
        ana.ask(&format!("POST {path}/{action}")).problem(409);
    }

    assert_eq!(ana.ask(&format!("POST {path}/undo?check=true")).json(200)["undo"]["deleted"], 2);
    assert_eq!(site.number("SELECT count(*) FROM products"), 2);
    ana.ask(&format!("POST {path}/undo")).json(200);
    assert_eq!(ana.follow(&path)["status"], "undone");
    assert_eq!(site.number("SELECT count(*) FROM products"), 0);
    site.output("cleanup --older-than 0s", 0);
    assert_contains(ana.ask(&format!("GET {path}/rejects.csv")).problem(410), "expired");
}

#[test]
fn a_file_that_lacks_a_required_column_is_refused_however_it_is_started_and_can_still_be_mapped() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let send = |query: &str| {
        let request = ana.request(&format!("POST /api/imports?target=products{query}"));
        Answer::to(request.header("Idempotency-Key", "k").body("sku,Bezeichnung\nA,Hose\n"))
    };
    let path = send("").header("location").to_owned();
    for answer in [ana.ask(&format!("POST {path}/check")), ana.ask(&format!("POST {path}/start")), send("&start=true")]
    {
        assert_contains(answer.problem(422), "name, which is required");
    }
    assert_eq!(ana.ask(&format!("GET {path}")).json(200)["status"], "uploaded");
    ana.send(&format!("PUT {path}/mapping"), json!({"mapping": {"sku": "sku", "#2": "name"}})).json(200);
    ana.ask(&format!("POST {path}/start")).json(200);
    assert_eq!(counts(&ana.follow(&path)), "total 1, created 1");
}

#[test]
fn options_are_parameters() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let options = "map=a%3Db%3Dname&date-order=dmy&header_row=2&null=n/a&all_or_nothing=true&halt_above=90";
    let file = "x,y,z,w\nsku,a=b,released_on,price\nA,Lamp,03/04/2024,n/a\n";
    let (path, _) = ana.upload(&format!("target=products&start=true&{options}"), file);
    assert_eq!(counts(&ana.follow(&path)), "total 1, created 1");
    assert_eq!(site.sql("SELECT name, released_on, price FROM products"), "Lamp|2024-04-03|NULL");
    for wrong in ["mode=merge", "map=name", "user=root", "header_row=-1", "start=maybe"] {
        let detail = ana.send(&format!("POST /api/imports?target=products&{wrong}"), file).problem(422);
        assert_contains(detail, wrong.split_once('=').unwrap().0);
    }
    ana.ask("GET /api/imports?user=%00").problem(400);
    ana.ask("GET /api/imports?status=lost").problem(400);
    ana.ask("GET /api/imports/nonsense").problem(404);
    assert_eq!(ana.ask("DELETE /api/targets").header("allow"), "GET,HEAD");
}

#[test]
fn copies_of_a_request_make_one_import() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let send = |rows: &'static str| {
        let request = ana.request("POST /api/imports?target=products&start=true&mode=append");
        Answer::to(request.header("Idempotency-Key", "k").body(rows))
    };
    let answers = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| send(r#"[{"sku": "A", "name": "Lamp"}]"#))).map(|it| it.join().unwrap())
    });
    let mut statuses = answers.each_ref().map(|answer| answer.status);
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 201]);
    assert_eq!(counts(&ana.follow(answers[0].header("location"))), "total 1, created 1");
    assert_contains(send("sku,name\nB,Desk\n").problem(422), "Idempotency-Key");
    assert_eq!(site.number("SELECT count(*) FROM rowlift.imports"), 1);
}

#[test]
fn nothing_is_written_for_a_request_whose_parameters_would_go_unheard() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let send = |more: &str| {
        let request = ana.request(&format!("POST /api/imports?target=products{more}"));
        Answer::to(request.header("Idempotency-Key", "k").body("sku,name\nA,Lamp\n"))
    };
    let path = send("").header("location").to_owned();
    for more in ["&check=true", "&start=true&mode=insert"] {
        assert_contains(send(more).problem(422), "other options");
    }
    for action in ["start?check=true", "uploaded?start=true&check=true", "resume?check=true"] {
        assert_contains(ana.ask(&format!("POST {path}/{action}")).problem(422), "check");
    }
    send("&start=true").json(200);
    assert_eq!(counts(&ana.follow(&path)), "total 1, created 1");
    assert_contains(send("&start=true&mode=insert").problem(422), "other options");
    assert_contains(ana.ask(&format!("POST {path}/undo?dry_run=true")).problem(422), "dry_run");
}

#[test]
fn watchers_see_the_end_though_another_process_does_the_work() {
    let site = Site::new();
    let (mut server, ana) = (serve(&site, "api", ""), Client::of(&site, "ana"));
    let (path, _) = ana.upload("target=products&start=true", "sku,name\nA,Lamp\n");
    let (unstarted, _) = ana.upload("target=products", "sku,name\nB,Desk\n");
    let watch = |path: &str| {
        let lines = BufReader::new(ana.request(&format!("GET {path}/events")).send().unwrap()).lines();
        lines.map(Result::unwrap).filter(|line| line.starts_with("data:"))
    };
    let mut watchers: Vec<_> = (0..50).map(|_| watch(&path)).collect();
    watchers.iter_mut().for_each(|events| assert_contains(events.next().unwrap(), r#""waiting_for":"a worker""#));
    let _worker = site.spawn("worker");
    watchers.into_iter().for_each(|events| assert_contains(events.last().unwrap(), r#""status":"completed""#));

    let events = watch(&unstarted);
    server.signal(Signal::SIGTERM);
    assert_eq!(events.count(), 1);
    assert!(!server.wait().exited(0).stderr.contains("cut off"));
}

#[test]
fn the_list_has_pages_that_keep_its_filters() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "api", ""), Client::of(&site, "ana"));
    (0..26).for_each(|_| drop(ana.ask("POST /api/uploads?target=products").json(201)));
    let [first, second] = [1, 2].map(|page| ana.ask(&format!("GET /?target=products&page={page}")).text);
    assert_contains(&first, r#"href="/?target=products&#38;page=2" rel="next">Older"#);
    assert_contains(&second, r#"href="/?target=products&#38;page=1" rel="prev">Newer"#);
    assert!(!first.contains("Newer") && !second.contains("Older"));
}

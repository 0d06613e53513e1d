//! What each kind of answer leads to.

use std::time::Duration;

use super::{IMPORT, Scene, deliveries, error};
use crate::support::{Reply, Service, assert_contains, counts, free_port, id, until};

#[test]
fn time_outs_408_429_and_5xx_are_tried_again_under_the_same_id() {
    let Scene { site, service } = Scene::new(5, "timeout = '1s'");
    service.answer(|request| match (request.attempt, &request.email()[..2]) {
        (1, "u1") => Reply::of(400).after_ms(60_000),
        (1, "u2") => Reply::of(408),
        (1, "u3") => Reply::of(429),
        (1, "u4") => Reply::of(500),
        (1 | 2, "u5") => Reply::of(503),
        _ => Reply::of(200),
    });
    assert_eq!(deliveries(&site.json(IMPORT, 0)), [5, 0, 0]);
    service.assert_granted(5);
    assert!(service.requests().len() >= 11);
}

#[test]
fn retry_after_is_kept_and_a_429_holds_back_the_other_rows_too() {
    let Scene { site, service } = Scene::new(2, "in_flight = 1");
    service.answer(|request| match (request.attempt, &request.email()[..2]) {
        (1, "u1") => Reply::of(429).with("retry-after", "1"),
        (1, _) => Reply::of(503).with("retry-after", "2"),
        _ => Reply::of(200),
    });
    site.json(IMPORT, 0);
    let requests = service.requests();
    let second_row: Vec<_> = requests.iter().filter(|request| request.email().starts_with("u2")).collect();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
    assert!(second_row[1].at - second_row[0].at >= Duration::from_secs(2));
}

#[test]
fn a_refused_row_is_tried_once_and_fails_the_import_after_the_others_are_sent() {
    let Scene { site, service } = Scene::new(30, "");
    service.answer(|request| match &request.email()[..3] {
        "u7@" => Reply::of(422).saying("no\nseat left"),
        _ => Reply::of(201),
    });
    let failed = site.json(IMPORT, 1);
    assert_eq!((counts(&failed).as_str(), deliveries(&failed)), ("total 30, created 30", [29, 0, 1]));
    assert_contains(
        error(&failed),
        r#"refused 1 of 30 notifications. It answered 422 Unprocessable Entity "no seat left""#,
    );
    assert_contains(site.output(&format!("status {}", id(&failed)), 0), "# send what is still owed");
    assert_eq!(service.requests().len(), 30);

    service.answer(|_| Reply::of(200));
    assert_eq!(deliveries(&site.json(&format!("resume {}", id(&failed)), 0)), [30, 0, 0]);
    assert_eq!(service.requests().len(), 31);
    service.assert_granted(30);
}

#[test]
fn when_the_first_twenty_are_refused_the_rest_are_held_and_every_row_stays() {
    let Scene { site, service } = Scene::new(2500, "in_flight = 100");
    service.answer(|_| Reply::of(403).saying("no policy"));
    let failed = site.json(IMPORT, 1);
    assert_eq!(deliveries(&failed), [0, 2480, 20]);
    assert_contains(error(&failed), r#"the other 2480 are held. It answered 403 Forbidden "no policy""#);
    assert_eq!((service.requests().len(), site.number("SELECT count(*) FROM users")), (20, 2500));
}

#[test]
fn twenty_bad_rows_do_not_hold_the_good_ones_twice() {
    let is_bad = |email: &str| (1..=20).any(|n| email == format!("u{n}@example.org"));
    for again in [None, Some(IMPORT)] {
        let Scene { site, service } = Scene::new(45, "");
        service.answer(move |request| Reply::of(if is_bad(&request.email()) { 400 } else { 200 }));
        let failed = site.json(IMPORT, 1);
        assert_eq!(deliveries(&failed), [0, 25, 20]);
        assert_eq!(deliveries(&site.json(again.unwrap_or(&format!("resume {}", id(&failed))), 1)), [25, 0, 20]);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let Scene { mut site, service } = Scene::new(1, "");
    let elsewhere = Service::start(&mut site);
    let url = elsewhere.url.clone();
    service.answer(move |_| Reply::of(307).with("location", &url));
    assert_contains(error(&site.json(IMPORT, 1)), "307 Temporary Redirect, and redirects are not followed");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_service_that_stays_down_is_given_up_on_and_a_resume_takes_the_mended_url() {
    let scene = Scene::new(3, "");
    scene.configure(&format!("http://127.0.0.1:{}/?token=zebra", free_port()), "give_up_after = '1s'");
    let ran = scene.site.run(&format!("{IMPORT} --json")).exited(1);
    let failed = ran.json();
    assert_contains(error(&failed), "taken no notification for 1s (give_up_after), with 3 still owed");
    assert_contains(error(&failed), "Connection refused");
    assert!(!ran.text().contains("zebra"));
    assert_eq!(deliveries(&failed), [0, 3, 0]);

    scene.configure(&scene.service.url, "");
    scene.site.json(&format!("resume {}", id(&failed)), 0);
    scene.service.assert_granted(3);
}

#[test]
fn an_import_that_waits_for_its_service_says_so_and_so_do_those_behind_it() {
    let scene = Scene::new(2, "");
    scene.file("more.csv", 3, 4);
    let Scene { site, service } = &scene;
    service.answer(|request| Reply::of(if request.email().as_str() < "u3" { 503 } else { 200 }).saying("back soon"));
    let first = site.spawn(IMPORT);
    until("it warns", || first.stderr().contains(r#"tried again, after 503 Service Unavailable "back soon""#));
    let stuck = scene.newest();
    assert_eq!((stuck["status"].as_str(), deliveries(&stuck)), (Some("processing"), [0, 2, 0]));
    assert_contains(stuck["delivery_setback"].as_str().unwrap(), "takes none for 15m");

    let mut second = site.spawn("import more.csv --into users");
    until("the second says why it waits", || second.stderr().contains("waits for its service"));
    site.output(&format!("cancel {}", id(&stuck)), 0);
    second.wait().exited(0);
    assert_eq!(Vec::from_iter(service.accepted()), ["u3@example.org", "u4@example.org"]);
}

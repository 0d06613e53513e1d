//! Files that are too large, too slow or unusable, and uploads in two steps.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::client::{Answer, Client, serve};
use crate::support::{Site, assert_contains, counts, id, until};

const UPLOAD: &str = "POST /api/imports?target=products";

fn status_line(socket: &TcpStream) -> String {
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

#[track_caller]
fn assert_nothing_is_left(site: &Site) {
    until("the files are gone", || site.stored_files().is_empty());
    assert_eq!(site.number("SELECT count(*) FROM rowlift.imports"), 0);
}

#[test]
fn a_refused_file_leaves_nothing_behind() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "api", "[limits]\nfile_size = '1MiB'"), Client::of(&site, "ana"));
    let large = format!("sku,name\n{}", "A,Lamp\n".repeat(2_000_000));
    assert_contains(ana.send(UPLOAD, &large).problem(413), "limit");
    let of_unknown_length = reqwest::blocking::Body::new(std::io::Cursor::new(large));
    Answer::to(ana.request(UPLOAD).body(of_unknown_length)).problem(413);
    assert_contains(status_line(&ana.begin(UPLOAD, "Content-Length: 9999999\r\nExpect: 100-continue")), "413");

    assert_contains(ana.send(UPLOAD, "").problem(422), "empty");
    assert_contains(ana.send(UPLOAD, "%PDF-1.7\n%\u{e2}\u{e3}\n").problem(422), "PDF");
    assert_contains(ana.send(&format!("{UPLOAD}&start=true"), "sku\nA\n").problem(422), "name");
    let form = ana.request(UPLOAD).header("content-type", "multipart/form-data; boundary=x").body("--x--");
    assert_contains(Answer::to(form).problem(415), "--data-binary");
    assert_nothing_is_left(&site);
}

#[test]
fn an_upload_that_stalls_trickles_or_breaks_off_leaves_nothing_behind() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "api", "[limits]\nupload_timeout = '1s'"), Client::of(&site, "ana"));
    let [stalled, mut trickling, broken] = [(); 3].map(|()| {
        let mut socket = ana.begin(UPLOAD, "Content-Length: 1000000");
        socket.write_all(b"sku,name\nA,Lamp\n").unwrap();
        socket
    });
    drop(broken);
    until("the trickle is cut off", || trickling.write_all(b"x").is_err());
    assert_contains(status_line(&stalled), "408");
    let mut silent = TcpStream::connect(("127.0.0.1", site.port)).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    assert_nothing_is_left(&site);
}

/// Gives the URL to which the file was put.
fn upload_in_two_steps(site: &Site, ana: &Client) -> String {
    let announced = ana.ask("POST /api/uploads?target=products&file_name=big.csv").json(201);
    let (path, url) = (format!("/api/imports/{}", id(&announced)), announced["url"].as_str().unwrap());
    assert_contains(ana.ask(&format!("POST {path}/uploaded")).problem(409), "no file");
    ana.ask(&format!("POST {path}/start")).problem(409);

    // Longer than what a preview fetches.
    let rows: String = (0..8000).map(|n| format!("A{n},{}\n", "long ".repeat(200))).collect();
    assert_eq!(Client::anonymous(site).send(&format!("PUT {url}"), format!("sku,name\n{rows}")).status, 200);
    let confirmed = ana.ask(&format!("POST {path}/uploaded?start=true")).json(200);
    assert_eq!((&confirmed["preview"][9][0], &confirmed["file"]), (&json!("A9"), &json!("big.csv")));
    assert_eq!(counts(&ana.follow(&path)), "total 8000, created 8000");
    assert_ne!(site.sql("SELECT file ->> 'checksum' FROM rowlift.imports"), "0");
    url.into()
}

#[test]
fn a_folder_takes_an_upload_in_two_steps() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let url = upload_in_two_steps(&site, &ana);
    ana.send(&format!("PUT {url}"), "sku,name\n").problem(409);
    ana.send(&format!("PUT {url}0"), "sku,name\n").problem(404);
}

#[test]
fn a_slow_put_does_not_replace_a_file_that_was_confirmed_meanwhile() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let announced = ana.ask("POST /api/uploads?target=products").json(201);
    let (path, url) = (format!("/api/imports/{}", id(&announced)), announced["url"].as_str().unwrap());
    let mut slow = ana.begin(&format!("PUT {}", &url[url.find("/api").unwrap()..]), "Content-Length: 15");
    slow.write_all(b"sku,name\n").unwrap();
    until("the slow one is being stored", || !site.stored_files().is_empty());
    ana.send(&format!("PUT {url}"), "sku,name\nA,Lamp");
    ana.ask(&format!("POST {path}/uploaded")).json(200);
    slow.write_all(b"A,Late").unwrap();
    assert_contains(status_line(&slow), "409");
    ana.ask(&format!("POST {path}/start")).json(200);
    ana.follow(&path);
    assert_eq!(site.sql("SELECT name FROM products"), "Lamp");
}

#[test]
fn a_confirmation_that_meets_trouble_keeps_the_file_and_can_be_repeated() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let announced = ana.ask("POST /api/uploads?target=products").json(201);
    let path = format!("/api/imports/{}", id(&announced));
    ana.send(&format!("PUT {}", announced["url"].as_str().unwrap()), "sku,name\nA,Lamp\n");
    let confirm = || ana.ask(&format!("POST {path}/uploaded?start=true"));
    // The preview reads this table.
    site.sql("ALTER TABLE rowlift.remembered_mappings RENAME TO away");
    confirm().problem(500);
    site.sql("ALTER TABLE rowlift.away RENAME TO remembered_mappings");
    confirm().json(200);
    assert_eq!(counts(&ana.follow(&path)), "total 1, created 1");
    confirm().problem(409);
}

mod s3 {
    use super::*;
    use crate::support::S3;

    #[test]
    fn a_bucket_takes_a_presigned_upload() {
        let (s3, mut site) = (S3::start(), Site::new());
        site.use_s3(&s3);
        let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
        assert!(upload_in_two_steps(&site, &ana).starts_with(&s3.endpoint));
    }

    #[test]
    fn a_server_that_is_killed_during_an_upload_leaves_no_temporary_file() {
        let (s3, mut site) = (S3::start(), Site::new());
        site.use_s3(&s3);
        std::fs::create_dir(site.path("tmp")).unwrap();
        site.set("TMPDIR", site.path("tmp").display());
        let (mut server, ana) = (serve(&site, "api", ""), Client::of(&site, "ana"));
        ana.upload("target=products", "sku,name\nA,Lamp\n");
        let mut upload = ana.begin(UPLOAD, "Content-Length: 99000000");
        // More than the sockets hold, so the server has begun to store it.
        upload.write_all(&vec![b'x'; 48 << 20]).unwrap();
        server.kill();
        assert_eq!(site.path("tmp").read_dir().unwrap().count(), 0);
    }
}

//! Who may do what.

use serde_json::json;

use super::client::{Answer, Client, PASSWORD, serve};
use crate::support::{Site, assert_contains, id};

const FILE: &str = "sku,name,featured\nA,Lamp,yes\n";

fn sign_in(client: &Client, name: &str, password: &str, next: &str) -> Answer {
    let form = client.request("POST /sign-in").header("content-type", "application/x-www-form-urlencoded");
    Answer::to(form.body(format!("name={name}&password={}&next={next}", password.replace(' ', "+"))))
}

#[test]
fn an_import_exists_only_for_its_user_and_for_admins() {
    let site = Site::new();
    let _server = serve(&site, "api", "");
    let [ana, ben, root] = ["ana", "ben", "root --admin"].map(|user| Client::of(&site, user));
    let (path, upload) = ana.upload("target=products", FILE);
    let mut stranger = Client::anonymous(&site);
    stranger.token = Some("wrong".into());

    // From the document, so that a new route is tested too.
    let document = stranger.ask("GET /api/openapi.json").json(200);
    let routes = document["paths"].as_object().unwrap().iter().filter(|(route, _)| route.starts_with("/api/imports/"));
    assert!(routes.clone().count() > 10);
    for (route, methods) in routes {
        let method = methods.as_object().unwrap().keys().next().unwrap().to_uppercase();
        let line = format!("{method} {}", route.replace("{id}", &id(&upload)));
        ben.ask(&line).problem(404);
        stranger.ask(&line).problem(401);
    }
    let page = path.trim_start_matches("/api");
    for part in ["", "/columns", "/progress", "/rejects", "/deliveries", "/undo"] {
        assert_eq!(ben.ask(&format!("GET {page}{part}")).status, 404);
        assert_contains(stranger.ask(&format!("GET {page}{part}")).header("location"), "/sign-in?next=");
    }
    let listed =
        [&ana, &ben, &root].map(|user| user.ask("GET /api/imports?user=ana").json(200).as_array().unwrap().len());
    assert_eq!(listed, [1, 0, 1]);
    assert!(!ben.ask("GET /?user=ana").text.contains(page));
    assert_eq!(root.ask(&format!("POST {path}/cancel")).json(200)["status"], "cancelled");
}

#[test]
fn only_what_a_target_opens_can_be_reached() {
    let site = Site::new();
    let settings =
        "[targets.pay]\ntable = 'salaries'\ncolumns = ['name']\nusers = ['ben']\nmode = 'insert'\nmap = { Boss = '' }";
    let (_server, ana, ben) = (serve(&site, "up", settings), Client::of(&site, "ana"), Client::of(&site, "ben"));
    for target in ["salaries", "pay"] {
        ana.send(&format!("POST /api/imports?target={target}"), "name\nx\n").problem(404);
        ana.ask(&format!("GET /api/targets/{target}/template.csv")).problem(404);
    }
    assert!(!ana.ask("GET /api/targets").text.contains("pay"));
    ben.send("POST /api/imports?target=pay&mode=upsert", "name\nx\n").problem(422);
    ben.send("POST /api/imports?target=pay&start=true&map=%231%3Dname", "Boss\nx\n").problem(422);
    for option in ["key=name", "create=true", "set=featured%3Dyes", "map=featured%3Dfeatured"] {
        ana.send(&format!("POST /api/imports?target=products&{option}"), FILE).problem(422);
    }
    let (path, _) = ana.upload("target=products&start=true", FILE);
    assert_eq!(ana.follow(&path)["ignored_columns"], json!(["featured"]));
    assert_eq!(
        ana.ask("GET /api/targets/products/template.csv").text,
        "\u{feff}sku,name,price,category_id,released_on\n"
    );

    // An import from the command line is no way round.
    site.write("rows.csv", FILE);
    let check = id(&site.json("import rows.csv --into products --check --user ana", 0));
    ana.send(&format!("PUT /api/imports/{check}/mapping"), "{}").problem(409);
    site.write("pay.csv", "name\nx\n");
    let import = id(&site.json("import pay.csv --into salaries --user ana", 0));
    ana.ask(&format!("POST /api/imports/{import}/undo")).problem(404);
}

#[test]
fn tokens_are_stored_as_hashes_and_can_be_revoked() {
    let site = Site::new();
    let (_server, ana, ben) = (serve(&site, "api", ""), Client::of(&site, "ana"), Client::of(&site, "ben"));
    let stored = site.sql("SELECT * FROM rowlift.tokens, rowlift.users");
    assert!(
        stored.contains("$argon2id$") && !stored.contains(PASSWORD) && !stored.contains(ana.token.as_ref().unwrap())
    );
    assert_contains(site.run_with_input("user add ana", PASSWORD).exited(1).stderr, "already");
    assert_contains(site.run_with_input("user add eve", "short\n").exited(1).stderr, "too short");
    assert_contains(site.run("token create eve").exited(1).stderr, "no user eve");

    ana.ask("GET /api/imports").json(200);
    site.output(&format!("token remove {}", id(&site.json("token list ana", 0)[0])), 0);
    ana.ask("GET /api/imports").problem(401);
    ben.ask("GET /api/imports").json(200);
    site.output("user remove ben", 0);
    ben.ask("GET /api/imports").problem(401);
    assert_eq!(site.json("user list", 0).as_array().unwrap().len(), 1);
}

#[test]
fn a_session_serves_only_its_own_site_and_ends() {
    let site = Site::new();
    let (_server, anyone) = (serve(&site, "api", ""), Client::anonymous(&site));
    assert_contains(anyone.ask("GET /sign-in").text, "There is no account yet");
    Client::of(&site, "ana");
    for (next, expected) in [("/new", "/new"), ("//elsewhere.test", "/"), ("/%09/elsewhere.test", "/")] {
        assert_eq!(sign_in(&anyone, "ana", PASSWORD, next).header("location"), expected);
    }
    let signed_in = || sign_in(&anyone, "ana", PASSWORD, "").header("set-cookie").to_owned();
    let with = |cookie: &str, line| anyone.request(line).header("cookie", cookie.split(';').next().unwrap());
    let cookie = signed_in();
    assert_contains(&cookie, "HttpOnly; SameSite=Lax");
    let page = Answer::to(with(&cookie, "GET /"));
    assert_eq!(page.status, 200);
    assert_contains(page.header("content-security-policy"), "default-src 'none'; script-src 'self';");

    let upload = || with(&cookie, "POST /api/imports?target=products").body(FILE);
    Answer::to(upload().header("origin", "http://elsewhere.test")).problem(403);
    Answer::to(upload().header("sec-fetch-site", "same-site")).problem(403);
    Answer::to(upload().header("origin", format!("http://127.0.0.1:{}", site.port))).json(201);

    let endings: [&dyn Fn(&str); 3] = [
        &|cookie| drop(Answer::to(with(cookie, "POST /sign-out"))),
        &|_| drop(site.sql("UPDATE rowlift.sessions SET expires_at = now()")),
        &|_| drop(site.run_with_input("user password ana", "another password").exited(0)),
    ];
    for end in endings {
        let cookie = signed_in();
        end(&cookie);
        Answer::to(with(&cookie, "GET /api/imports")).problem(401);
    }
}

#[test]
fn wrong_passwords_lock_a_name_for_a_while() {
    let site = Site::new();
    let (_server, anyone) = (serve(&site, "api", ""), Client::anonymous(&site));
    let _users = ["ana", "ben"].map(|user| Client::of(&site, user));
    assert_eq!([(); 10].map(|()| sign_in(&anyone, "ana", "wrong", "").status), [422; 10]);
    assert_eq!(["ana", "ben", "%00"].map(|name| sign_in(&anyone, name, PASSWORD, "").status), [429, 303, 422]);
    site.sql("UPDATE rowlift.sign_in_attempts SET until = now()");
    assert_eq!(sign_in(&anyone, "ana", PASSWORD, "").status, 303);
}

#[test]
fn a_files_name_stays_text_in_a_download() {
    let site = Site::new();
    let (_server, ana) = (serve(&site, "up", ""), Client::of(&site, "ana"));
    let (path, _) = ana.upload("target=products&start=true&file_name=../%C3%A4%22%0D%0Ax:;.csv", "sku,name\n=1+1,\n");
    ana.follow(&path);
    let download = ana.ask(&format!("GET {path}/rejects.csv"));
    let expected = "attachment; filename=\"__  x__-rejects.csv\"; filename*=UTF-8''%C3%A4_%20%20x__-rejects.csv";
    assert_eq!(download.header("content-disposition"), expected);
    assert_contains(download.text, ",'=1+1,");
}

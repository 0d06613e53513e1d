//! Where a password must never be found. Every password here starts with `zebra`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{IMPORT, edit_target, generate, learners};
use crate::support::{
    PATIENCE, Process, Redis, Reply, SIGNING_SECRET, Service, Site, assert_contains, counts, id, listening, until,
};

/// A row for each way in which a password could slip into a message or the rejects file.
const AWKWARD: &str = "Email,Name,Team,Password,Password again
good@x.org,\"Good, 1, High St\nTown, IL, 6\",Sales,zebra-good,zebra-unmapped
good@x.org,Good,Sales,zebra-other-twin,
no email,Bad cell,Sales,zebra-beside-a-bad-cell,zebra-unmapped
short@x.org,Short,Sales,zebra,
team@x.org,No team,Legal,zebra-beside-a-lookup,
check@x.org,Refused,Sales,zebra-beside-a-check,
missing@x.org,Shifted left,zebra-in-the-team-column
extra@x.org,Shifted,right,Sales,zebra-with,zebra-beyond
no name,zebra-shifted-too
slid@x.org,Sales,zebra-looked-up,zebra-again
zebra-as-email,Name,Sales,zebra-again
joined@x.org,\"Ann,Sales,zebra-joined,with a comma,

next@x.org,Bob 6\",Sales,zebra-next,
whole@x.org;Cy;Sales;zebra-in-one-cell;,,,,
Bytes@x.org,Bytes,Sales,zebra-\0-nul,
quote@x.org,Quote,Sales,\"zebra-never-closed,
";

fn watched() -> (Site, Service, Redis) {
    let (mut site, service) = learners();
    let redis = site.use_redis();
    fs::create_dir(site.path("tmp")).unwrap();
    site.set("TMPDIR", site.path("tmp").display());
    site.set("ROWLIFT_LOG", "debug");
    site.sql("ALTER TABLE users ADD CHECK (name <> 'Refused' OR password_hash = '')");
    site.write("learners.csv", AWKWARD);
    (site, service, redis)
}

#[track_caller]
fn assert_clean(place: &str, bytes: impl AsRef<[u8]>) {
    let text = String::from_utf8_lossy(bytes.as_ref());
    // In clear, as a `bytea` prints it, a hash, and the signing secret.
    for secret in ["zebra", "7a65627261", "$argon2", &SIGNING_SECRET["whsec_".len()..]] {
        assert!(!text.contains(secret), "{secret} is in {place}:\n{text}");
    }
}

fn contents(folder: &Path) -> Vec<u8> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { contents(&path) } else { fs::read(path).unwrap_or_default() }).collect()
}

#[track_caller]
fn assert_schema_clean(site: &Site) {
    for table in site.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'rowlift'").lines() {
        // Its hashes are those of the dashboard's own accounts.
        if table != "users" {
            assert_clean(table, site.sql(&format!("SELECT t FROM rowlift.{table} t")));
        }
    }
}

#[track_caller]
fn assert_nothing_left(site: &Site, service: &Service, redis: &Redis) {
    assert_schema_clean(site);
    assert_clean("the file store", contents(&site.path("files")));
    assert_clean("temporary files", contents(&site.path("tmp")));
    assert_clean("notifications", format!("{:?}", service.requests()));
    redis.ask::<()>("CONFIG SET rdbcompression no");
    for key in redis.ask::<Vec<String>>("KEYS *") {
        assert_clean("Redis", redis.ask::<Option<Vec<u8>>>(&format!("DUMP {key}")).unwrap_or_default());
    }
}

#[test]
fn no_password_is_found_anywhere_after_an_import() {
    let (site, service, redis) = watched();
    let worker = site.spawn("worker");
    let ran = site.run(&format!("{IMPORT} --rejects rejects.csv")).exited(3);
    assert_clean("the import's output", ran.text());
    let summary = site.json("list", 0)[0].take();
    assert_eq!(counts(&summary), "total 15, created 1, rejected 14");
    assert_contains(site.read("rejects.csv"), "no email,Bad cell,Sales,,");
    assert_clean("the rejects file", site.read("rejects.csv"));
    assert_nothing_left(&site, &service, &redis);
    for command in ["status", "rejects", "undo"] {
        assert_clean(command, site.output(&format!("{command} {}", id(&summary)), 0));
    }
    assert_eq!(site.number("SELECT count(*) FROM users"), 0);
    assert_clean("the worker's log", worker.stderr());
}

#[test]
fn nor_after_a_check_a_refusal_or_a_failure_once_their_day_is_over() {
    let (site, service, redis) = watched();
    let lines = [format!("{IMPORT} --check"), format!("{IMPORT} --all-or-nothing"), IMPORT.replace("South", "West")];
    for line in lines {
        assert_clean(&line, site.run(&line).text());
    }
    let imports = site.json("list", 0).as_array().unwrap().iter().map(id).collect::<Vec<_>>();
    let rejects = || Vec::from_iter(imports.iter().map(|id| site.run(&format!("rejects {id}")).stdout));
    let before = rejects();
    assert_clean("the rejects files", before.concat());
    assert_schema_clean(&site);

    let age = |hours| site.sql(&format!("UPDATE rowlift.imports SET created_at = now() - interval '{hours} hours'"));
    age(23);
    site.output("cleanup", 0);
    assert_contains(String::from_utf8_lossy(&contents(&site.path("files"))), "zebra");
    age(25);
    site.output("cleanup", 0);
    assert_nothing_left(&site, &service, &redis);
    assert_eq!(rejects(), before);
    assert_contains(site.run(&format!("resume {}", imports[1])).exited(1).text(), "held secrets");
}

#[test]
fn a_first_row_of_data_is_not_taken_for_the_header() {
    let (site, _service) = learners();
    site.write("learners.csv", "a@x.org,Ana,Sales,zebra-first\nb@x.org,Ben,Sales,zebra-second\n");
    for options in ["", "--detach", "--map '#1=email' --map '#2=name' --map '#4=password_hash'"] {
        let said = site.run(&format!("{IMPORT} {options}")).exited(1).text();
        assert_contains(&said, "give it a header row");
        assert_clean(options, said);
    }
    assert_schema_clean(&site);
    site.write("learners.csv", "Post,Wer,Kennwort\na@x.org,Ana,zebra-first\n");
    site.output(&format!("{IMPORT} --map Post=email --map Wer=name --map Kennwort=password_hash"), 0);
}

#[test]
fn an_import_that_only_owes_notifications_keeps_no_password_and_can_be_resumed() {
    let (site, service, redis) = watched();
    service.answer(|_| Reply::of(403));
    let failed = site.json(IMPORT, 1);
    assert_nothing_left(&site, &service, &redis);
    service.answer(|_| Reply::of(200));
    site.json(&format!("resume {}", id(&failed)), 3);
    service.assert_granted(1);
}

#[test]
fn nor_after_an_import_from_standard_input_or_one_that_was_killed() {
    let (site, service, redis) = watched();
    edit_target(&site, "argon2", "bcrypt");
    generate(&site, 8);
    let line = IMPORT.replace("learners.csv", "-");
    let mut import = Process::spawn_with_input(&mut site.command(&line), site.read("learners.csv").as_bytes());
    site.until_sql("SELECT count(*) > 0 FROM rowlift.imports WHERE plan IS NOT NULL");
    import.kill();
    let _up = site.spawn("up");
    site.json(&format!("wait {}", id(&site.json("list", 0)[0])), 0);
    assert_nothing_left(&site, &service, &redis);
}

#[test]
fn no_http_reply_holds_a_password_from_the_upload_through_a_retry_to_the_undo() {
    let (site, service, redis) = watched();
    site.run_with_input("user add ada", "a long password\n").exited(0);
    let token = site.output("token create ada", 0);
    let up = site.spawn("up");
    until("it listens", || listening(site.port));
    let client = reqwest::blocking::Client::builder().timeout(PATIENCE).build().unwrap();
    let call = |line: &str, body: &str| {
        let (method, path) = line.split_once(' ').unwrap();
        let request = client.request(method.parse().unwrap(), format!("http://127.0.0.1:{}{path}", site.port));
        let request = request.bearer_auth(token.trim()).header("content-type", "application/json");
        let reply = request.body(body.to_owned()).send().unwrap().text().unwrap();
        assert_clean(line, &reply);
        reply
    };
    let uploaded: Value = serde_json::from_str(&call("POST /api/imports?target=learners", AWKWARD)).unwrap();
    assert_contains(uploaded["preview"].to_string(), "good@x.org");
    let import = format!("imports/{}", id(&uploaded));
    let look_everywhere = || {
        for path in ["", "/preview", "/rejects.csv", "/deliveries"] {
            call(&format!("GET /api/{import}{path}"), "");
        }
        for page in ["", "/columns", "/rejects", "/deliveries", "/undo"] {
            call(&format!("GET /{import}{page}"), "");
        }
        for path in ["/", "/api/imports", "/api/targets", "/metrics"] {
            call(&format!("GET {path}"), "");
        }
    };
    look_everywhere();

    // The first is a slip that would make the passwords ordinary text.
    for (name, password) in [("password_hash", "name"), ("name", "password_hash")] {
        let mapping = json!({"Email": "email", "Name": name, "Team": "team_id", "Password": password});
        let body = json!({"mapping": mapping, "options": {"set": {"workspace_id": "South"}}});
        call(&format!("PUT /api/{import}/mapping"), &body.to_string());
        look_everywhere();
    }
    let act = |action: &str, status: &str| {
        call(&format!("POST /api/{import}/{action}"), "");
        call(&format!("GET /api/{import}/events"), "");
        assert_contains(call(&format!("GET /api/{import}"), ""), &format!(r#""status":"{status}""#));
        assert_contains(call(&format!("GET /api/{import}/rejects.csv"), ""), "Bad cell");
        look_everywhere();
    };
    act("check", "checked");
    service.answer(|_| Reply::of(403).saying("<b>no policy</b>"));
    act("start", "failed");
    assert_contains(call(&format!("GET /{import}"), ""), "Retry the notifications");
    let per_row = call(&format!("GET /{import}/deliveries"), "");
    assert!(per_row.contains("good@x.org") && per_row.contains("no policy") && !per_row.contains("<b>no policy"));
    service.answer(|_| Reply::of(200));
    act("resume", "completed");
    service.assert_granted(1);
    assert_nothing_left(&site, &service, &redis);
    act("undo", "undone");
    assert_clean("the log", up.stderr());
}

#[test]
fn a_rejects_file_creates_no_account_without_the_password_that_it_left_out() {
    let table = "CREATE TABLE t (email text PRIMARY KEY, age int, pw text); INSERT INTO t VALUES ('old')";
    let site = crate::engine::configured(table, "[targets.t.fields]\npw = { hash = 'argon2' }");
    site.write("t.csv", "email,age,pw\nnew,x,zebra\nnone,x,\nold,x,zebra\n");
    site.output("import t.csv --into t --rejects r.csv", 3);
    site.write("r.csv", site.read("r.csv").replace(",x,", ",4,"));
    let summary = site.json("import r.csv --into t", 3);
    assert_eq!(counts(&summary), "total 3, created 1, updated 1, rejected 1");
    assert_contains(summary["problems"][0]["message"].as_str().unwrap(), "filled in again");
    site.write("cut.csv", site.read("r.csv").replace(",pw", "").replace(",4,\n", ",4\n"));
    assert_eq!(counts(&site.json("import cut.csv --into t", 3)), "total 3, unchanged 1, rejected 2");
    site.write("r.csv", site.read("r.csv").replace("new,4,", "new,4,zebra"));
    assert_eq!(counts(&site.json("import r.csv --into t", 0)), "total 3, created 1, unchanged 2");
}

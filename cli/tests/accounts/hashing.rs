//! What is hashed, how, and how an import behaves meanwhile.

use argon2::{Argon2, PasswordVerifier};

use super::{HEADER, IMPORT, edit_target, generate, learners};
use crate::support::{Process, Site, assert_contains, counts, id, until};

fn hash_of(site: &Site, email: &str) -> String {
    site.sql(&format!("SELECT password_hash FROM users WHERE email = '{email}'"))
}

fn argon2_accepts(hash: &str, password: &str) -> bool {
    Argon2::default().verify_password(password.as_bytes(), hash).is_ok()
}

#[test]
fn a_password_is_hashed_as_typed_with_a_salt_of_its_own() {
    for options in ["", "--all-or-nothing"] {
        let (site, _service) = learners();
        let typed = [" zebra one ", " zebra one ", "z\\N\tébra\n=1", "12345679", "'=zebra+1"];
        let rows = typed.iter().enumerate().map(|(n, password)| format!("u{n}@x.org,U,,\"{password}\"\n"));
        site.write("learners.csv", HEADER.to_owned() + &rows.collect::<String>());
        site.json(&format!("{IMPORT} {options}"), 0);
        for (n, password) in typed.iter().enumerate() {
            assert!(argon2_accepts(&hash_of(&site, &format!("u{n}@x.org")), password), "{password:?}");
        }
        assert_eq!(site.number("SELECT count(DISTINCT password_hash) FROM users"), 5);
    }
}

#[test]
fn bcrypt_takes_72_bytes_and_rejects_more() {
    let (site, _service) = learners();
    edit_target(&site, "argon2", "bcrypt");
    let longest = "é".repeat(36);
    site.write("learners.csv", format!("{HEADER}a@x.org,A,,{longest}\nb@x.org,B,,{longest}x\nc@x.org,C,,\n"));
    let summary = site.json(IMPORT, 3);
    assert_eq!(counts(&summary), "total 3, created 1, rejected 2");
    assert_contains(summary["problems"].to_string(), "longer than 72 bytes");
    assert!(bcrypt::verify(&longest, &hash_of(&site, "a@x.org")).unwrap());
}

#[test]
fn a_hash_is_set_on_create_only() {
    let (site, _service) = learners();
    edit_target(&site, r#"mode = "insert""#, "");
    generate(&site, 3);
    site.json(IMPORT, 0);
    let hashes = || site.sql("SELECT password_hash FROM users ORDER BY id");
    let before = hashes();
    let rows = "u1@example.org,User 1,Sales,another one\nu2@example.org,Renamed,Sales,another one\nu3@example.org,User 3,Sales,\n";
    site.write("learners.csv", format!("{HEADER}{rows}"));
    let again = site.json(&format!("{IMPORT} --blank clear"), 0);
    assert_eq!(counts(&again), "total 3, updated 1, unchanged 2");
    site.json(&format!("undo {}", id(&again)), 0);
    assert_eq!(hashes(), before);
}

/// Hashing these with bcrypt would outlast the tests' patience.
#[test]
fn rows_that_are_not_created_are_not_hashed() {
    let (site, _service) = learners();
    edit_target(&site, "argon2", "bcrypt");
    generate(&site, 20_000);
    assert_eq!(counts(&site.json(&format!("{IMPORT} --check"), 0)), "total 20000, created 20000");
    site.sql(
        "INSERT INTO users SELECT -n, 2, 'u' || n || '@example.org', '', NULL, '' FROM generate_series(2, 20000) n",
    );
    assert_eq!(counts(&site.json(IMPORT, 0)), "total 20000, created 1, skipped 19999");
}

#[test]
fn a_column_too_short_for_the_hash_is_refused() {
    let (site, _service) = learners();
    site.sql("ALTER TABLE users ALTER password_hash TYPE varchar(60)");
    assert_contains(site.run(IMPORT).exited(1).text(), "at least 97 characters");
}

/// A worker that has one core, so that hashing takes a while on any machine.
fn slow_worker(site: &Site) -> Process {
    let allowed = nix::sched::sched_getaffinity(nix::unistd::Pid::this()).unwrap();
    let core = (0..).find(|&core| allowed.is_set(core).unwrap()).unwrap();
    Process::spawn(site.program("taskset").args(["-c", &core.to_string(), env!("CARGO_BIN_EXE_rowlift"), "worker"]))
}

#[test]
fn slow_hashing_shows_progress_holds_no_transaction_and_is_not_taken_for_stuck() {
    let (mut site, service) = learners();
    let _redis = site.use_redis();
    generate(&site, 300);
    let _roles = [slow_worker(&site), slow_worker(&site), site.spawn("scheduler")];
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    let (mut steps, mut holders) = (Vec::new(), Vec::new());
    until("the rows are written", || {
        let summary = site.json(&format!("status {import}"), 0);
        let done = summary["progress"]["done"].as_u64().filter(|_| summary["progress"]["phase"] == "writing");
        if let Some(done @ 1..300) = done {
            steps.push(done);
            // Who is hashing, and how many locks there are on the table.
            holders.push(site.sql(
                "SELECT holder, (SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
                                 WHERE datname = current_database() AND relation = 'users'::regclass)
                 FROM rowlift.leases WHERE task = 'chunk 0' AND until > now() AND (progress ->> 'done')::integer < 250",
            ));
        }
        summary["chunks"]["finished"] == 1
    });
    assert!(steps.is_sorted(), "{steps:?}");
    steps.dedup();
    assert!(steps.len() >= 5, "{steps:?}");
    holders.retain(|holder| !holder.is_empty());
    holders.dedup();
    assert!(holders.len() == 1 && holders[0].ends_with("|0"), "{holders:?}");
    assert_eq!(counts(&site.json(&format!("wait {import}"), 0)), "total 300, created 300");
    service.assert_granted(300);
}

#[test]
fn a_cancel_stops_the_hashing() {
    let (site, _service) = learners();
    edit_target(&site, "argon2", "bcrypt");
    generate(&site, 20_000);
    let mut import = site.spawn(IMPORT);
    site.until_sql("SELECT count(*) > 0 FROM rowlift.leases WHERE progress ->> 'phase' = 'writing'");
    site.output(&format!("cancel {}", id(&site.json("list", 0)[0])), 0);
    import.wait().exited(1);
    assert_eq!(site.number("SELECT count(*) FROM users"), 0);
}

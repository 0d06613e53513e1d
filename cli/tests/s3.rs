//! Files on a real S3 server.

use std::{process::Command, time::Duration};

use rowlift_shared::store::{FileStore, StoreError};
use uuid::Uuid;

use crate::faults::scene::{IMPORT, Scene, scene};
use crate::support::{Process, S3, assert_contains, id, until};

fn open(s3: &S3, location: &str, changed: &[(&str, &str)]) -> FileStore {
    let variables = s3.variables().into_iter().chain(changed.iter().copied());
    FileStore::open_with(location, variables.map(|(name, value)| (name.to_owned(), value.to_owned()))).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bucket_keeps_the_promises_of_a_store() {
    let mut s3 = S3::start();
    let (store, import) = (open(&s3, "s3://imports/some/prefix/", &[]), Uuid::new_v4());
    crate::store::keeps_its_promises(&store).await;

    let url = store.presign_put(import, "source", Duration::from_secs(60)).await.unwrap().unwrap();
    let put = ["-sf", "--noproxy", "*", "-X", "PUT", "-H", "content-type: text/csv", "--data-raw", "a,b", &url];
    Process::spawn(Command::new("curl").args(put)).wait().exited(0);
    assert_eq!(store.range(import, "source", 0..3).await.unwrap(), "a,b");

    let stranger = open(&s3, "s3://imports/some/prefix", &[("AWS_SECRET_ACCESS_KEY", "wrong")]);
    assert_contains(stranger.range(import, "source", 0..3).await.unwrap_err().to_string(), "AWS_*");

    s3.process.kill();
    let down = store.range(import, "source", 0..3).await;
    assert!(matches!(down, Err(StoreError::Unreachable { .. })), "{down:?}");
}

#[test]
fn workers_share_an_imports_files_through_a_bucket() {
    let (s3, mut site) = (S3::start(), scene());
    site.use_s3(&s3);
    let _redis = site.use_redis();
    std::fs::create_dir(site.path("tmp")).unwrap();
    site.set("TMPDIR", site.path("tmp").display());
    let (mut worker, _scheduler) = (site.spawn("worker"), site.spawn("scheduler"));
    let import = site.detach_to_gate();
    worker.kill();
    site.open_gate();
    let _successor = site.spawn("worker");
    site.assert_exact(&import);
    site.output("doctor", 0);

    let listing = || s3.request("GET", "", "").unwrap();
    assert_contains(listing(), &format!("{}/{import}/source", site.database));
    site.output("cleanup --older-than 0s", 0);
    assert!(!listing().contains(&format!("{import}/source")));
    assert!(!site.path("files").exists());
    assert_eq!(site.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_plan_that_is_killed_leaves_no_copy_of_the_file_on_its_machine() {
    let (s3, mut site) = (S3::start(), crate::support::Site::new());
    site.use_s3(&s3);
    std::fs::create_dir(site.path("tmp")).unwrap();
    site.set("TMPDIR", site.path("tmp").display());
    site.sql("CREATE TABLE bins (code integer PRIMARY KEY)");
    site.write("bins.csv", "code\n1\n");
    let mut application = site.session();
    application.sql("BEGIN; INSERT INTO bins VALUES (1)");
    let mut import = site.spawn("import bins.csv --into bins --all-or-nothing");
    site.until_sql(
        "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'",
    );
    import.kill();
    assert_eq!(site.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_worker_with_a_wrong_key_leaves_the_import_to_the_others() {
    let (s3, mut site) = (S3::start(), scene());
    site.use_s3(&s3);
    let _redis = site.use_redis();
    site.set("AWS_SECRET_ACCESS_KEY", "wrong");
    let mut strangers = [site.spawn("worker"), site.spawn("worker")];
    site.set("AWS_SECRET_ACCESS_KEY", S3::SECRET);
    until("both have reported", || site.run("doctor").stdout.contains("2 seen lately"));
    let import = id(&site.json(&format!("{IMPORT} --detach"), 0));
    until("one says so", || strangers.iter().any(|stranger| stranger.stderr().contains("to the other workers")));
    strangers.iter_mut().for_each(Process::kill);
    let _roles = (site.spawn("worker"), site.spawn("scheduler"));
    site.assert_exact(&import);
}

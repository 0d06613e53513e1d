//! rowlift as production has it: an ordinary role, a pooler, TLS.

use crate::faults::scene::{IMPORT, Scene, scene};
use crate::support::{Certificates, PgBouncer, Postgres, Redis, Site, assert_contains, id, psql};

/// The grants of docs/operations.md, and those that the scene's trigger needs.
fn add_ordinary_role(site: &Site) -> String {
    let role = format!("{}_importer", site.database);
    site.sql(&format!(
        "CREATE ROLE {role} LOGIN;
         CREATE SCHEMA rowlift AUTHORIZATION {role};
         GRANT SELECT, INSERT, UPDATE, DELETE ON items TO {role};
         GRANT SELECT, INSERT ON writes, gate TO {role}"
    ));
    role
}

#[test]
fn an_ordinary_role_behind_a_transaction_pooler_imports_recovers_and_undoes() {
    let mut site = scene();
    let role = add_ordinary_role(&site);
    let pooler = PgBouncer::start(site.postgres.port(), &role);
    let url = format!("postgres://{role}@127.0.0.1:{}/{}", pooler.port, site.database);
    site.set("DATABASE_URL", &url);
    let _redis = site.use_redis();
    // All three find the schema empty.
    let [mut first, _second, _scheduler] = ["worker", "worker", "scheduler"].map(|role| site.spawn(role));
    let import = site.detach_to_gate();
    first.kill();
    site.open_gate();
    site.assert_exact(&import);

    assert_eq!(site.json(&format!("{IMPORT} --check"), 3)["rows"]["unchanged"], site.written());
    site.output("doctor", 0);
    site.output(&format!("undo {import}"), 0);
    assert_eq!(site.written(), 0);
    let left_behind = "SELECT count(*) FROM pg_prepared_statements; SELECT name FROM pg_settings
        WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')";
    assert_eq!(psql(&url, left_behind).unwrap(), "0");
}

#[test]
fn a_role_that_cannot_make_the_schema_is_told_what_it_needs() {
    let mut site = Site::new();
    let role = format!("{}_guest", site.database);
    site.sql(&format!("CREATE ROLE {role} LOGIN"));
    site.set("DATABASE_URL", site.postgres.url(&role, &site.database));
    assert_contains(site.run("migrate").exited(1).stderr, "must own it");
}

#[test]
fn tls_to_postgres_and_redis_is_used_and_verified() {
    let (certificates, strangers) = (Certificates::generate(), Certificates::generate());
    let mut site = Site::on(Postgres::with_tls(&certificates));
    site.set_scene();
    let url = site.postgres.url(&add_ordinary_role(&site), &site.database);
    let (_redis, redis_url) = Redis::with_tls(&certificates);
    site.set("REDIS_URL", redis_url);
    let trust = |site: &mut Site, trusted: &Certificates| {
        site.set("DATABASE_URL", format!("{url}?sslmode=verify-full&sslrootcert={}", trusted.authority().display()));
        site.set("SSL_CERT_FILE", trusted.authority().display());
    };

    trust(&mut site, &strangers);
    let findings = site.output("doctor", 1);
    assert_eq!(findings.lines().filter(|line| line.contains("certificate")).count(), 2, "{findings}");

    trust(&mut site, &certificates);
    assert_contains(site.output("doctor", 0), "with TLS");
    let _worker = site.spawn("worker");
    site.assert_exact(&id(&site.json(&format!("{IMPORT} --detach"), 0)));
}

#[test]
fn a_role_with_only_two_connections_still_imports() {
    let mut site = scene();
    let role = add_ordinary_role(&site);
    site.sql(&format!("ALTER ROLE {role} CONNECTION LIMIT 2"));
    site.set("DATABASE_URL", site.postgres.url(&role, &site.database));
    site.assert_exact(&id(&site.json(IMPORT, 3)));
}

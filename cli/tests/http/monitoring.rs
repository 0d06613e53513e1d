//! What an operator and a client generator read.

use super::client::{Client, serve};
use crate::support::{Postgres, Site, assert_contains, psql, until};

#[test]
fn metrics_count_what_other_processes_did() {
    let site = Site::new();
    let (_server, ana, anyone) = (serve(&site, "api", ""), Client::of(&site, "ana"), Client::anonymous(&site));
    let metric = |name: &str| -> f64 {
        let text = anyone.ask("GET /metrics").text;
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or_else(|| panic!("{text}"))
    };
    let (path, _) = ana.upload("target=products&start=true", "sku,name,price\nA,Lamp,1\nB,Desk,2\nC,Pot,tbd\n");
    site.sql("UPDATE rowlift.imports SET created_at = now() - interval '1 day', started_at = now() - interval '1 day'");
    assert!(metric("rowlift_oldest_waiting_import_seconds") < 3600.0, "as after a resume");
    site.sql(
        "UPDATE rowlift.imports SET run_began_at = now() - interval '1 h', dispatched_at = now() - interval '1 h'",
    );
    assert!(metric("rowlift_oldest_waiting_import_seconds") >= 3600.0);

    let _worker = site.spawn("worker");
    ana.follow(&path);
    let expected = [
        (r#"rowlift_rows_total{outcome="created"}"#, 2.0),
        (r#"rowlift_rows_total{outcome="rejected"}"#, 1.0),
        (r#"rowlift_chunk_seconds_bucket{le="+Inf"}"#, 1.0),
        (r#"rowlift_imports{status="completed"}"#, 1.0),
        ("rowlift_oldest_waiting_import_seconds", 0.0),
    ];
    assert_eq!(expected.map(|(name, _)| (name, metric(name))), expected);
    assert!(metric("rowlift_chunk_seconds_sum") > 0.0 && metric("rowlift_recoveries_total") >= 1.0);
}

#[test]
fn the_server_reports_an_outage_and_outlives_it() {
    let postgres = Postgres::own();
    let site = Site::on(postgres.clone());
    let (_server, ana) = (serve(&site, "api", ""), Client::of(&site, "ana"));
    assert_eq!(ana.ask("GET /healthz").status, 200);
    postgres.crash();
    ana.ask("GET /healthz").problem(503);
    postgres.start();
    until("it is healthy again", || ana.ask("GET /healthz").status == 200);
    let shut = format!(
        "ALTER DATABASE {0} ALLOW_CONNECTIONS false;
         SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{0}'",
        site.database
    );
    psql(&postgres.url("postgres", "postgres"), &shut).unwrap();
    (0..2).for_each(|_| drop(ana.ask("GET /healthz").problem(503)));
}

#[test]
fn the_openapi_document_has_every_schema_that_it_names() {
    let site = Site::new();
    let _server = serve(&site, "api", "");
    let answer = Client::anonymous(&site).ask("GET /api/openapi.json");
    let schemas = &answer.json(200)["components"]["schemas"];
    assert_contains(&answer.text, r#""name":"date_order""#);
    for reference in answer.text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schemas[name].is_object(), "{name} is missing");
    }
}

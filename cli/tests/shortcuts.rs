//! The quick paths that only some imports take give the results of the ordinary one.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use crate::support::{Site, id};

/// A relay to `port` on loopback that holds up everything that the server sends.
fn slow_relay(port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own_port = listener.local_addr().unwrap().port();
    let pass_on = |mut from: TcpStream, mut to: TcpStream, delay| {
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 20];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                thread::sleep(delay);
                if to.write_all(&buffer[..count]).is_err() {
                    break;
                }
            }
            to.shutdown(Shutdown::Both).ok();
        })
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            pass_on(client.try_clone().unwrap(), server.try_clone().unwrap(), Duration::ZERO);
            pass_on(server, client, Duration::from_millis(2));
        }
    });
    own_port
}

#[test]
fn a_distant_database_keeps_the_rejects_and_the_undo_record_of_each_chunk() {
    let mut site = Site::new();
    site.sql("CREATE TABLE bins (code text PRIMARY KEY, load integer CHECK (load <> 7))");
    site.export("bins.csv", r"SELECT 'it''s \' || n AS code, n AS load FROM generate_series(1, 2500) n");
    let relay = slow_relay(site.postgres.port());
    site.set("DATABASE_URL", format!("postgres://postgres@127.0.0.1:{relay}/{}", site.database));

    let summary = site.json("import bins.csv --into bins", 3);
    assert_eq!(summary["rows"]["created"], 2499);
    assert!(site.output(&format!("rejects {}", id(&summary)), 0).contains(r"it's \7,7"));
    assert_eq!(site.json(&format!("undo {}", id(&summary)), 0)["undo"]["deleted"], 2499);
    assert_eq!(site.number("SELECT count(*) FROM bins"), 0);
}

#[test]
fn updates_find_their_rows_after_the_table_is_rewritten_under_them() {
    let site = Site::new();
    // One transaction writes all rows, so their xmin cannot tell them apart.
    site.sql(
        "CREATE TABLE bins (code text PRIMARY KEY, load integer);
         INSERT INTO bins SELECT md5(n::text), 0 FROM generate_series(1, 6000) n",
    );
    site.export("bins.csv", "SELECT md5(n::text) AS code, n AS load FROM generate_series(1, 6000) n");
    let mut import = site.spawn("import bins.csv --into bins --max-rate 2000");
    site.until_sql("SELECT count(*) > 0 FROM bins WHERE load > 0");
    site.sql("CLUSTER bins USING bins_pkey");

    import.wait().exited(0);
    assert_eq!(site.number("SELECT count(*) FROM bins WHERE code = md5(load::text)"), 6000);
}

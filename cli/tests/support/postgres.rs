use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    sync::{Arc, LazyLock},
};

use super::{Certificates, private_postgres::PrivatePostgres};

/// Without `fsync` a crash of the server still loses nothing: only one of the machine would.
const SETTINGS: &[&str] = &["fsync=off", "max_connections=300", "timezone=UTC", "log_timezone=UTC"];

pub struct Postgres(PrivatePostgres);

impl Postgres {
    /// The server of all tests that leave it running.
    pub fn shared() -> Arc<Postgres> {
        static SHARED: LazyLock<Arc<Postgres>> = LazyLock::new(Postgres::own);
        SHARED.clone()
    }

    /// A server to crash or reconfigure.
    pub fn own() -> Arc<Postgres> {
        let server = Postgres::create();
        server.start();
        Arc::new(server)
    }

    /// A server that refuses connections without TLS, except those of the superuser.
    pub fn with_tls(certificates: &Certificates) -> Arc<Postgres> {
        let server = Postgres::create();
        server.0.write("data/server.crt", &std::fs::read(certificates.server()).unwrap()).unwrap();
        server.0.write("data/server.key", &std::fs::read(certificates.key()).unwrap()).unwrap();
        server.0.write("data/postgresql.auto.conf", b"ssl = on\n").unwrap();
        server.0.write("data/pg_hba.conf", b"host all postgres all trust\nhostssl all all all trust\n").unwrap();
        server.start();
        Arc::new(server)
    }

    fn create() -> Postgres {
        let mut server = PrivatePostgres::create(None).unwrap();
        server.port = super::free_port();
        Postgres(server)
    }

    pub fn start(&self) {
        self.0.start(SETTINGS).unwrap();
    }

    pub fn crash(&self) {
        self.0.run("pg_ctl", &["stop", "--wait", "--mode=immediate"]).unwrap();
    }

    pub fn port(&self) -> u16 {
        self.0.port
    }

    pub fn url(&self, role: &str, database: &str) -> String {
        format!("postgres://{role}@127.0.0.1:{}/{database}", self.port())
    }
}

fn start_psql(url: &str) -> Child {
    let mut psql = Command::new("psql");
    psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-P", "null=NULL", url]).env("PGCLIENTENCODING", "UTF8");
    psql.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("psql is installed")
}

/// Runs statements. A result has a line for each row, `|` between cells, and `NULL` for a null.
pub fn psql(url: &str, script: &str) -> Result<String, String> {
    let mut psql = start_psql(url);
    let mut stdin = psql.stdin.take().unwrap();
    let done = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(script.as_bytes()));
        psql.wait_with_output().unwrap()
    });
    if !done.status.success() {
        return Err(String::from_utf8_lossy(&done.stderr).into_owned());
    }
    let result = String::from_utf8(done.stdout).unwrap();
    Ok(result.strip_suffix('\n').unwrap_or(&result).to_owned())
}

/// A connection that stays open, to hold a transaction or a lock. Dropping it rolls back.
pub struct Session {
    psql: Child,
    results: BufReader<ChildStdout>,
}

impl Session {
    pub fn open(url: &str) -> Session {
        let mut psql = start_psql(url);
        Session { results: BufReader::new(psql.stdout.take().unwrap()), psql }
    }

    #[track_caller]
    pub fn sql(&mut self, script: &str) -> String {
        const END: &str = "-- end of result";
        writeln!(self.psql.stdin.as_ref().unwrap(), "{script};\n\\echo {END}").unwrap();
        let mut lines = Vec::new();
        for line in (&mut self.results).lines().map(Result::unwrap) {
            if line == END {
                return lines.join("\n");
            }
            lines.push(line);
        }
        panic!("{script}: {}", std::io::read_to_string(self.psql.stderr.take().unwrap()).unwrap());
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.psql.wait();
    }
}

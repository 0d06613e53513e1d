//! The servers beside PostgreSQL. Each listens on loopback only, and ends when it is dropped.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use redis::FromRedisValue;
use tempfile::TempDir;

use super::{Process, free_port, listening, private_postgres::unprivileged, until};

#[track_caller]
fn serve(command: &mut Command, port: u16) -> Process {
    let mut server = Process::spawn(command);
    until("the server listens", || {
        assert!(server.is_running(), "the server ended: {}", server.stdout());
        listening(port)
    });
    server
}

/// Keeps nothing on disk, so a restart loses the whole queue.
pub struct Redis {
    pub process: Process,
    command: Command,
    port: u16,
}

impl Redis {
    pub fn start() -> Redis {
        Redis::start_with(&[])
    }

    /// Also takes TLS connections, at the URL returned.
    pub fn with_tls(certificates: &Certificates) -> (Redis, String) {
        let port = free_port().to_string();
        let (certificate, key) = (certificates.server(), certificates.key());
        let files = ["--tls-cert-file", certificate.to_str().unwrap(), "--tls-key-file", key.to_str().unwrap()];
        let redis = Redis::start_with(&[files, ["--tls-port", &port, "--tls-auth-clients", "no"]].concat());
        (redis, format!("rediss://127.0.0.1:{port}"))
    }

    fn start_with(options: &[&str]) -> Redis {
        let port = free_port();
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]).args(options);
        Redis { process: serve(command.current_dir(std::env::temp_dir()), port), command, port }
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Kills the server, if it runs, and starts it empty.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = serve(&mut self.command, self.port);
    }

    /// Sends a command such as `DBSIZE`.
    pub fn ask<T: FromRedisValue>(&self, command: &str) -> T {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).query(&mut connection).unwrap()
    }
}

/// A pooler in transaction mode, with few connections to the server, so that its clients share them.
pub struct PgBouncer {
    pub port: u16,
    _process: Process,
    _home: TempDir,
}

impl PgBouncer {
    pub fn start(postgres_port: u16, role: &str) -> PgBouncer {
        let (home, port) = (TempDir::with_prefix_in("rowlift-pgbouncer-", "/tmp").unwrap(), free_port());
        fs::set_permissions(&home, PermissionsExt::from_mode(0o755)).unwrap();
        fs::write(home.path().join("users"), format!("\"{role}\" \"\"\n")).unwrap();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={postgres_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\n\
             pool_mode = transaction\ndefault_pool_size = 6\nserver_round_robin = 1\n"
        );
        fs::write(home.path().join("pgbouncer.ini"), settings).unwrap();
        // Debian keeps it outside an ordinary user's PATH.
        let program = Some(Path::new("/usr/sbin/pgbouncer")).filter(|path| path.exists());
        let mut command = unprivileged(program.unwrap_or("pgbouncer".as_ref()), home.path()).unwrap();
        PgBouncer { port, _process: serve(command.arg("pgbouncer.ini"), port), _home: home }
    }
}

/// SeaweedFS, with one bucket and one pair of keys. Tests that use it belong in the module `s3`, which
/// `scripts/test` leaves out where it cannot get the server.
pub struct S3 {
    pub process: Process,
    pub endpoint: String,
    _home: TempDir,
}

impl S3 {
    pub const BUCKET: &str = "imports";
    const KEY: &str = "rowlift-test";
    pub const SECRET: &str = "rowlift-test-secret";

    pub fn start() -> S3 {
        let (home, port) = (TempDir::with_prefix("rowlift-s3-").unwrap(), free_port());
        let keys = serde_json::json!([{ "accessKey": S3::KEY, "secretKey": S3::SECRET }]);
        let identity =
            serde_json::json!({ "name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write"] });
        fs::write(home.path().join("keys.json"), serde_json::json!({ "identities": [identity] }).to_string()).unwrap();
        let mut command = Command::new("weed");
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]);
        command.args(["-master.raftHashicorp", "-master.electionTimeout=1s", "-filer.localSocket=filer.sock"]);
        command.args(["-s3", "-s3.config=keys.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]);
        command.arg(format!("-s3.port={port}"));
        for part in ["master.port", "volume.port", "filer.port"] {
            command.arg(format!("-{part}={}", free_port()));
        }
        for part in ["master", "volume", "filer", "s3"] {
            command.arg(format!("-{part}.port.grpc={}", free_port()));
        }
        let process = serve(command.current_dir(&home), port);
        let s3 = S3 { process, endpoint: format!("http://127.0.0.1:{port}"), _home: home };
        until("the bucket is made", || s3.request("PUT", "", "").is_some());
        until("the bucket takes files", || s3.request("PUT", "/ready", "yes").is_some());
        s3
    }

    /// Sends a signed request for the bucket, or for `/key` in it. Gives the body of a success.
    pub fn request(&self, method: &str, path: &str, body: &str) -> Option<String> {
        let mut curl = Command::new("curl");
        curl.args(["-sf", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "-X", method, "--data-raw", body]);
        curl.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-H", "content-type: application/octet-stream"]);
        curl.args(["--user", &format!("{}:{}", S3::KEY, S3::SECRET)]);
        let done = curl.arg(format!("{}/{}{path}", self.endpoint, S3::BUCKET)).output().expect("curl is installed");
        done.status.success().then(|| String::from_utf8_lossy(&done.stdout).into_owned())
    }

    /// The variables that lead a client here, and nowhere else.
    pub fn variables(&self) -> [(&'static str, &str); 5] {
        [
            ("AWS_ENDPOINT", &self.endpoint),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", S3::KEY),
            ("AWS_SECRET_ACCESS_KEY", S3::SECRET),
        ]
    }
}

/// An authority, and its certificate for 127.0.0.1.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn generate() -> Certificates {
        let folder = TempDir::with_prefix("rowlift-tls-").unwrap();
        for particulars in [
            "-subj /CN=authority -keyout authority.key -out authority.crt",
            "-subj /CN=server -keyout server.key -out server.crt -CA authority.crt -CAkey authority.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            let line = format!("req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 {particulars}");
            Process::spawn(Command::new("openssl").args(line.split(' ')).current_dir(&folder)).wait().exited(0);
        }
        Certificates(folder)
    }

    pub fn authority(&self) -> PathBuf {
        self.0.path().join("authority.crt")
    }

    pub fn server(&self) -> PathBuf {
        self.0.path().join("server.crt")
    }

    pub fn key(&self) -> PathBuf {
        self.0.path().join("server.key")
    }
}

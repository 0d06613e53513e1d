use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Postgres, Process, Ran, Redis, S3, Session, free_port, psql, until};

/// One installation of rowlift: an empty database, a working folder, and the variables of its processes.
pub struct Site {
    pub postgres: Arc<Postgres>,
    pub database: String,
    /// Where `api` and `up` listen.
    pub port: u16,
    folder: TempDir,
    variables: BTreeMap<String, String>,
}

impl Default for Site {
    fn default() -> Site {
        Site::on(Postgres::shared())
    }
}

impl Site {
    pub fn new() -> Site {
        Site::default()
    }

    pub fn on(postgres: Arc<Postgres>) -> Site {
        static SITES: AtomicU32 = AtomicU32::new(0);
        let database = format!("site_{}", SITES.fetch_add(1, Ordering::Relaxed));
        psql(&postgres.url("postgres", "postgres"), &format!("CREATE DATABASE {database}")).unwrap();
        let folder = TempDir::with_prefix("rowlift-site-").unwrap();
        let mut site = Site { postgres, database, port: free_port(), folder, variables: BTreeMap::new() };
        site.set("PATH", std::env::var("PATH").unwrap());
        site.set("HOME", site.folder().display().to_string());
        site.set("DATABASE_URL", site.database_url());
        site.set("ROWLIFT_FILES", site.path("files").display());
        site.set("ROWLIFT_LISTEN", format!("127.0.0.1:{}", site.port));
        site
    }

    /// Sets a variable for the processes started from now on. They inherit none.
    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.variables.insert(variable.to_owned(), value.to_string());
    }

    pub fn unset(&mut self, variable: &str) {
        self.variables.remove(variable);
    }

    #[must_use = "Redis ends when this is dropped"]
    pub fn use_redis(&mut self) -> Redis {
        let redis = Redis::start();
        self.set("REDIS_URL", redis.url());
        redis
    }

    /// Keeps the files under a prefix that is the database's name.
    pub fn use_s3(&mut self, s3: &S3) {
        s3.variables().into_iter().for_each(|(variable, value)| self.set(variable, value));
        self.set("ROWLIFT_FILES", format!("s3://{}/{}", S3::BUCKET, self.database));
    }

    /// As the superuser.
    pub fn database_url(&self) -> String {
        self.postgres.url("postgres", &self.database)
    }

    /// Runs statements. A result has a line for each row, `|` between cells, and `NULL` for a null.
    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        match psql(&self.database_url(), script) {
            Ok(result) => result,
            Err(error) => panic!("{error}in: {script}"),
        }
    }

    #[track_caller]
    pub fn number(&self, query: &str) -> i64 {
        self.sql(query).parse().unwrap()
    }

    /// Waits until a query gives true. An error, such as that of a table not made yet, counts as false.
    #[track_caller]
    pub fn until_sql(&self, query: &str) {
        until(query, || psql(&self.database_url(), query).is_ok_and(|result| result == "t"));
    }

    pub fn session(&self) -> Session {
        Session::open(&self.database_url())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a query's result as a CSV file with a header.
    #[track_caller]
    pub fn export(&self, name: &str, query: &str) {
        self.write(name, self.sql(&format!("COPY ({query}) TO STDOUT (FORMAT csv, HEADER)")) + "\n");
    }

    /// Every file in the folder store.
    pub fn stored_files(&self) -> Vec<PathBuf> {
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        entries(self.path("files")).flat_map(entries).collect()
    }

    /// Any program, in this site's folder and with its variables.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder()).env_clear().envs(&self.variables);
        command
    }

    /// `rowlift` with these arguments, split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_rowlift"));
        command.args(shlex::split(line).expect("quotes are closed"));
        command
    }

    #[must_use = "the process is killed when this is dropped"]
    pub fn spawn(&self, line: &str) -> Process {
        Process::spawn(&mut self.command(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        self.spawn(line).wait()
    }

    #[track_caller]
    pub fn run_with_input(&self, line: &str, input: impl AsRef<[u8]>) -> Ran {
        Process::spawn_with_input(&mut self.command(line), input.as_ref()).wait()
    }

    /// The standard output of a command that must exit with `status`.
    #[track_caller]
    pub fn output(&self, line: &str, status: i32) -> String {
        self.run(line).exited(status).stdout
    }

    /// What a command that must exit with `status` prints with `--json`.
    #[track_caller]
    pub fn json(&self, line: &str, status: i32) -> Value {
        self.run(&format!("{line} --json")).exited(status).json()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = psql(&self.postgres.url("postgres", "postgres"), &format!("DROP DATABASE {} (FORCE)", self.database));
    }
}

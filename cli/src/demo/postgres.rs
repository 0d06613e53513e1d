//! A throwaway PostgreSQL on loopback, from the installed binaries. The tests run on it too.

use std::{
    fs,
    net::TcpListener,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use nix::unistd::{Uid, User};

/// Waits for its standard input to close, which it does however this process ends, and then clears up.
const JANITOR: &str = r#"read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; rm -rf "$2""#;

const LOCALE: &str = if cfg!(target_os = "linux") { "--locale=C.UTF-8" } else { "--locale=en_US.UTF-8" };

pub struct PrivatePostgres {
    pub port: u16,
    /// Holds `data` and `log`, and goes with the server.
    pub home: PathBuf,
    binaries: PathBuf,
    janitor: Child,
}

impl PrivatePostgres {
    /// Makes the cluster, but does not start it. Without a password, it trusts everyone on this machine.
    pub fn create(password: Option<&str>) -> Result<PrivatePostgres> {
        let binaries = find_binaries().context(
            "cannot find PostgreSQL's initdb; install the server (on Debian: apt-get install postgresql), \
             or put its bin folder on PATH",
        )?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        // Root's own TMPDIR may be closed to the user who stands in for it.
        let parent = if stand_in()?.is_some() { "/tmp".into() } else { std::env::temp_dir() };
        let home = tempfile::Builder::new().prefix("rowlift-postgres-").permissions(private).tempdir_in(parent)?.keep();
        hand_over(&home)?;
        let mut janitor = unprivileged("sh".as_ref(), &home)?;
        janitor.args(["-c", JANITOR, "sh"]).args([&binaries, &home]);
        let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let server = PrivatePostgres { port: free_port()?, home, binaries, janitor };

        let mut options = vec!["--username=postgres", "--encoding=UTF8", LOCALE, "--no-sync"];
        if let Some(password) = password {
            server.write("password", password.as_bytes())?;
            options.extend(["--auth=scram-sha-256", "--pwfile=password"]);
        }
        server.run("initdb", &options)?;
        Ok(server)
    }

    /// Starts the server with these `name=value` settings, and waits until it takes connections.
    pub fn start(&self, settings: &[&str]) -> Result<()> {
        let port = format!("port={}", self.port);
        let own = ["listen_addresses=127.0.0.1", "unix_socket_directories=", &port];
        let options: Vec<_> = own.iter().chain(settings).map(|setting| format!("-c {setting}")).collect();
        self.run("pg_ctl", &["start", "--wait", "--log=log", "-o", &options.join(" ")]).with_context(|| {
            format!("PostgreSQL did not start: {}", fs::read_to_string(self.home.join("log")).unwrap_or_default())
        })
    }

    /// Puts a file that only the server can read into its home.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.home.join(name);
        fs::write(&path, content)?;
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        hand_over(&path)
    }

    /// Runs one of PostgreSQL's programs on this cluster.
    pub fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let mut command = unprivileged(&self.binaries.join(program), &self.home)?;
        let done = command.args(["-D", "data"]).args(arguments).output();
        let done = done.with_context(|| format!("cannot run {program} from {}", self.binaries.display()))?;
        ensure!(done.status.success(), "{program} failed: {}", String::from_utf8_lossy(&done.stderr).trim());
        Ok(())
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        // Waiting closes the janitor's standard input first.
        let _ = self.janitor.wait();
    }
}

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// PostgreSQL refuses to run as root, so root has `nobody` run it.
fn stand_in() -> Result<Option<User>> {
    if !Uid::effective().is_root() {
        return Ok(None);
    }
    User::from_name("nobody")?.context("PostgreSQL will not run as root; run this as another user").map(Some)
}

fn hand_over(path: &Path) -> Result<()> {
    stand_in()?.map_or(Ok(()), |user| Ok(nix::unistd::chown(path, Some(user.uid), Some(user.gid))?))
}

/// A command that is not root's, in a process group that Ctrl-C does not reach.
pub fn unprivileged(program: &Path, folder: &Path) -> Result<Command> {
    let mut command = Command::new(program);
    command.current_dir(folder).process_group(0);
    if let Some(user) = stand_in()? {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    Ok(command)
}

/// Looks on PATH, and then where Debian and Red Hat keep each version, newest first.
fn find_binaries() -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let versions = (14..40)
        .rev()
        .flat_map(|major| [format!("/usr/lib/postgresql/{major}/bin"), format!("/usr/pgsql-{major}/bin")]);
    let mut folders = std::env::split_paths(&path).chain(versions.map(PathBuf::from));
    folders.find(|folder| ["initdb", "pg_ctl", "postgres"].iter().all(|program| folder.join(program).is_file()))
}

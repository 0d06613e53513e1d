//! Child processes that cannot outlive the tests.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::TempDir;

use super::until;

/// Kills a process group if its standard input closes without a word, as it does when the tests are killed.
const GUARD: &str = r#"read -r _ || kill -s KILL -- "-$1""#;

/// A process in a group of its own, which is killed when this is dropped. Its output is shown if the test fails.
pub struct Process {
    child: Child,
    guard: Child,
    streams: TempDir,
    name: String,
}

/// What a process did.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Process {
        Process::spawn_with_input(command, b"")
    }

    #[track_caller]
    pub fn spawn_with_input(command: &mut Command, input: &[u8]) -> Process {
        let streams = TempDir::with_prefix("rowlift-process-").unwrap();
        let stream = |name| File::create(streams.path().join(name)).unwrap();
        let name = format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>());
        command.stdin(Stdio::piped()).stdout(stream("stdout")).stderr(stream("stderr")).process_group(0);
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{name}: {error}; scripts/test installs it"));
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let mut guard = Command::new("sh");
        guard.args(["-c", GUARD, "sh", &child.id().to_string()]).stdin(Stdio::piped()).process_group(0);
        Process { guard: guard.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), child, streams, name }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id() as i32), signal).unwrap();
    }

    /// Sends SIGKILL, and waits for the end.
    pub fn kill(&mut self) {
        if self.is_running() {
            let _ = killpg(Pid::from_raw(self.id() as i32), Signal::SIGKILL);
            self.child.wait().unwrap();
        }
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub fn is_running(&mut self) -> bool {
        self.status().is_none()
    }

    #[track_caller]
    pub fn wait(&mut self) -> Ran {
        until(&format!("{} ends", self.name), || !self.is_running());
        Ran { status: self.status().and_then(|status| status.code()), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    fn read(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.streams.path().join(stream)).unwrap()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.guard.stdin.take().map(|mut guard| guard.write_all(b"ended\n"));
        let _ = self.guard.wait();
        if std::thread::panicking() {
            let log = self.stderr();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- {}\n{}", self.name, lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}

impl Ran {
    /// Fails the test unless the process ended with this status.
    #[track_caller]
    pub fn exited(self, status: i32) -> Ran {
        assert_eq!(self.status, Some(status), "exit status\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON ({error}): {self:#?}"))
    }

    /// Standard output, then standard error.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

//! The `rowlift` binary: it reads the command line and starts one command.

mod commands;
mod demo;
mod report;
mod signals;
mod terminal;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use rowlift_shared::error::describe;

use crate::commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A read of standard input cannot be interrupted, so the program does not wait long for its threads.
const LAST_WORDS: Duration = Duration::from_millis(300);

fn main() -> ExitCode {
    load_dotenv();
    let command = Cli::parse().command;
    terminal::logs::start(command.is_server());
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        runtime.shutdown_timeout(LAST_WORDS);
        outcome
    });
    outcome.unwrap_or_else(|error| {
        terminal::complain(&describe(&error));
        ExitCode::FAILURE
    })
}

/// The file is often an application's own, so lines in a dialect that dotenvy does not read are passed over.
fn load_dotenv() {
    let Ok(text) = std::fs::read_to_string(".env") else { return };
    for (name, value) in dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes()).flatten() {
        if std::env::var_os(&name).is_none() && !value.contains('\0') {
            // SAFETY: no other thread has been started yet.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

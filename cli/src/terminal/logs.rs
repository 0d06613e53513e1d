//! Logs, on standard error. `ROWLIFT_LOG` filters them, and `ROWLIFT_LOG_FORMAT=json` makes each a JSON object.

use std::io::{self, Write};

use tracing_subscriber::EnvFilter;

use super::progress::BARS;

pub fn start(is_server: bool) {
    let usual = if is_server { "warn,rowlift=info" } else { "warn,rowlift_shared=warn,rowlift::=info" };
    // These libraries log what rowlift reports in its own words, or notices that can quote a row.
    let quiet = "apalis=off,sqlx=off,tokio_cron_scheduler=off";
    let wanted = std::env::var("ROWLIFT_LOG").unwrap_or_else(|_| usual.into());
    let filter = EnvFilter::builder().parse_lossy(format!("{quiet},{wanted}"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| AboveBars).with_target(false);
    let logs = logs.log_internal_errors(false);
    if std::env::var("ROWLIFT_LOG_FORMAT").is_ok_and(|format| format == "json") {
        logs.json().flatten_event(true).with_span_list(false).init();
    } else {
        logs.with_ansi(console::colors_enabled_stderr()).init();
    }
}

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

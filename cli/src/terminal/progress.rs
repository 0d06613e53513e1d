//! Shows how an import is getting on: a bar on a terminal, and elsewhere a log line now and then.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use rowlift_shared::imports::summary::{Phase, Progress, Summary};

use super::printable;

pub(super) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

const FIRST_LOG_LINE: Duration = Duration::from_secs(1);
const LOG_LINE_EVERY: Duration = Duration::from_secs(5);

const BAR: &str = "{msg:9} {wide_bar:.cyan/dim} {percent:>3}%  {human_pos} of {human_len} rows  {rate}  {eta} left";

/// The bar goes when this is dropped.
pub struct Meter {
    bar: ProgressBar,
    phase: Option<Phase>,
    next_log_line: Instant,
    told_of_setback: bool,
}

impl Meter {
    pub fn start(doing: &str) -> Meter {
        let bar = BARS.add(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
        bar.set_message(printable(doing));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Meter { bar, phase: None, next_log_line: Instant::now() + FIRST_LOG_LINE, told_of_setback: false }
    }

    /// How long it has no use for another summary.
    pub fn rest(&self) -> Duration {
        match self.bar.is_hidden() {
            true => self.next_log_line.saturating_duration_since(Instant::now()).max(FIRST_LOG_LINE / 4),
            false => Duration::from_millis(150),
        }
    }

    pub fn show(&mut self, summary: &Summary) {
        // Without this, a service that is down would look like an import that hangs.
        if let Some(setback) = summary.delivery_setback.as_ref().filter(|_| !self.told_of_setback) {
            self.told_of_setback = true;
            tracing::warn!("{}", printable(setback));
        }
        let doing = match (&summary.waiting_for, summary.progress) {
            (Some(obstacle), _) => format!("waiting for {obstacle}"),
            (None, Some(progress)) => progress.phase.to_string(),
            (None, None) => "starting".into(),
        };
        if !self.bar.is_hidden() {
            self.draw(&doing, summary.progress);
        } else if Instant::now() >= self.next_log_line {
            self.next_log_line = Instant::now() + LOG_LINE_EVERY;
            let memory = ByteSize::b(memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem as u64));
            let (done, total) = summary.progress.map(|progress| (progress.done, progress.total)).unzip();
            let (import, rejected) = (summary.id.unwrap_or_default(), summary.rows.counts.rejected);
            let (delivered, owed) = summary.deliveries.map(|all| (all.delivered, all.pending + all.failed)).unzip();
            tracing::info!(%import, done, total, rejected, delivered, owed, %memory, "{}", printable(&doing));
        }
    }

    fn draw(&mut self, doing: &str, progress: Option<Progress>) {
        let phase = progress.map(|progress| progress.phase);
        self.bar.set_message(printable(doing));
        if let Some(Progress { done, total, .. }) = progress {
            self.bar.set_length(total.max(done));
            self.bar.set_position(done);
        }
        if std::mem::replace(&mut self.phase, phase) != phase {
            self.bar.reset_eta();
            self.bar.set_style(if phase.is_some() { bar_style() } else { ProgressStyle::default_spinner() });
        }
    }
}

fn bar_style() -> ProgressStyle {
    let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{}/s", HumanCount(state.per_sec() as u64));
    };
    ProgressStyle::with_template(BAR).expect("the template is valid").with_key("rate", rate).progress_chars("━╸─")
}

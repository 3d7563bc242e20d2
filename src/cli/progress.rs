//! Progress bars on stderr. They are drawn only on a terminal.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use annals::{Progress, Unit};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// Gives each job a bar, from its first report to its last.
pub fn listener() -> impl Fn(Progress) + Send + Sync + 'static {
    let (screen, bars) = (MultiProgress::new(), Mutex::new(HashMap::<String, ProgressBar>::new()));
    move |progress| {
        let mut bars = bars.lock().unwrap_or_else(PoisonError::into_inner);
        if progress.done >= progress.total {
            bars.remove(progress.job).inspect(|bar| bar.finish_and_clear());
            return;
        }
        let bar = bars.entry(progress.job.to_owned()).or_insert_with(|| screen.add(new_bar(progress)));
        bar.set_length(progress.total);
        bar.set_position(progress.done);
    }
}

fn new_bar(progress: Progress) -> ProgressBar {
    let counts = if progress.unit == Unit::Bytes { "{bytes}/{total_bytes}" } else { "{human_pos}/{human_len}" };
    let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {counts}, {{eta}} left"));
    ProgressBar::new(progress.total)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(progress.job.to_owned())
}

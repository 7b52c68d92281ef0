//! Figures, as Markdown.

use std::time::Duration;

use crate::field::Handover;

/// Measured times, of which there is at least one.
#[derive(Clone)]
pub struct Times(Vec<Duration>);

impl Times {
    /// The headings of [`Self::cells`].
    pub const HEADINGS: &str = "Median | 99th percentile | Samples";

    /// The gaps of these handovers.
    pub fn gaps(handovers: impl IntoIterator<Item = Handover>) -> Self {
        handovers.into_iter().map(|handover| handover.gap).collect()
    }

    /// The lowest time that this many percent of them do not exceed.
    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.0.len() * percent).div_ceil(100).saturating_sub(1)]
    }

    /// The middle one.
    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    /// How many times as long as `other` they are, by their medians.
    pub fn over(&self, other: &Self) -> f64 {
        self.median().div_duration_f64(other.median())
    }

    /// A part of a table's row.
    pub fn cells(&self) -> String {
        format!("{} | {} | {}", time(self.median()), time(self.percentile(99)), self.0.len())
    }
}

impl FromIterator<Duration> for Times {
    fn from_iter<I: IntoIterator<Item = Duration>>(times: I) -> Self {
        let mut times = Vec::from_iter(times);
        times.sort();
        Self(times)
    }
}

/// A number to about three digits, without an exponent.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().position(|&limit| value.abs() >= limit).unwrap_or(2);
    let (text, mut grouped) = (format!("{value:.decimals$}"), String::new());
    for (index, digit) in text.chars().enumerate() {
        if decimals == 0 && index > usize::from(value < 0.0) && (text.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A time in milliseconds or seconds.
pub fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{} ms", number(seconds * 1000.0)),
        seconds => format!("{} s", number(seconds)),
    }
}

/// Prints the head of a table. The cells of `headings`, and of each row, are separated by ` | `.
pub fn table(title: &str, caption: &str, headings: &str) {
    let figures = "---:|".repeat(headings.matches(" | ").count());
    println!("\n### {title}\n\n{caption}\n\n| {headings} |\n|---|{figures}");
}

/// Prints a row of the latest table, as `format!` would.
macro_rules! row {
    ($($cells:tt)*) => {
        println!("| {} |", format!($($cells)*))
    };
}
pub(crate) use row;

/// Figures beside what they should be.
#[derive(Default)]
pub struct Targets(Vec<String>);

impl Targets {
    /// Notes a time that has a limit.
    pub fn within(&mut self, measure: &str, measured: Duration, limit: Duration) {
        self.note(measure, &time(measured), &format!("at most {limit:?}"), measured <= limit);
    }

    /// Notes a quantity that has a limit.
    pub fn at_most(&mut self, measure: &str, measured: f64, limit: f64, unit: &str) {
        self.note(measure, &(number(measured) + unit), &format!("at most {limit}{unit}"), measured <= limit);
    }

    /// Notes how many times better than a peer tenure is.
    pub fn ahead(&mut self, measure: &str, ratio: f64, least: f64) {
        self.note(measure, &(number(ratio) + "x"), &format!("at least {least}x"), ratio >= least);
    }

    /// Notes how often something happened that never should.
    pub fn never(&mut self, measure: &str, count: usize) {
        self.note(measure, &count.to_string(), "none", count == 0);
    }

    fn note(&mut self, measure: &str, measured: &str, target: &str, met: bool) {
        self.0.push(format!("{measure} | {measured} | {target} | {}", if met { "yes" } else { "**no**" }));
    }

    /// Prints them, if there are any.
    pub fn print(&self) {
        if !self.0.is_empty() {
            table("Targets", "Times are medians, unless a row says otherwise.", "Measure | Measured | Target | Met");
            self.0.iter().for_each(|cells| row!("{cells}"));
        }
    }
}

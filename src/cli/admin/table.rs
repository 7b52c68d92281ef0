//! Columns of text, and times as people read them.

use std::time::Duration;

use crate::admin::Time;

/// Lines up the rows. A control character, which could steer the terminal, is shown as its escape.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let visible = |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() };
    let rows: Vec<_> =
        rows.into_iter().map(|row| row.map(|cell| cell.chars().map(visible).collect::<String>())).collect();
    let widths: [_; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}   ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// The same, under headings.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    columns([headings.map(String::from)].into_iter().chain(rows))
}

/// The value, or a dash.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// A length of time, in its two largest units at most.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        0 if time < Duration::from_millis(10) => format!("{:.1}ms", time.as_secs_f64() * 1e3),
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{:.1}s", (time.as_millis() / 100) as f64 / 10.0),
        seconds @ 60..3600 => format!("{}m{}s", seconds / 60, seconds % 60),
        seconds @ 3600..86400 => format!("{}h{}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{}h", seconds / 86400, seconds / 3600 % 24),
    }
}

/// An instant in UTC, to the millisecond.
pub fn instant(time: Time) -> String {
    humantime::format_rfc3339_millis(time.system()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_never_rounds_up_into_the_next_unit() {
        let spans = [2, 999, 59_999, 60_000, 3_599_999, 86_399_999, 90_000_000].map(Duration::from_millis).map(span);
        assert_eq!(spans, ["2.0ms", "999ms", "59.9s", "1m0s", "59m59s", "23h59m", "1d1h"]);
    }

    #[test]
    fn a_cell_cannot_steer_the_terminal() {
        assert_eq!(table(["A", "B"], [["\x1b[2J".into(), "é".into()]]), "A           B\n\\u{1b}[2J   é\n");
    }
}

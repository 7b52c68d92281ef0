//! The README's chart: median times without a leader, on a logarithmic axis.

use std::fmt::Write;
use std::time::Duration;

use crate::report::time;

/// Colours with enough contrast on white and on near-black, since an image cannot know the page's theme.
const INK: &str = "#717b86";
const OURS: &str = "#2f7ded";

const WIDTH: u32 = 820;
const LINE: u32 = 22;
/// Where the axis begins, and how wide a factor of ten is.
const LEFT: f64 = 270.0;
const DECADE: f64 = 84.0;
const MARKS: [&str; 7] = ["0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s"];

/// One median.
pub struct Point {
    /// The heading that it stands under.
    pub group: &'static str,
    /// Whose it is.
    pub label: String,
    /// Whether that is tenure.
    pub ours: bool,
    /// How long nobody led.
    pub median: Duration,
}

/// Draws the points, in groups as they come.
pub fn svg(points: &[Point]) -> String {
    let (mut rows, mut y) = (String::new(), 0);
    for group in points.chunk_by(|one, other| one.group == other.group) {
        y += LINE + 8;
        _ = writeln!(rows, r#"<text x="8" y="{y}" font-weight="bold">{}</text>"#, group[0].group);
        for point in group {
            y += LINE;
            rows += &row(point, y);
        }
    }
    let (axis, height) = (y + LINE + 4, y + 2 * LINE + 12);
    for (decade, mark) in MARKS.iter().enumerate() {
        let x = LEFT + DECADE * decade as f64;
        _ = writeln!(rows, r#"<path d="M{x} 36V{}" stroke="{INK}" opacity="0.2"/>"#, y + 8);
        _ = writeln!(rows, r#"<text x="{x}" y="{axis}" text-anchor="middle">{mark}</text>"#);
    }
    let (title, middle) = ("Median time without a leader (logarithmic; left is better)", LEFT + 3.0 * DECADE);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="system-ui, sans-serif" font-size="14" fill="{INK}" role="img">
<title>{title}</title>
{rows}<text x="{middle}" y="{}" text-anchor="middle">{title}</text>
</svg>
"#,
        axis + LINE
    )
}

fn row(Point { label, ours, median, .. }: &Point, y: u32) -> String {
    let x = LEFT + DECADE * (median.as_secs_f64().log10() + 4.0).max(0.0);
    let (colour, weight) = if *ours { (OURS, "bold") } else { (INK, "normal") };
    let (line, after, median) = (y - 5, x + 10.0, time(*median));
    format!(
        r#"<g fill="{colour}" font-weight="{weight}"><text x="20" y="{y}">{label}</text><path d="M{LEFT} {line}H{x:.1}" stroke="{colour}" opacity="0.5"/><circle cx="{x:.1}" cy="{line}" r="5"/><text x="{after:.1}" y="{y}">{median}</text></g>
"#
    )
}

//! Draws the results as an SVG bar chart of medians and ranges.

use super::results::{Measurement, thousands};
use super::setting::Setting;

const LEFT: f64 = 290.0;
const WIDTH: f64 = 420.0;
const ROW: usize = 30;

pub fn bars(measurements: &[Measurement]) -> String {
    let mut sorted: Vec<_> = measurements.iter().collect();
    sorted.sort_by(|a, b| b.min_median_max()[1].total_cmp(&a.min_median_max()[1]));
    let most = sorted.iter().map(|it| it.min_median_max()[2]).fold(0.0, f64::max);
    let bar = |(index, it): (usize, &&Measurement)| {
        let ([low, middle, high], y) =
            (it.min_median_max().map(|rate| rate / most * WIDTH), 56 + index * ROW);
        let fill = match it.setting {
            Setting::Rushlane { .. } => "#ff5a3c",
            Setting::Redis { is_durable: false, .. } => "#d5dae3",
            _ => "#8b96ab",
        };
        format!(
            r##"<g transform="translate({LEFT} {y})"><text x="-10" y="5" text-anchor="end">{}</text><rect y="-10" width="{:.1}" height="20" rx="2" fill="{fill}"/><path d="M{low:.1} 0H{high:.1}" stroke="#222"/><text x="{:.1}" y="5">{}</text></g>"##,
            it.name,
            middle.max(1.0),
            high + 8.0,
            thousands(it.min_median_max()[1])
        )
    };
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="790" height="{}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" rx="8" fill="#fff"/>
<text x="16" y="26" font-weight="bold">Wins a second on one item: median and range. Pale bars lose their winners in a crash.</text>
{}
</svg>
"##,
        50 + sorted.len() * ROW,
        sorted.iter().enumerate().map(bar).collect::<Vec<_>>().join("\n")
    )
}

//! Draws the tables as an SVG bar chart of medians and ranges, in the order of their rows.

use crate::stats::thousands;
use crate::table::{Row, Table};

/// The name of the system whose bars are pale.
pub const VOLATILE: &str = "Redis + Lua, no persistence";

const LEFT: f64 = 430.0;
const WIDTH: f64 = 360.0;
const ROW: usize = 24;

/// Each table has a title. All share one scale.
pub fn bars(tables: &[(String, Table)]) -> String {
    let rows = tables.iter().flat_map(|(_, table)| &table.rows);
    let most = rows.map(|row| row.rates()[2]).fold(0.0, f64::max);
    let (mut y, mut shapes) = (44, Vec::new());
    for (title, table) in tables {
        y += ROW * 3 / 2;
        shapes.push(format!(r#"<text x="16" y="{y}" font-weight="bold">{title}</text>"#));
        for row in &table.rows {
            y += ROW;
            shapes.push(bar(row, y, most));
        }
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" rx="8" fill="#fff"/>
<text x="16" y="26" font-weight="bold">Wins a second: median and range. All processes share one machine.</text>
<text x="16" y="44">Sustained rates include the checkpoint. Pale bars lose their winners in a crash.</text>
{}
</svg>
"##,
        y + ROW,
        shapes.join("\n")
    )
}

fn bar(row: &Row, y: usize, most: f64) -> String {
    let [low, middle, high] = row.rates().map(|rate| rate / most * WIDTH);
    let fill = match &row.name {
        name if name.starts_with("Rushlane") => "#ff5a3c",
        name if name.starts_with(VOLATILE) => "#d5dae3",
        _ => "#8b96ab",
    };
    format!(
        r##"<g transform="translate({LEFT} {y})"><text x="-10" y="5" text-anchor="end">{}</text><rect y="-9" width="{:.1}" height="18" rx="2" fill="{fill}"/><path d="M{low:.1} 0H{high:.1}" stroke="#222"/><text x="{:.1}" y="5">{}</text></g>"##,
        row.name,
        middle.max(1.0),
        high + 8.0,
        thousands(row.rates()[1])
    )
}

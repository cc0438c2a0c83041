//! The full-screen view.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Gauge, Paragraph, Row, Sparkline, Table};
use ratatui::{DefaultTerminal, Frame};
use rushlane_diagnose::status::{CONNECTION_ALARM_RATIO, Reading};

use super::groups::groups;
use crate::output::printable;

const HISTORY: usize = 500;
const KEY_POLL: Duration = Duration::from_millis(50);

type Figure = fn(&Reading) -> Option<f64>;

/// The full-screen view. It restores the terminal when it is dropped.
pub struct Screen {
    terminal: DefaultTerminal,
    /// Newest first, and never empty.
    readings: VecDeque<Reading>,
    failure: Option<String>,
}

impl Screen {
    pub fn open(first: Reading) -> anyhow::Result<Self> {
        Ok(Self { terminal: ratatui::try_init()?, readings: [first].into(), failure: None })
    }

    pub fn add(&mut self, reading: anyhow::Result<Reading>) {
        self.failure =
            reading.map(|it| self.readings.push_front(it)).err().map(|it| it.to_string());
        self.readings.truncate(HISTORY);
    }

    /// Shows the readings until `work` ends. Returns `None` if the user quits first.
    pub async fn show_during<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> anyhow::Result<Option<T>> {
        let mut work = pin!(work);
        loop {
            self.terminal.draw(|frame| draw(frame, &self.readings, self.failure.as_deref()))?;
            while !event::poll(Duration::ZERO)? {
                if let Ok(output) = tokio::time::timeout(KEY_POLL, &mut work).await {
                    return Ok(Some(output));
                }
            }
            if let Event::Key(key) = event::read()? {
                let is_interrupt =
                    key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL;
                if is_interrupt || matches!(key.code, KeyCode::Char('q') | KeyCode::Esc) {
                    return Ok(None);
                }
            }
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        ratatui::restore();
    }
}

fn draw(frame: &mut Frame, readings: &VecDeque<Reading>, failure: Option<&str>) {
    let now = &readings[0];
    let alarms = failure.into_iter().chain(now.alarms.iter().map(String::as_str));
    let alarms =
        alarms.map(|it| Line::from(printable(&format!(" ALARM: {it} "))).white().on_red().bold());
    let notes =
        now.unchecked.iter().map(|it| Line::from(printable(&format!("not shown: {it}"))).dim());
    let title = format!("{}  {}  MongoDB {}", now.host, now.role, now.version);
    let title = Line::from(vec![printable(&title).bold(), "   q quits".dim()]);
    let head: Vec<_> = [title].into_iter().chain(alarms).chain(notes).collect();
    let rows = [Length(head.len() as u16), Length(3), Length(8), Fill(1), Fill(1)];
    let [top, gauge, figures, upper, lower] = Layout::vertical(rows).areas(frame.area());
    frame.render_widget(Paragraph::new(head), top);

    let used = now.connections.used.unwrap_or(0.0).clamp(0.0, 1.0);
    let colour = if used >= CONNECTION_ALARM_RATIO { Color::Red } else { Color::Green };
    let block = Block::bordered().title("Connections in use; the alarm is at 80%");
    frame.render_widget(Gauge::default().block(block).gauge_style(colour).ratio(used), gauge);

    let areas: [_; 5] =
        Layout::horizontal([Fill(6), Fill(6), Fill(6), Fill(6), Fill(5)]).areas(figures);
    for ((heading, figures), area) in groups(now).into_iter().zip(areas) {
        let widest = figures.iter().map(|(_, value)| value.len() as u16).max().unwrap_or(1);
        let row = |(name, value): (&'static str, String)| {
            Row::new([Line::from(name).dim(), Line::from(value).right_aligned()])
        };
        let table = Table::new(figures.into_iter().map(row), [Fill(1), Length(widest)]);
        frame.render_widget(table.block(Block::bordered().title(heading)), area);
    }

    let writes =
        |it: &Reading| Some(it.operations.insert? + it.operations.update? + it.operations.delete?);
    let charts: [(_, Figure, _); 4] = [
        ("Writes/s", writes, Color::Green),
        ("Queries/s", |it| it.operations.query, Color::Cyan),
        ("Write conflicts/s", |it| it.write_conflicts, Color::Yellow),
        ("Connections", |it| it.connections.current, Color::Magenta),
    ];
    let areas =
        [upper, lower].into_iter().flat_map(|row| Layout::horizontal([Fill(1); 2]).areas::<2>(row));
    for ((title, figure, colour), area) in charts.into_iter().zip(areas) {
        let shown = readings.iter().take(area.width.saturating_sub(2).into());
        let values: Vec<_> = shown.rev().map(|it| figure(it).unwrap_or(0.0) as u64).collect();
        let block =
            Block::bordered().title(format!("{title}, peak {}", values.iter().max().unwrap_or(&0)));
        frame.render_widget(Sparkline::default().block(block).data(values).style(colour), area);
    }
}

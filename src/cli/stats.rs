//! `repolc stats`.

use std::io::{self, Write as _};

use anyhow::Result;

use crate::stats::{Store, Tally};

/// A row's name, and its figure.
type Row = (&'static str, fn(&Tally) -> Option<String>);

const ROWS: [Row; 7] = [
    ("Suggestions shown", |it| Some(it.shown.to_string())),
    ("Accepted, whole or in part", |it| Some(it.accepted.to_string())),
    ("Share accepted", |it| share(it.accepted, it.shown)),
    ("Characters saved", |it| Some(it.characters.to_string())),
    ("Requests answered in time", |it| share(it.answered(), it.asked)),
    ("Median wait", |it| wait(it, 50)),
    ("95th percentile wait", |it| wait(it, 95)),
];

pub fn run() -> Result<()> {
    let (store, out) = (Store::locate()?, &mut io::stdout().lock());
    let totals = store.totals()?;
    writeln!(out, "{:28}{:>12}{:>12}{:>12}", "", "24 hours", "7 days", "All time")?;
    for (name, figure) in ROWS {
        let [day, week, all] = totals.each_ref().map(|total| figure(total).unwrap_or_else(|| "-".into()));
        writeln!(out, "{name:28}{day:>12}{week:>12}{all:>12}")?;
    }
    Ok(writeln!(out, "\nCounted in {}, which holds no code. Delete it to start again.", store.path.display())?)
}

fn share(part: u64, whole: u64) -> Option<String> {
    Some(format!("{}%", (100 * part).checked_div(whole)?))
}

fn wait(tally: &Tally, percent: u64) -> Option<String> {
    tally.wait(percent).map(|time| format!("{time:.*} ms", usize::from(time < 10.0)))
}

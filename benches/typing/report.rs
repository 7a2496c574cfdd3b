//! The two tables. Each ratio is against the better of the peer's two scores.

use crate::measure::percentiles;
use crate::record::{Kind, Record};

const EVENTS: [(&str, &[Kind]); 9] = [
    ("A key that was not predicted", &[Kind::Unpredicted]),
    ("A key that was", &[Kind::Predicted]),
    ("Backspace", &[Kind::Backspace]),
    ("An accept", &[Kind::Accept]),
    ("A new line", &[Kind::NewLine]),
    ("A jump in the file", &[Kind::Jump]),
    ("A switch to a new file", &[Kind::Switch]),
    ("A switch back", &[Kind::Return]),
    ("Any jump or switch", &[Kind::Jump, Kind::Switch, Kind::Return]),
];

/// A row's name, its decimals, whether more is better, and its figure.
type Total = (&'static str, usize, bool, fn(&Record) -> f64);

const TOTALS: [Total; 7] = [
    ("Characters saved in time, %", 1, true, |it| percent(it.saved, it.saved + it.typed)),
    ("Suggestions right to their line's end or their own, %", 1, true, |it| percent(it.right, it.suggestions)),
    ("Suggestions", 0, true, |it| it.suggestions as f64),
    ("Positions read", 0, false, |it| it.positions_read as f64),
    ("Tokens written", 0, false, |it| it.tokens_written as f64),
    ("CPU seconds", 1, false, |it| it.cpu_seconds),
    ("Peak memory, GB", 2, false, |it| it.peak_gigabytes),
];

/// The first contender is ours.
pub fn print(contenders: &[(&str, Record)]) {
    let heading = |subject: &str| {
        let names: Vec<&str> = contenders.iter().map(|(name, _)| *name).collect();
        println!("\n| {subject} | {} | Ratio |\n{}|", names.join(" | "), "|---".repeat(names.len() + 2));
    };
    heading("Wait after, in ms: median / 95th percentile (count)");
    for (name, kinds) in EVENTS {
        print_waits(name, contenders, |record| {
            record.events.iter().filter(|event| kinds.contains(&event.kind)).map(|event| event.wait.unwrap()).collect()
        });
    }
    print_waits("A request, without its queueing", contenders, |record| record.requests.clone());

    let ours = &contenders[0].1;
    heading(&format!("In all {} characters", ours.saved + ours.typed));
    for (name, decimals, more_is_better, figure) in TOTALS {
        let figures: Vec<f64> = contenders.iter().map(|(_, record)| figure(record)).collect();
        let ratios = figures[1..].iter().filter(|&&peer| peer > 0.0);
        let ratios = ratios.map(|peer| if more_is_better { figures[0] / peer } else { peer / figures[0] });
        let cells = figures.iter().map(|&it| if it > 0.0 { format!("{it:.decimals$}") } else { String::new() });
        println!("| {name} | {} | {} |", Vec::from_iter(cells).join(" | "), least(ratios));
    }
}

fn print_waits(name: &str, contenders: &[(&str, Record)], waits: impl Fn(&Record) -> Vec<std::time::Duration>) {
    let rounded = |time: f64| format!("{time:.*}", usize::from(time < 10.0));
    let all: Vec<_> =
        contenders.iter().map(|(_, record)| waits(record)).map(|it| (it.len(), percentiles(it))).collect();
    let cells = all.iter().map(|(count, times)| {
        times.map_or(String::new(), |times| format!("{} ({count})", times.map(rounded).join(" / ")))
    });
    let ratio = |at: usize| least(all[1..].iter().filter_map(|(_, peer)| Some((*peer)?[at] / all[0].1?[at])));
    let ratios = [0, 1].map(ratio).join(" / ");
    println!("| {name} | {} | {} |", Vec::from_iter(cells).join(" | "), ratios.trim_matches([' ', '/']));
}

/// Empty where the peer takes no time: its cache is in the plugin, which is not timed.
fn least(ratios: impl Iterator<Item = f64>) -> String {
    ratios.reduce(f64::min).filter(|&ratio| ratio > 0.0).map_or(String::new(), |ratio| format!("{ratio:.1}×"))
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}

//! Times each interface in repositories of any size, and what the server holds and does at rest.
//!
//!     cargo bench --bench size -- REPOSITORY...
#![expect(clippy::print_stdout, reason = "this is a report, not the server")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/client.rs"]
mod client;
#[path = "common/measure.rs"]
mod measure;
#[path = "common/sources.rs"]
mod sources;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use self::client::{AUTOMATIC, Client, INVOKED};
use self::measure::{cpu_seconds, peak_gigabytes, percentiles};

const PLACES: usize = 40;
const STARTS: usize = 3;
const AT_REST: Duration = Duration::from_secs(5);
const COLUMNS: [&str; 11] = [
    "Repository",
    "Lines of code",
    "First suggestion, s",
    "Ready, s",
    "Retrieval, ms",
    "Menu after a jump, ms",
    "Next menu, ms",
    "Invoked, ms",
    "Memory, GB",
    "CPU at rest, s",
    "`complete`, s",
];

/// The middle of a line, with the rest of that line taken out.
struct Place<'a> {
    path: &'a str,
    text: String,
    /// From 1.
    line: usize,
}

fn main() {
    println!("| {} |\n{}|", COLUMNS.join(" | "), "|---".repeat(COLUMNS.len()));
    for repository in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let root = dunce::canonicalize(repository).unwrap();
        let (sources, mut random) = (sources::sources(&root), fastrand::Rng::with_seed(0));
        let places = std::iter::repeat_with(|| place(random.choice(&sources).expect("no source files"), &mut random));
        let places = Vec::from_iter(places.flatten().take(PLACES));
        let lines: usize = sources.iter().map(|(_, text)| text.lines().count()).sum();

        let starts = Vec::from_iter(places[..STARTS].iter().map(|place| start(&root, place)).map(|(_, times)| times));
        let [first, ready] = [0, 1].map(|at| seconds(starts.iter().map(|times| times[at])));
        let (mut client, _) = start(&root, &places[0]);
        let waits = Vec::from_iter(places[1..].iter().map(|place| visit(&mut client, place)));
        let waits = [0, 1, 2, 3].map(|at| percentiles(waits.iter().map(|waits| waits[at])).unwrap());
        let waits = waits.map(|[median, high]| format!("{median:.0$} / {high:.0$}", usize::from(median < 10.0)));

        client.rest();
        let before = cpu_seconds(client.process());
        std::thread::sleep(AT_REST);
        let (memory, at_rest) = (peak_gigabytes(client.process()), cpu_seconds(client.process()) - before);
        let complete = seconds(places[..STARTS].iter().map(|place| complete(&root, place)));
        let (name, waits) = (root.file_name().unwrap().display(), waits.join(" | "));
        println!("| {name} | {lines} | {first} | {ready} | {waits} | {memory:.2} | {at_rest:.2} | {complete} |");
    }
}

fn place<'a>((path, text): &'a (String, String), random: &mut fastrand::Rng) -> Option<Place<'a>> {
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    let at = random.choice(0..lines.len()).filter(|&at| (8..120).contains(&lines[at].trim().len()))?;
    let middle = lines[at].floor_char_boundary(lines[at].len() - lines[at].trim().len() / 2);
    lines[at].replace_range(middle.., "▮");
    Some(Place { path, text: lines.join("\n"), line: at + 1 })
}

/// The times until a request that is sent at once is answered, and until the server is ready.
fn start(root: &Path, place: &Place) -> (Client, [Duration; 2]) {
    let (started, mut client) = (Instant::now(), Client::spawn(Command::new(env!("CARGO_BIN_EXE_repolc")), root));
    client.initialize(json!({"initializationOptions": {"completion.menu": true}}));
    client.open(place.path, &place.text);
    client.explain(AUTOMATIC);
    let first = started.elapsed();
    client.wait_until_ready();
    client.close(place.path);
    (client, [first, started.elapsed()])
}

/// Retrieval, a menu, another after the server has come to rest, and an invoked inline request.
fn visit(client: &mut Client, place: &Place) -> [Duration; 4] {
    client.open(place.path, &place.text);
    let menu = |client: &mut Client| timed(|| client.request("textDocument/completion", client.here(INVOKED))).1;
    let after_jump = menu(client);
    client.rest();
    let next = menu(client);
    let (explained, invoked) = timed(|| client.explain(INVOKED));
    client.close(place.path);
    let retrieval = Duration::from_secs_f64(explained["milliseconds"]["retrieve"].as_f64().unwrap() / 1000.0);
    [retrieval, after_jump, next, invoked]
}

/// At the start of the place's line, as the file is on disk.
fn complete(root: &Path, place: &Place) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_repolc"));
    command
        .arg("complete")
        .arg(format!("{}:{}:1", root.join(place.path).display(), place.line))
        .arg("--root")
        .arg(root);
    timed(|| assert!(command.output().unwrap().status.success())).1
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

fn seconds(times: impl Iterator<Item = Duration>) -> String {
    format!("{:.2}", percentiles(times).unwrap()[0] / 1000.0)
}

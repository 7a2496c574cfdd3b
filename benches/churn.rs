//! Times the index's updates, and keys while it is busy. The files that change are in a second, temporary root.
//!
//!     cargo bench --bench churn -- REPOSITORY...
#![expect(clippy::print_stdout, reason = "this is a report, not the server")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/client.rs"]
mod client;
#[expect(dead_code, reason = "other benchmarks use the rest")]
#[path = "common/measure.rs"]
mod measure;
#[path = "common/sources.rs"]
mod sources;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use self::client::{AUTOMATIC, Client};
use self::measure::percentiles;

const SWITCHED_FILES: usize = 5000;
const LINES_IN_A_FILE: usize = 100;
const PAUSE: Duration = Duration::from_millis(200);

fn main() {
    println!(
        "| Repository | A key in the first scan, ms | A key at rest, ms | A new file, ms | A switch, s | A key in it, ms |"
    );
    println!("|---|---|---|---|---|---|");
    for repository in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let (root, branch) = (dunce::canonicalize(repository).unwrap(), tempfile::tempdir().unwrap());
        let (mut sources, mut random) = (sources::sources(&root), fastrand::Rng::with_seed(0));
        sources.retain(|(_, text)| text.lines().count() >= LINES_IN_A_FILE);
        let (path, text) = random.choice(&sources).expect("no source files");
        let (above, below) = text.split_at(text.floor_char_boundary(text.len() / 2));
        let mut keys = below.chars().cycle();
        check_out(branch.path(), &sources, 0);

        let mut client = Client::spawn(Command::new(env!("CARGO_BIN_EXE_repolc")), &root);
        let folders = [&root, branch.path()]
            .map(|path| json!({"uri": url::Url::from_file_path(path).unwrap().as_str(), "name": ""}));
        client.initialize(json!({"workspaceFolders": folders}));
        client.open(path, &format!("{above}▮"));
        client.suggest(AUTOMATIC);
        let in_scan = type_until(&mut client, &mut keys, |client| client.status()["ready"] == true);
        let until = Instant::now() + 40 * PAUSE;
        let at_rest = type_until(&mut client, &mut keys, |_| Instant::now() > until);

        // A file that sorts last is read last.
        let mark = |client: &mut Client, name: String| {
            let files = client.status()["files"].take();
            fs::write(branch.path().join(name), text).unwrap();
            move |client: &mut Client| client.status()["files"] != files
        };
        let updates = (0..20).map(|number| {
            let (started, is_done) = (Instant::now(), mark(&mut client, format!("new{number}.py")));
            client.until("the file", |client| is_done(client).then(|| started.elapsed()))
        });
        let update = waits(updates.collect());

        let started = Instant::now();
        check_out(branch.path(), &sources, 1);
        let is_done = mark(&mut client, "z.py".into());
        let in_switch = type_until(&mut client, &mut keys, is_done);
        let (name, switch) = (root.file_name().unwrap().display(), started.elapsed().as_secs_f64());
        println!("| {name} | {in_scan} | {at_rest} | {update} | {switch:.1} | {in_switch} |");
    }
}

/// Each file differs from one branch to the next.
fn check_out(folder: &Path, sources: &[(String, String)], branch: usize) {
    let ending = |number: usize| Path::new(&sources[number % sources.len()].0).extension().unwrap().display();
    for (number, (_, text)) in sources.iter().cycle().take(SWITCHED_FILES).enumerate() {
        let file = folder.join(format!("{}/{number}.{}", number % 100, ending(number)));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, String::from_iter(text.split_inclusive('\n').skip(branch).take(LINES_IN_A_FILE))).unwrap();
    }
}

fn type_until(
    client: &mut Client,
    keys: &mut impl Iterator<Item = char>,
    is_done: impl Fn(&mut Client) -> bool,
) -> String {
    let mut times = Vec::new();
    while !is_done(client) {
        let started = Instant::now();
        client.type_text(&keys.next().unwrap().to_string());
        client.suggest(AUTOMATIC);
        times.push(started.elapsed());
        std::thread::sleep(PAUSE);
    }
    waits(times)
}

fn waits(times: Vec<Duration>) -> String {
    percentiles(times).map_or(String::new(), |[median, high]| format!("{median:.0} / {high:.0}"))
}

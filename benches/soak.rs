//! 100,000 edits and as many requests, with cancellations and file churn. It fails unless each gets one reply.
//!
//!     cargo bench --bench soak
#![expect(clippy::print_stdout, reason = "this is a report, not the server")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/client.rs"]
mod client;
#[expect(dead_code, reason = "other benchmarks use the rest")]
#[path = "common/measure.rs"]
mod measure;
#[path = "../tests/it/storm.rs"]
mod storm;

use std::process::Command;

use self::client::Client;
use self::storm::KEYS_IN_A_ROUND;

const KEYS: usize = 100_000;

fn main() {
    let (root, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(0));
    let mut client = Client::spawn(Command::new(env!("CARGO_BIN_EXE_repolc")), root.path());
    client.initialize(serde_json::json!({}));
    client.wait_until_ready();
    println!("| Keys | Positions read | Resident, GB | Without mapped files, GB |\n|---|---|---|---|");
    for keys in (KEYS_IN_A_ROUND..=KEYS).step_by(KEYS_IN_A_ROUND) {
        storm::round(&mut client, root.path(), &mut random);
        if keys % (KEYS / 10) == 0 {
            let [resident, own] = ["VmRSS:", "RssAnon:"].map(|field| measure::gigabytes(client.process(), field));
            println!("| {keys} | {} | {resident:.3} | {own:.3} |", client.status()["work"]["read"]);
        }
    }
}

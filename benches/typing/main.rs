//! Replays typing in real repositories through repolc, and through llama-server as llama.vim would.
//!
//!     scripts/compare REPOSITORY...                  both
//!     cargo bench --bench typing -- REPOSITORY...    repolc alone
//!
//! The passages are cut out of the buffers, which override the disk, so they cannot leak.
#![expect(clippy::print_stdout, reason = "this is a report, not the server")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/client.rs"]
mod client;
#[path = "../common/measure.rs"]
mod measure;
mod ours;
mod peer;
mod record;
mod report;
mod script;
#[path = "../common/sources.rs"]
mod sources;
mod typist;

use std::path::PathBuf;

use clap::Parser;

use self::ours::Repolc;
use self::peer::{LlamaServer, LlamaVim, Understudy};
use self::record::Record;
use self::script::Script;
use self::typist::replay;

#[derive(Parser)]
struct Arguments {
    #[arg(required = true)]
    repositories: Vec<PathBuf>,
    /// The llama-server to compare with
    #[arg(long, value_name = "PROGRAM")]
    peer: Option<PathBuf>,
    /// Another build of repolc to measure
    #[arg(long, value_name = "PROGRAM", default_value = env!("CARGO_BIN_EXE_repolc"), hide_default_value = true)]
    repolc: PathBuf,
    /// At each of a repository's four places
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    lines: u8,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Tell repolc where the cursor is before the first key
    #[arg(long)]
    hints: bool,
    /// Keep so many threads busy meanwhile, as a build would
    #[arg(long, value_name = "N", default_value_t = 0)]
    busy: usize,
    /// cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments = Arguments::parse();
    for _ in 0..arguments.busy {
        std::thread::spawn(|| {
            loop {
                std::hint::black_box(())
            }
        });
    }
    let [mut repolc, mut peer, mut understudy] = <[Record; 3]>::default();
    let mut random = fastrand::Rng::with_seed(arguments.seed);
    for repository in &arguments.repositories {
        eprintln!("{}", repository.display());
        let root = dunce::canonicalize(repository).unwrap();
        let script = Script::new(&root, arguments.lines.into(), &mut random.fork());
        let start = |mode| ours::start(&arguments.repolc, &root, mode);

        let mut plugin = Repolc::new(start("auto"), arguments.hints, &mut repolc);
        replay(&script, &mut plugin);
        plugin.finish();
        if let Some(program) = &arguments.peer {
            let mut server = LlamaServer::start(program);
            replay(&script, &mut LlamaVim::new(&mut server, &mut peer));
            let times = server.finish(&mut peer);
            replay(&script, &mut LlamaVim::new(&mut Understudy::new(start("plain"), times), &mut understudy));
        }
    }
    let contenders = [("repolc", repolc), ("llama.vim", peer), ("… with our `plain` suggestions", understudy)];
    report::print(&contenders[..if arguments.peer.is_some() { 3 } else { 1 }]);
}

//! The whole product, with the real model. The first run installs it in the user's cache.

mod cli;
mod client;
mod completion;
mod confidence;
mod context;
mod editors;
mod eval;
#[cfg(target_os = "linux")]
mod faults;
mod idle;
#[cfg(target_os = "linux")]
mod limits;
mod model;
mod other_models;
mod privacy;
mod protocol;
mod setup;
mod storm;
mod stress;
mod typing;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;

use self::client::Client;

/// A name that no model has seen.
const NAME: &str = "fetch_quorble_index";

/// The open file of the fixture. Only `monthly.py` and `ledger.py` tell what comes next.
const WEEKLY: &str = "from ledger import Ledger


def weekly_report(ledger: Ledger):
    ledger.open_books()
    total = ledger.▮
    return total
";

/// The fixture's open file, with enough around it to fill the prompt.
fn long_file() -> String {
    let filler = |name: &str| {
        (0..60).map(|n| format!("def {name}_{n}(value):\n    return value + {n}\n\n\n")).collect::<String>()
    };
    format!("{}{WEEKLY}\n\n{}", filler("above"), filler("below"))
}

fn repolc() -> Command {
    Command::new(env!("CARGO_BIN_EXE_repolc"))
}

/// repolc as the root of new Linux namespaces, after a shell's `preparation` there.
fn isolated(namespaces: &str, preparation: &str) -> Command {
    let (mut command, script) = (Command::new("unshare"), format!("{preparation} && exec \"$0\" \"$@\""));
    command.args(["--map-root-user", namespaces, "sh", "-c", &script, env!("CARGO_BIN_EXE_repolc")]);
    command
}

/// Installs the model, and keeps the cores for one test at a time.
fn use_model() -> MutexGuard<'static, ()> {
    static SET_UP: Once = Once::new();
    static CORES: Mutex<()> = Mutex::new(());
    SET_UP.call_once(|| drop(stdout(repolc().arg("setup"))));
    CORES.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// All that a failing command prints.
#[track_caller]
fn failure(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(matches!(status.code(), Some(1 | 2)), "{status}");
    String::from_utf8([stdout, stderr].concat()).unwrap()
}

fn snippets<'a>(explained: &'a Value, reason: &'a str) -> impl Iterator<Item = &'a Value> {
    explained["snippets"].as_array().unwrap().iter().filter(move |snippet| snippet["reason"] == reason)
}

/// A small repository on disk.
struct Project {
    folder: TempDir,
    _cores: MutexGuard<'static, ()>,
}

impl Project {
    fn new() -> Self {
        let project =
            Self { _cores: use_model(), folder: tempfile::Builder::new().prefix("project é").tempdir().unwrap() };
        project.name_the_method(NAME);
        project.write("weekly.py", &WEEKLY.replace('▮', ""));
        project.write("printing.py", "def print_report(report):\n    for line in report:\n        print(line)\n");
        project
    }

    fn ledger(name: &str) -> String {
        format!(
            "class Ledger:\n    def open_books(self):\n        self.is_open = True\n\n    \
             def {name}(self):\n        return sum(self.entries)\n"
        )
    }

    fn monthly(name: &str) -> String {
        WEEKLY.replace("weekly", "monthly").replace('▮', &format!("{name}()"))
    }

    fn name_the_method(&self, name: &str) {
        self.write("ledger.py", &Self::ledger(name));
        self.write("monthly.py", &Self::monthly(name));
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path().join(path).parent().unwrap()).unwrap();
        fs::write(self.path().join(path), text).unwrap();
    }

    /// A server that is ready, with `weekly.py` open.
    fn server(&self, options: Value) -> Client {
        self.start(repolc(), json!({"initializationOptions": options}))
    }

    fn start(&self, command: Command, parameters: Value) -> Client {
        let mut client = Client::spawn(command, self.path());
        client.initialize(parameters);
        client.wait_until_ready();
        client.open("weekly.py", WEEKLY);
        client
    }
}

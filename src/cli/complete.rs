//! `repolc complete`: one request, and optionally the keys after it, through the server's own engine.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context as _, Result, bail, ensure};
use ropey::Rope;

use super::ModelName;
use super::explain::explain;
use super::setup::wait_until_ready;
use crate::complete::{Request, Trigger};
use crate::engine::Engine;
use crate::settings::Mode;
use crate::workspace::{Scan, decode, is_too_wide, line, repository_of, resolve};

#[derive(clap::Args)]
pub struct Arguments {
    /// Lines and columns count from 1, columns in characters
    #[arg(value_name = "FILE:LINE:COLUMN")]
    place: Place,
    /// The folder to index [default: the file's git repository, or else the working folder if it holds the file, or
    /// else the file's folder]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// What the model is shown of the other files
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// Then type this there, in memory only, and complete after each key as an editor would
    #[arg(long = "type", value_name = "TEXT", allow_hyphen_values = true)]
    keys: Option<String>,
    /// Show each snippet, the positions read and reused, and where the time went
    #[arg(long)]
    explain: bool,
    /// Print all that --explain shows as JSON, one line for each request
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelName,
}

#[derive(Clone, Debug)]
struct Place {
    path: PathBuf,
    line: usize,
    column: usize,
}

impl FromStr for Place {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let [column, line, path] = text.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
            bail!("it must be FILE:LINE:COLUMN, such as src/main.py:12:5");
        };
        let number = |name: &str, text: &str| {
            text.parse()
                .ok()
                .filter(|&number| number > 0)
                .with_context(|| format!("the {name} must be a number from 1"))
        };
        Ok(Self { path: path.into(), line: number("line", line)?, column: number("column", column)? })
    }
}

impl Place {
    /// The file's text, and the character that the cursor is before.
    fn open(&self) -> Result<(Rope, usize)> {
        let name = self.path.display();
        let text = decode(&std::fs::read(&self.path).with_context(|| format!("cannot read {name}"))?);
        ensure!(!text.contains('\0'), "{name} is not text: it holds NUL bytes");
        let text = Rope::from(text);
        let found = line(&text, self.line - 1);
        let last = found.with_context(|| format!("{name} ends at line {}, before {}", text.len_lines(), self.line))?;
        let last = last.len_chars() + 1;
        ensure!(self.column <= last, "line {} of {name} ends at column {last}, before {}", self.line, self.column);
        let at = text.line_to_char(self.line - 1) + self.column - 1;
        Ok((text, at))
    }
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let (mut text, mut at) = arguments.place.open()?;
    let path = resolve(&std::path::absolute(&arguments.place.path)?);
    let root = match &arguments.root {
        Some(root) => {
            ensure!(root.is_dir(), "the root {} is not a folder", root.display());
            resolve(&std::path::absolute(root)?)
        }
        None => default_root(&path)?,
    };
    // With no snippets, the root only gives the file its label.
    let engine = Engine::start(
        &arguments.model.name,
        vec![root],
        if arguments.mode == Mode::Off { Scan::Never } else { Scan::Once },
    );
    wait_until_ready(&engine).await?;

    let out = &mut io::stdout();
    for key in [None].into_iter().chain(arguments.keys.iter().flat_map(|keys| keys.chars()).map(Some)) {
        if let Some(key) = key {
            text.insert_char(at, key);
            at += 1;
        }
        let trigger = if key.is_some() { Trigger::Automatic } else { Trigger::Invoked };
        let mut request = Request::new(engine.cursor(path.clone(), &text, at), arguments.mode, trigger);
        request.alternatives = key.is_none() && (arguments.json || arguments.explain);
        let answer = engine.complete(request).answer().await?;
        if let Some(cause) = answer.declined {
            eprintln!("repolc: no suggestion: {cause}");
        }
        if arguments.json {
            writeln!(out, "{}", serde_json::to_string(&answer)?)?;
        } else if arguments.explain {
            explain(out, &answer, key)?;
        } else {
            writeln!(out, "{}", answer.suggestion.text)?;
        }
    }
    Ok(())
}

fn default_root(file: &Path) -> Result<PathBuf> {
    let working = resolve(&std::env::current_dir()?);
    let around = Some(&*working).filter(|working| file.starts_with(working) && !is_too_wide(working));
    let repository = repository_of(file).filter(|repository| !is_too_wide(repository));
    Ok(repository.or(around).or(file.parent()).unwrap_or(file).into())
}

//! `repolc samples`: what the recipe trains on. It holds only what the index does, so ignored files and secrets stay
//! out of a pack. `models/recipe/samples.py` reads it.

use std::io::{self, BufWriter, Write as _};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde_json::{Value, json};

use super::ModelName;
use super::eval::{progress_bar, project_roots};
use super::setup::Meter;
use crate::context::{Cursor, Head, Mix, RecentHeads, Sources};
use crate::eval::{Purpose, holes, with_root};
use crate::model::install::Installation;
use crate::model::{Input, Model, Pace, Urgency};
use crate::settings::Mode;
use crate::syntax;
use crate::workspace::{Scan, Workspace};

/// So much after the cursor is hidden from the search, since training may ask for any of it.
const HIDDEN_CHARACTERS: usize = 1000;
const REFERENCE_TOKENS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "REPOSITORY", required = true)]
    repositories: Vec<PathBuf>,
    /// How many places to take in each
    #[arg(long, value_name = "N", default_value_t = 2000)]
    holes: usize,
    /// Add the server's own prompt for each, and the likeliest tokens after it, to check a trainer against
    #[arg(long)]
    reference: bool,
    #[command(flatten)]
    model: ModelName,
}

/// A line of JSON for each repository.
pub fn run(arguments: &Arguments) -> Result<()> {
    let (roots, installation) = (project_roots(&arguments.repositories)?, Installation::of(&arguments.model.name)?);
    let meter = Meter::new();
    installation.ensure(&|progress| meter.show(&progress))?;
    drop(meter);
    let (mut model, workspace) = (Model::load(&installation)?, Workspace::start(Vec::new(), Scan::Once, drop));
    // More than a prompt takes, so that training can vary the count.
    let mix = Mix { compressed: 1024, ..Mode::Auto.into() };
    let (out, bar) = (&mut BufWriter::new(io::stdout()), progress_bar(roots.len().saturating_mul(arguments.holes))?);
    for root in &roots {
        let (_indexed, index) = (with_root(&workspace, root), workspace.index());
        let mut places = Vec::new();
        for task in holes(&index, arguments.holes, Purpose::Training) {
            let (at, mut text) = (task.hole.start, task.text.clone());
            let hidden_until =
                if arguments.reference { task.hole.end } else { text.len_chars().min(at + HIDDEN_CHARACTERS) };
            text.remove(at..hidden_until);
            let cursor = Cursor::new(root.join(&task.path), task.path.clone(), &text, at, Vec::new());
            let sources = Sources { index: &index, tokenizer: &model.tokenizer, retrieved: None, pace: Pace::FIXED };
            let head = RecentHeads::default().fresh(&cursor, mix, &sources)?;
            let snippets = Vec::from_iter(head.snippets.iter().map(|snippet| {
                let blocks = Vec::from_iter(snippet.pieces.iter().map(|piece| (&piece.uncut, piece.tokens().len())));
                json!({"path": snippet.path, "reason": snippet.reason, "plain": snippet.ratio == 1, "blocks": blocks})
            }));
            let mut place = json!({"path": task.path, "at": at, "hidden_until": hidden_until, "snippets": snippets});
            if arguments.reference {
                place["reference"] = reference(&head, &cursor, &mut model)?;
            }
            places.push(place);
            bar.inc(1);
        }
        let code = index.sources().into_iter().filter(|source| syntax::is_known(&source.path));
        let files = Value::from_iter(code.map(|source| (source.label.clone(), source.text.clone())));
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        writeln!(out, "{}", json!({"name": name, "files": files, "places": places}))?;
    }
    Ok(out.flush()?)
}

/// A slot stands as its block's tokens and its number there.
fn reference(head: &Head, cursor: &Cursor, model: &mut Model) -> Result<Value> {
    let prompt = head.prompt(&head.near_tokens(cursor, &model.tokenizer)?);
    model.generator.read(&prompt, 1, Urgency::Asked, &AtomicBool::new(false))?;
    let mut logits = Vec::from_iter(model.generator.logits(0)?.iter().enumerate());
    logits.sort_by(|a, b| b.1.total_cmp(a.1));
    let prompt = prompt.iter().map(|input| match input {
        Input::Token(token) => json!(token),
        Input::Slot(block, slot) => json!([block.tokens(), slot]),
    });
    Ok(json!({"prompt": Vec::from_iter(prompt), "logits": logits[..REFERENCE_TOKENS]}))
}

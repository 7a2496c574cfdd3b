//! Passages of the repository, cut to a budget and put as the model reads them.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::index::Source;
use crate::model::pack::BLOCK_TOKENS;
use crate::model::{Block, Ratio, Token, Tokenizer};

/// More than a block's tokens spell, but for deep indentation.
const BLOCK_BYTES: usize = 8 * BLOCK_TOKENS;
/// The pack was trained on no shorter snippet.
const LEAST_BUDGET: usize = 24;

pub type Snippets = Arc<[Snippet]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    Similar,
    Definition,
    Edit,
}

/// Text that is worth showing.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub file: Arc<Path>,
    pub path: String,
    /// From 1.
    pub line: usize,
    pub text: String,
    /// How many blocks it may fill. Each has the path again.
    pub blocks: usize,
}

impl Passage {
    /// One block, from byte `start` on.
    pub fn at(source: &Source, start: usize) -> Self {
        let text = &source.text[start..];
        let text = text[..text.floor_char_boundary(BLOCK_BYTES)].into();
        Self { file: source.path.clone(), path: source.label.clone(), line: source.line_of(start), text, blocks: 1 }
    }
}

#[derive(Debug, Serialize)]
pub struct Snippet {
    pub file: String,
    /// From the workspace's root.
    pub path: String,
    /// From 1.
    pub line: usize,
    pub reason: Reason,
    /// Tokens for each position: 1 for plain text.
    pub ratio: usize,
    pub tokens: usize,
    pub positions: usize,
    pub text: String,
    #[serde(skip)]
    pub pieces: Vec<Piece>,
}

/// A path and up to a block of text.
#[derive(Debug)]
pub struct Piece {
    /// The text that its tokens are the first of. What they spell may, by itself, make other tokens.
    pub uncut: String,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    Plain(Vec<Token>),
    Compressed(Arc<Block>),
}

impl Piece {
    pub fn tokens(&self) -> &[Token] {
        match &self.form {
            Form::Plain(tokens) => tokens,
            Form::Compressed(block) => block.tokens(),
        }
    }

    /// A plain one follows a separator.
    fn positions(&self) -> usize {
        match &self.form {
            Form::Plain(tokens) => 1 + tokens.len(),
            Form::Compressed(block) => block.slot_count(),
        }
    }
}

/// Spends a budget of plain tokens, and then one of compressed tokens, on passages that come best first.
pub(super) struct Budget<'a> {
    pub tokenizer: &'a Tokenizer,
    pub reason: Reason,
    pub plain: usize,
    pub compressed: usize,
    pub ratio: Ratio,
    pub snippets: Vec<Snippet>,
}

impl Budget<'_> {
    pub fn is_spent(&self) -> bool {
        self.plain.max(self.compressed) < LEAST_BUDGET
    }

    pub fn spend(&mut self, passage: &Passage) -> Result<()> {
        let (mut rest, mut blocks) = (&*passage.text, passage.blocks);
        for (left, ratio) in [(&mut self.plain, None), (&mut self.compressed, Some(self.ratio))] {
            let (mut pieces, mut text, mut spent) = (Vec::new(), String::new(), 0);
            while *left >= LEAST_BUDGET && blocks > 0 && !rest.trim().is_empty() {
                blocks -= 1;
                let uncut = format!("{}\n{}", passage.path, &rest[..rest.floor_char_boundary(BLOCK_BYTES)]);
                let mut tokens = self.tokenizer.encode(&uncut)?;
                tokens.truncate(BLOCK_TOKENS.min(*left));
                let shown = self.tokenizer.spell(&tokens).len().saturating_sub(passage.path.len() + 1);
                let shown = &rest[..rest.floor_char_boundary(shown)];
                (*left, spent) = (*left - tokens.len(), spent + tokens.len());
                let form = match ratio {
                    Some(ratio) => Form::Compressed(Block::new(tokens, ratio)),
                    None => Form::Plain(tokens),
                };
                pieces.push(Piece { uncut, form });
                // The next block begins with the line that this one broke off in.
                let whole_lines = shown.rfind('\n').filter(|_| blocks > 0 && shown.len() < rest.len());
                let (shown, after) = rest.split_at(whole_lines.map_or(shown.len(), |end| end + 1));
                text += shown;
                (rest, blocks) = (after, if shown.is_empty() { 0 } else { blocks });
            }
            if !text.is_empty() {
                let (file, path) = (passage.file.to_string_lossy().into(), passage.path.clone());
                let (line, reason) = (passage.line, self.reason);
                let (ratio, positions) =
                    (ratio.map_or(1, |ratio| ratio as usize), pieces.iter().map(Piece::positions).sum());
                self.snippets.push(Snippet { file, path, line, reason, ratio, tokens: spent, positions, text, pieces });
            }
        }
        Ok(())
    }
}

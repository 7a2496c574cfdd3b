//! Chooses the snippets: code that is like the cursor's, what the cursor refers to, and recent edits.

use std::sync::Arc;

use anyhow::Result;

use super::snippet::{Budget, Passage, Reason, Snippet};
use super::{Cursor, Mix, Scope, Sources, query};
use crate::index::{Hit, Source, filled_line_starts};
use crate::model::pack::BLOCK_TOKENS;

/// Hits overlap and files repeat each other, so several are needed for each snippet.
const HITS_FOR_A_BLOCK: usize = 3;
/// How many times a hit is shown again, each time from a later line.
const MOST_REPEATS: usize = 4;
/// However short, each takes the encoder as long as a full block.
const MOST_IMPORTS: usize = 4;
const LINES_ABOVE_AN_EDIT: usize = 3;

pub struct Selection<'a> {
    pub cursor: &'a Cursor,
    pub mix: Mix,
    pub sources: &'a Sources<'a>,
    /// The bytes before and after the cursor that the prompt shows anyway.
    pub shown: (usize, usize),
}

impl Selection<'_> {
    /// Best first within each reason. Similar code comes from `hits`, or if there are none from a search; those that
    /// are shown are left there.
    pub fn snippets(&self, hits: &mut Vec<Hit>) -> Result<Vec<Snippet>> {
        let Self { cursor, mix, sources, .. } = self;
        if [mix.plain, mix.compressed, mix.referred, mix.definitions, mix.edits] == [0; 5] {
            return Ok(Vec::new());
        }
        let scope = Scope::new(cursor, sources.index);
        let distant = scope.beyond(self.shown);

        let mut similar = self.budget(Reason::Similar, mix.plain, mix.compressed);
        match sources.retrieved {
            Some(passages) => passages.iter().try_for_each(|passage| similar.spend(passage))?,
            None if similar.is_spent() => {}
            None if hits.is_empty() => *hits = show(self.search(&distant), &mut similar)?,
            None => *hits = show(hits.drain(..), &mut similar)?,
        }

        let mut definitions = self.budget(Reason::Definition, mix.referred, mix.definitions);
        if !definitions.is_spent() {
            for outline in scope.referred(sources.index, &cursor.before) {
                definitions.spend(&outline.passage(&cursor.before, usize::MAX))?;
            }
            definitions.plain = 0;
            let mut imported = scope.imported_outlines(sources.index).take(MOST_IMPORTS);
            while !definitions.is_spent()
                && let Some(outline) = imported.next()
            {
                let passage = outline.passage(&cursor.before, 1);
                if definitions.snippets.iter().all(|shown| (&shown.path, shown.line) != (&passage.path, passage.line)) {
                    definitions.spend(&passage)?;
                }
            }
        }

        let mut edits = self.budget(Reason::Edit, 0, mix.edits);
        self.edited(&distant).try_for_each(|passage| edits.spend(&passage))?;
        Ok([definitions, similar, edits].into_iter().flat_map(|budget| budget.snippets).collect())
    }

    fn budget(&self, reason: Reason, plain: u16, compressed: u16) -> Budget<'_> {
        let (tokenizer, ratio) = (self.sources.tokenizer, self.mix.ratio);
        Budget { tokenizer, reason, plain: plain.into(), compressed: compressed.into(), ratio, snippets: Vec::new() }
    }

    /// Best first.
    fn search(&self, distant: &[Arc<Source>]) -> impl Iterator<Item = Hit> {
        let (index, path, query) = (self.sources.index, &self.cursor.path, query(self.cursor));
        let blocks = (usize::from(self.mix.plain) + usize::from(self.mix.compressed)).div_ceil(BLOCK_TOKENS);
        let mut hits = index.search(&query, path, HITS_FOR_A_BLOCK * (blocks + 2));
        let own = distant.iter().filter(|_| self.mix.own_file).flat_map(|part| index.score_chunks(&query, part));
        hits.extend(own.filter(|hit| hit.score > 0.0));
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let others = if self.mix.fill { index.sources() } else { Vec::new() };
        let others = others.into_iter().filter(|source| *source.path != **path);
        hits.into_iter().chain(others.flat_map(|source| index.chunks_of(&source.path, 0)))
    }

    /// Newest first. A file that may not be indexed has none, and neither has the text around the cursor.
    fn edited<'a>(&'a self, distant: &'a [Arc<Source>]) -> impl Iterator<Item = Passage> {
        self.cursor.edits.iter().filter_map(move |edit| {
            let other = self.sources.index.source(&edit.path).map(std::slice::from_ref).unwrap_or_default();
            (if edit.path == self.cursor.path { distant } else { other }).iter().find_map(|source| {
                let line = edit.line.checked_sub(source.lines_above)?;
                let lengths: Vec<usize> = source.text.split_inclusive('\n').take(line + 1).map(str::len).collect();
                let start = lengths.iter().take(line.saturating_sub(LINES_ABOVE_AN_EDIT)).sum();
                (lengths.len() > line).then(|| Passage::at(source, start))
            })
        })
    }
}

/// Spends the budget on the first hits, and returns those.
fn show(mut hits: impl Iterator<Item = Hit>, budget: &mut Budget) -> Result<Vec<Hit>> {
    let mut shown = Vec::new();
    while !budget.is_spent()
        && let Some(hit) = hits.next()
    {
        // A snippet runs on into the next chunk, and a vendored file repeats another.
        let chunk = hit.source.text[hit.chunk.clone()].trim_end();
        if !budget.snippets.iter().any(|snippet| snippet.text.contains(chunk)) {
            budget.spend(&Passage::at(&hit.source, hit.chunk.start))?;
            // A scrap of the next hit would be worth less than all of it compressed.
            budget.plain = if budget.plain < BLOCK_TOKENS / 2 { 0 } else { budget.plain };
            shown.push(hit);
        }
    }

    // Slots slip on spelling. The same text from a later line falls into other groups of tokens, and slips
    // elsewhere, so places that are left over show the hits again that way.
    budget.plain = 0;
    let again = (1..=MOST_REPEATS).flat_map(|skip| shown.iter().filter_map(move |hit| later(hit, skip)));
    again.take((MOST_REPEATS + 1).saturating_sub(shown.len())).try_for_each(|passage| budget.spend(&passage))?;
    Ok(shown)
}

/// The hit's chunk after `skip` lines that hold something.
fn later(hit: &Hit, skip: usize) -> Option<Passage> {
    let start = filled_line_starts(&hit.source.text[hit.chunk.clone()]).nth(skip)?;
    Some(Passage::at(&hit.source, hit.chunk.start + start))
}

//! All of a prompt that comes before `near`.

use std::sync::Arc;

use anyhow::Result;

use super::layout::{Parts, lay_out};
use super::select::Selection;
use super::snippet::Snippet;
use super::{Cursor, Mix, Reason, Snippets, Sources, Split};
use crate::index::Hit;
use crate::model::{Input, Token, Tokenizer};

const PATH_TOKENS: usize = 32;
const NEAR_TOKENS: usize = 384;
/// A `near` that is too long loses this many tokens at a time, so that it does not slide with every key.
const NEAR_STEP: usize = 128;
const MOST_NEAR_BYTES: usize = 1300;

pub struct Head {
    /// Where it was made.
    pub(super) cursor: Cursor,
    pub(super) mix: Mix,
    pub(super) split: Split,
    pub(super) far: Vec<Token>,
    /// Those that its similar code is from, and the cursor's line when they were found.
    hits: Vec<Hit>,
    pub(super) searched_at: usize,
    revision: u64,
    /// Best first within each reason.
    pub snippets: Snippets,
    pub inputs: Vec<Input>,
}

impl Head {
    /// Its `far` begins where one of `cached` does, if the mix allows.
    pub(super) fn new(
        cursor: &Cursor,
        mix: Mix,
        split: Split,
        cached: &[&[Token]],
        sources: &Sources,
    ) -> Result<Arc<Self>> {
        Self::with_hits(cursor, mix, split, cached, Vec::new(), sources).map(Arc::new)
    }

    /// Its snippets may answer an earlier query, but never show text that has left the index. So after a change it
    /// is made again as it was, and comes out the same unless the change touched them.
    pub(super) fn renewed(self: &Arc<Self>, sources: &Sources) -> Result<Arc<Self>> {
        if self.is_current(sources.index.revision()) { Ok(self.clone()) } else { self.moved_to(&self.cursor, sources) }
    }

    /// With the definitions and edits for `cursor`, and the same similar code if it is all still there.
    pub(super) fn moved_to(&self, cursor: &Cursor, sources: &Sources) -> Result<Arc<Self>> {
        let stands = |Hit { source, .. }: &Hit| {
            *source.path == *self.cursor.path || sources.index.source(&source.path) == Some(source)
        };
        let hits = if self.hits.iter().all(stands) { self.hits.clone() } else { Vec::new() };
        let head = Self::with_hits(cursor, self.mix, self.split.clone(), &[&self.far], hits, sources)?;
        Ok(Arc::new(Self { searched_at: self.searched_at, ..head }))
    }

    /// With no hits, it searches.
    fn with_hits(
        cursor: &Cursor,
        asked: Mix,
        split: Split,
        cached: &[&[Token]],
        mut hits: Vec<Hit>,
        sources: &Sources,
    ) -> Result<Self> {
        let (tokenizer, mix) = (sources.tokenizer, asked.fitted(sources));
        let last = |tokens: &mut Vec<Token>, most: usize| tokens.split_off(tokens.len().saturating_sub(most));
        let label = last(&mut tokenizer.encode(&format!("{}\n", cursor.label))?, PATH_TOKENS);
        let mut above = tokenizer.encode(&split.far)?;
        let far = above.split_off(far_start(&above, mix, cached));
        let earlier = last(&mut above, mix.earlier.into());
        let mut right = tokenizer.encode(&split.right)?;
        right.truncate(mix.right.into());

        let bytes = |tokens| tokenizer.spell(tokens).len();
        let shown = (split.near(cursor).len() + bytes(&far), cursor.after.len() - cursor.right().len() + bytes(&right));
        let snippets: Snippets = Selection { cursor, mix, sources, shown }.snippets(&mut hits)?.into();

        let parts =
            Parts { path: &label, earlier: (&earlier, mix.ratio), far: &far, right: &right, snippets: &snippets };
        let inputs = lay_out(&parts, tokenizer)?;
        let revision = sources.index.revision();
        Ok(Self {
            cursor: cursor.clone(),
            mix: asked,
            split,
            far,
            hits,
            searched_at: cursor.line,
            revision,
            snippets,
            inputs,
        })
    }

    /// Whether it is for this mix, or stands in for it, and the file around the typing is unchanged.
    pub fn fits(&self, cursor: &Cursor, mix: Mix) -> bool {
        [Some(mix), mix.brief()].contains(&Some(self.mix))
            && self
                .follow(cursor)
                .is_some_and(|split| split == self.split && self.near(cursor).len() <= MOST_NEAR_BYTES)
    }

    pub fn is_current(&self, revision: u64) -> bool {
        self.revision == revision
    }

    pub fn near<'a>(&self, cursor: &'a Cursor) -> &'a str {
        self.split.near(cursor)
    }

    pub fn near_tokens(&self, cursor: &Cursor, tokenizer: &Tokenizer) -> Result<Vec<Token>> {
        let mut near = tokenizer.encode(self.near(cursor))?;
        near.drain(..near.len().saturating_sub(NEAR_TOKENS).next_multiple_of(NEAR_STEP));
        Ok(near)
    }

    pub fn prompt(&self, near: &[Token]) -> Vec<Input> {
        self.inputs.iter().cloned().chain(Input::tokens(near)).collect()
    }

    pub(super) fn follow(&self, cursor: &Cursor) -> Option<Split> {
        (self.cursor.path == cursor.path).then(|| self.split.follow(cursor))?
    }

    pub(super) fn best(&self, reason: Reason) -> Option<&Snippet> {
        self.snippets.iter().find(|snippet| snippet.reason == reason)
    }
}

/// Where `far` begins in the tokens above `near`. Positions are reused only from a prompt's start, so it may be
/// longer or a little shorter than its budget, if that leaves fewer to read.
fn far_start(above: &[Token], mix: Mix, cached: &[&[Token]]) -> usize {
    /// A shorter run is alike by chance.
    const LEAST_COMMON: usize = 16;
    let back = |length: u16| above.len().saturating_sub(length.into());
    let starts = back(mix.far.saturating_add(mix.slack))..=back(mix.far - mix.far / 3);
    let reused = starts.flat_map(|start| {
        let common = move |far: &&[Token]| far.iter().zip(&above[start..]).take_while(|(a, b)| a == b).count();
        cached.iter().map(common).filter(|&common| common >= LEAST_COMMON).map(move |common| (start + common, start))
    });
    reused.filter(|&(end, _)| end > back(mix.far)).max().map_or(back(mix.far), |(_, start)| start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Mode;

    #[test]
    fn far_begins_where_a_cached_one_does_within_its_budget() {
        let (above, mix) = (Vec::from_iter(0..2000), Mix::from(Mode::Auto));
        for (cached, start) in [(1400..1784, 1400), (1700..2000, 1700), (1900..2000, 1616), (1000..1384, 1616)] {
            assert_eq!(far_start(&above, mix, &[&above[cached]]), start);
        }
        assert_eq!(far_start(&above[..100], mix, &[&above[..400]]), 0);
        assert_eq!(far_start(&above, mix.brief().unwrap(), &[&above[1800..], &above[1400..1784]]), 1800);
    }
}

//! The heads of the last few places, and the choice of a head for a cursor.

use std::sync::Arc;

use anyhow::Result;

use super::{Cursor, Head, Mix, Reason, Sources, Split};
use crate::model::Input;

const PLACES: usize = 4;
/// The most that a key should have to read. It is about what a brief prompt has in all.
const QUICK_POSITIONS: usize = 256;
/// Past this, the split moves when the model is idle.
const LONG_NEAR_BYTES: usize = 800;
/// Beside copying, which looks afresh at each key, similar code that was found this far back is as good as new.
const LINES_BETWEEN_SEARCHES: usize = 4;

/// The one used last comes first.
#[derive(Default)]
pub struct RecentHeads(Vec<Arc<Head>>);

impl RecentHeads {
    /// The head with the best snippets for the text as it is now.
    pub fn fresh(&self, cursor: &Cursor, mix: Mix, sources: &Sources) -> Result<Arc<Head>> {
        let kept = self.fitting(cursor, mix).filter(|head| head.near(cursor).len() <= LONG_NEAR_BYTES);
        let split = kept.map_or_else(|| Split::new(cursor), |head| head.split.clone());
        let in_file = self.0.iter().filter(|head| head.cursor.path == cursor.path);
        Head::new(cursor, mix, split, &Vec::from_iter(in_file.map(|head| &*head.far)), sources)
    }

    /// The head for a key: the one in use here, or else a fresh one, or else a brief one, whichever is first quick
    /// to read. `unread` counts what the KV cache lacks of a prompt.
    pub fn quick(
        &self,
        cursor: &Cursor,
        mix: Mix,
        sources: &Sources,
        unread: impl Fn(&[Input]) -> usize,
    ) -> Result<Arc<Head>> {
        let brief = mix.brief().filter(|_| !sources.pace.is_fast());
        let choices: [&dyn Fn() -> Option<Result<Arc<Head>>>; 4] = [
            &|| self.in_use(cursor, mix, sources).transpose(),
            &|| Some(self.fresh(cursor, mix, sources)),
            &|| Some(self.fresh(cursor, brief?, sources)),
            &|| Some(Head::new(cursor, brief?, Split::new(cursor), &[], sources)),
        ];
        let mut slow = Vec::new();
        for head in choices.iter().filter_map(|choice| choice()) {
            let head = head?;
            let cost = unread(&head.prompt(&head.near_tokens(cursor, sources.tokenizer)?));
            if cost <= QUICK_POSITIONS || brief.is_none() {
                return Ok(head);
            }
            slow.push((cost, head));
        }
        Ok(slow.into_iter().min_by_key(|(cost, _)| *cost).expect("there is always a fresh head").1)
    }

    /// The head to have ready for the next keys: the one in use, unless another is worth its reading.
    pub fn best(&self, cursor: &Cursor, mix: Mix, sources: &Sources) -> Result<Arc<Head>> {
        let is_whole = |head: &Arc<Head>| head.mix == mix && head.near(cursor).len() <= LONG_NEAR_BYTES;
        let Some(head) = self.in_use(cursor, mix, sources)?.filter(is_whole) else {
            return self.fresh(cursor, mix, sources);
        };
        let is_due = !mix.copying || cursor.line.abs_diff(head.searched_at) >= LINES_BETWEEN_SEARCHES;
        let next = if is_due { self.fresh(cursor, mix, sources)? } else { head.moved_to(cursor, sources)? };
        // Only what the cursor refers to is a plain definition. One that is no longer needed does no harm.
        let brings = |reason| {
            let best = next.best(reason).filter(|best| reason == Reason::Similar || best.ratio == 1);
            best.is_some_and(|new| {
                head.best(reason).is_none_or(|old| (&old.path, old.line, old.ratio) != (&new.path, new.line, new.ratio))
            })
        };
        Ok(if brings(Reason::Similar) || brings(Reason::Definition) { next } else { head })
    }

    /// Puts `head` in the place of any other for the same typing.
    pub fn keep(&mut self, head: Arc<Head>, cursor: &Cursor) {
        self.0.retain(|other| other.follow(cursor).is_none());
        self.0.insert(0, head);
        self.0.truncate(PLACES);
    }

    fn fitting(&self, cursor: &Cursor, mix: Mix) -> Option<&Arc<Head>> {
        self.0.iter().find(|head| head.fits(cursor, mix))
    }

    /// Whether the head in use here only stands in for the mix's own. `None` if there is no head.
    pub fn is_brief(&self, cursor: &Cursor, mix: Mix) -> Option<bool> {
        self.fitting(cursor, mix).map(|head| head.mix != mix)
    }

    pub fn begins(&self, prompt: &[Input]) -> bool {
        self.0.iter().any(|head| prompt.starts_with(&head.inputs))
    }

    fn in_use(&self, cursor: &Cursor, mix: Mix, sources: &Sources) -> Result<Option<Arc<Head>>> {
        self.fitting(cursor, mix).map(|head| head.renewed(sources)).transpose()
    }
}

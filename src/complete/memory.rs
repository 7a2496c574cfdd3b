//! The last suggestions. While the user types through one, or backspaces into one, the model rests.

use std::collections::VecDeque;
use std::sync::Arc;

use super::write::Written;
use super::{Answer, Request, Trigger, fit};
use crate::context::{Cursor, Head};

/// More than the keys of a line.
const MOST_ENTRIES: usize = 128;

struct Entry {
    head: Arc<Head>,
    /// The text from the split to the cursor, and the suggestion after it.
    text: String,
    cursor: usize,
    unsure: bool,
    confidence: f32,
}

#[derive(Default)]
pub struct Memory {
    /// The one used last comes first, so that what is on show stays as it is.
    entries: VecDeque<Entry>,
    /// The last request's line and column, and a better head that has been read since. Only that makes it worth
    /// asking the model at the same place again.
    better: Option<((usize, usize), Arc<Head>)>,
}

impl Memory {
    pub fn insert(&mut self, head: Arc<Head>, cursor: &Cursor, Written { text, unsure, confidence }: Written) {
        let near = head.near(cursor);
        self.entries.truncate(MOST_ENTRIES - 1);
        self.entries.push_front(Entry { text: format!("{near}{text}"), cursor: near.len(), head, unsure, confidence });
    }

    pub fn note_better(&mut self, head: Arc<Head>, cursor: &Cursor) {
        self.better = Some((place(cursor), head));
    }

    /// What is left of a suggestion, if all that has changed is how much of it is typed.
    pub fn recall(&mut self, request: &Request, revision: u64) -> Option<Answer> {
        let Request { cursor, mode, trigger, .. } = request;
        self.better.take_if(|(asked, _)| *asked != place(cursor));
        let at = self.find(request, revision).filter(|_| *trigger != Trigger::Invoked)?;
        let (entry, typed) = (&self.entries[at], self.entries[at].head.near(cursor).len());
        if typed == entry.cursor && self.better.as_ref().is_some_and(|(_, head)| head.inputs != entry.head.inputs) {
            return None;
        }
        let suggestion = fit::merge(&entry.text[typed..], cursor).unwrap_or_default();
        // A menu wants the best guess at the whole line.
        if *trigger == Trigger::Menu && (entry.unsure || suggestion.text.is_empty()) {
            return None;
        }
        let (confidence, snippets) = (entry.confidence, entry.head.snippets.clone());
        let answer = Answer { suggestion, confidence, snippets, mode: *mode, remembered: true, ..Answer::default() };
        self.entries.make_contiguous()[..=at].rotate_right(1);
        Some(answer)
    }

    /// The likeliest place to be asked about next that has no answer yet: this one, the end of a suggestion that was
    /// cut short, or the next line if this one is done.
    pub fn unanswered(&self, request: &Request, revision: u64) -> Option<Request> {
        let cursor = &request.cursor;
        let Some(at) = self.find(request, revision) else { return Some(request.at(cursor.clone())) };
        let Entry { head, text, unsure, .. } = &self.entries[at];
        let next = match fit::merge(&text[head.near(cursor).len()..], cursor) {
            Some(suggestion) if *unsure => cursor.after_typing(&suggestion.text, suggestion.replaces),
            None if !unsure && cursor.rest().is_empty() && !cursor.typed().trim().is_empty() => {
                cursor.after_typing("\n", 0)
            }
            _ => return None,
        };
        Some(request.at(next)).filter(|next| self.find(next, revision).is_none())
    }

    fn find(&self, request: &Request, revision: u64) -> Option<usize> {
        let (cursor, mix) = (&request.cursor, request.mix());
        let mut last: Option<(&Arc<Head>, Option<&str>)> = None;
        self.entries.iter().position(|entry| {
            // Most entries share their head with the one before.
            last = last.filter(|(head, _)| Arc::ptr_eq(head, &entry.head));
            let fits = || entry.head.is_current(revision) && entry.head.fits(cursor, mix);
            let (_, near) = last.get_or_insert_with(|| (&entry.head, fits().then(|| entry.head.near(cursor))));
            near.is_some_and(|near| entry.covers(near))
        })
    }
}

impl Entry {
    fn covers(&self, near: &str) -> bool {
        // Once the sure part has been typed, the rest may have become likely.
        let is_spent = self.unsure && near.len() > self.cursor && near.len() == self.text.len();
        near.len() >= self.cursor && self.text.starts_with(near) && !is_spent
    }
}

fn place(cursor: &Cursor) -> (usize, usize) {
    (cursor.line, cursor.typed().len())
}

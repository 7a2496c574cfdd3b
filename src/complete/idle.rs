//! What the model does between keys: it reads one better head at most, writes a few suggestions ahead, and stops.

use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::completer::{Completer, PATIENCE};
use super::{Request, fit};
use crate::lock;
use crate::model::{Model, Urgency};

/// The place itself, if only a hint has told of it, and the place after it.
const MOST_AHEAD: usize = 2;

impl Completer {
    /// Gets ready for the keys that may follow at this request's place.
    pub fn prepare(&mut self, request: &Request, stop: &AtomicBool) -> Result<()> {
        let cursor = &request.cursor;
        if cursor.line_is_too_long {
            return Ok(());
        }
        if self.heads.is_brief(cursor, request.mix()) != Some(false) {
            self.workspace.settle(&cursor.path, PATIENCE, stop);
            if self.read_best_head(request, stop)? {
                self.write_ahead(request, stop)?;
            }
        } else if self.write_ahead(request, stop)? {
            self.read_best_head(request, stop)?;
        }
        Ok(())
    }

    /// It takes over from the head in use only once it is whole. Returns false if stopped.
    fn read_best_head(&mut self, request: &Request, stop: &AtomicBool) -> Result<bool> {
        let (cursor, mix) = (&request.cursor, request.mix());
        let head = self.heads.best(cursor, mix, &self.sources(&self.workspace.index(), request))?;
        let Model { tokenizer, generator, .. } = &mut self.model;
        if self.heads.is_brief(cursor, mix).is_none() {
            // A key that comes halfway can then use what has been read.
            self.heads.keep(head.clone(), cursor);
        }
        if generator.unread(&head.inputs) > 0 {
            let prompt = head.prompt(&head.near_tokens(cursor, tokenizer)?);
            if generator.read(&prompt, 0, Urgency::Idle, stop)?.is_none() {
                return Ok(false);
            }
            lock(&self.memory).note_better(head.clone(), cursor);
        }
        self.heads.keep(head, cursor);
        generator.retain(|prompt| self.heads.begins(prompt));
        Ok(true)
    }

    /// Returns false if stopped.
    fn write_ahead(&mut self, request: &Request, stop: &AtomicBool) -> Result<bool> {
        for _ in 0..MOST_AHEAD {
            let next = lock(&self.memory).unanswered(request, self.workspace.index().revision());
            let Some(next) = next.filter(|next| fit::obstacle(&next.cursor).is_none()) else { break };
            if self.run_model(&next, Urgency::Idle, stop)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

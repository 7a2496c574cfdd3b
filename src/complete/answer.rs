//! What a request asks, and what it is told.

use std::time::{Duration, Instant};

use serde::{Serialize, Serializer};

use super::{Reach, Suggestion};
use crate::context::{Cursor, Mix, Passage, Snippets};
use crate::copying::Lesson;
use crate::settings::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// The user asked: the context is made afresh, and the model gives its best guess.
    Invoked,
    /// A menu opens, be it by itself: the best guess, from the context that is cached.
    Menu,
    /// A key was typed: what is cached is used where it can be, and only what is likely is shown.
    Automatic,
}

pub struct Request {
    pub cursor: Cursor,
    pub mode: Mode,
    pub trigger: Trigger,
    pub reach: Reach,
    pub alternatives: bool,
    /// From then on, the first whole words will do.
    pub hurry: Option<Instant>,
    pub trial: Trial,
}

/// What only an evaluation sets.
#[derive(Default)]
pub struct Trial {
    /// In place of the mode's.
    pub mix: Option<Mix>,
    /// In place of what our own search finds.
    pub retrieved: Option<Vec<Passage>>,
    /// Score this text, token by token, and write nothing.
    pub truth: Option<String>,
    /// Start with empty caches.
    pub cold: bool,
}

impl Request {
    pub fn new(cursor: Cursor, mode: Mode, trigger: Trigger) -> Self {
        let reach = if trigger == Trigger::Invoked { Reach::Onward } else { Reach::Block };
        Self { cursor, mode, trigger, reach, alternatives: false, hurry: None, trial: Trial::default() }
    }

    /// The request that a key at `cursor` would make in the same editor.
    pub(super) fn at(&self, cursor: Cursor) -> Self {
        Self { reach: self.reach.min(Reach::Block), ..Self::new(cursor, self.mode, Trigger::Automatic) }
    }

    pub(super) fn mix(&self) -> Mix {
        self.trial.mix.unwrap_or(self.mode.into())
    }
}

/// A suggestion, and all that `--explain` and `repolc/explain` tell about it.
#[derive(Default, Serialize)]
pub struct Answer {
    /// Its text is empty where there is nothing to suggest.
    #[serde(flatten)]
    pub suggestion: Suggestion,
    /// The probability of what was written, from 0 to 1. A part of it is at least as likely.
    pub confidence: f32,
    /// Other first lines, likeliest first.
    pub alternatives: Vec<Suggestion>,
    /// Why the model was not asked.
    pub declined: Option<&'static str>,
    pub mode: Mode,
    /// Best first within each reason.
    pub snippets: Snippets,
    /// It was written earlier, and the model did not run.
    pub remembered: bool,
    pub positions: Positions,
    /// How many times the model ran. One step can write several tokens.
    pub steps: usize,
    #[serde(rename = "milliseconds")]
    pub times: Times,
    /// There is no suggestion because none was likely.
    #[serde(skip)]
    pub gave_up: bool,
    /// One for each token of a trial's truth, and one for its end.
    #[serde(skip)]
    pub lessons: Vec<Lesson>,
}

#[derive(Debug, Default, Serialize)]
pub struct Positions {
    /// Of the prompt, by the model for this request.
    pub read: usize,
    /// Of the prompt, from the KV cache.
    pub reused: usize,
    /// After the prompt, from the start of the word under the cursor.
    pub written: usize,
}

/// What the model has done since the start, idle work included.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Work {
    pub read: usize,
    pub written: usize,
    /// How many it had when it last worked.
    pub threads: usize,
    /// It has nothing left to do.
    pub resting: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Times {
    /// For the model to be free, and the index to be current.
    pub wait: Time,
    pub retrieve: Time,
    pub compress: Time,
    pub read: Time,
    /// Looking up the text in the repository, at each token.
    pub copy: Time,
    pub write: Time,
    pub total: Time,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Time(pub Duration);

impl Time {
    pub fn milliseconds(self) -> f64 {
        self.0.as_micros() as f64 / 1000.0
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.milliseconds())
    }
}

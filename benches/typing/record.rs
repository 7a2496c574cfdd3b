//! What happened to one contender.

use std::time::Duration;

use crate::measure::{cpu_seconds, peak_gigabytes};
use crate::typist::is_right;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unpredicted,
    Predicted,
    Backspace,
    Accept,
    NewLine,
    Jump,
    Switch,
    Return,
}

pub struct Event {
    pub kind: Kind,
    /// What the typist means to write next. It is empty after a typo.
    truth: String,
    at: Duration,
    /// Until the first answer that had seen this event, be it empty.
    pub wait: Option<Duration>,
}

#[derive(Default)]
pub struct Record {
    pub events: Vec<Event>,
    /// From the sending of each request that the server answered.
    pub requests: Vec<Duration>,
    pub saved: usize,
    pub typed: usize,
    /// New suggestions, in time or not, and those whose first line was right where it was asked for.
    pub suggestions: usize,
    pub right: usize,
    pub positions_read: u64,
    pub tokens_written: u64,
    pub cpu_seconds: f64,
    pub peak_gigabytes: f64,
}

impl Record {
    pub fn expect(&mut self, kind: Kind, truth: &str) {
        self.events.push(Event { kind, truth: truth.into(), at: Duration::ZERO, wait: None });
    }

    /// Stamps the expected event with the plugin's own clock, and returns its number.
    pub fn happen(&mut self, now: Duration) -> usize {
        self.events.last_mut().unwrap().at = now;
        self.events.len() - 1
    }

    pub fn answer(&mut self, event: usize, now: Duration) {
        for event in self.events[..=event].iter_mut().rev().take_while(|event| event.wait.is_none()) {
            event.wait = Some(now - event.at);
        }
    }

    pub fn is_answered(&self) -> bool {
        self.events.last().is_none_or(|event| event.wait.is_some())
    }

    pub fn grade(&mut self, event: usize, suggestion: &str) {
        let (line, Event { kind, truth, .. }) =
            (suggestion.split('\n').next().unwrap().trim_end(), &self.events[event]);
        if !line.is_empty() && !truth.is_empty() && ![Kind::Predicted, Kind::Backspace].contains(kind) {
            (self.suggestions, self.right) = (self.suggestions + 1, self.right + usize::from(is_right(line, truth)));
        }
    }

    /// Adds what a server has used since its start.
    pub fn charge(&mut self, process: u32) {
        self.cpu_seconds += cpu_seconds(process);
        self.peak_gigabytes = self.peak_gigabytes.max(peak_gigabytes(process));
    }
}

//! llama.vim with its default settings: one request at a time, a cache, a ring and a prefetch.
//!
//! Its requests are never cancelled, so time is simulated: each is run at once, and its answer is held back for as
//! long as it took. Only the server's time counts, and none of Vim's.

mod ring;
mod server;

use std::num::NonZero;
use std::time::Duration;

use lru::LruCache;

use self::ring::Ring;
pub use self::server::{Infill, LlamaServer, Server, Understudy};
use crate::record::Record;
use crate::typist::{Buffer, Plugin};

const LINES_ABOVE: usize = 256;
const LINES_BELOW: usize = 64;
const RING_SCOPE: usize = 1024;
const AROUND_CURSOR: usize = 32;
const CACHE_KEYS: NonZero<usize> = NonZero::new(250).unwrap();
const LOOK_BACK_BYTES: usize = 128;
const RETRY: Duration = Duration::from_millis(100);
const RING_UPDATE: Duration = Duration::from_secs(1);
const STILL_FOR_RING: Duration = Duration::from_secs(3);

/// A request on its way.
struct Flight {
    lands: Duration,
    infill: Infill,
    content: String,
    /// What it answers. A prefetch answers nothing yet.
    event: Option<usize>,
}

pub struct LlamaVim<'a, S> {
    server: &'a mut S,
    record: &'a mut Record,
    now: Duration,
    buffer: Buffer,
    event: usize,
    is_inserting: bool,
    last_move: Duration,
    shown: Option<String>,
    cache: LruCache<String, String>,
    flight: Option<Flight>,
    /// When to ask again, and the suggestion to take as accepted if it is a prefetch.
    retry: Option<(Duration, Option<String>)>,
    server_free: Duration,
    last_indent: usize,
    ring: Ring,
    next_turn: Duration,
    last_pick: Option<usize>,
}

impl<'a, S: Server> LlamaVim<'a, S> {
    pub fn new(server: &'a mut S, record: &'a mut Record) -> Self {
        Self {
            server,
            record,
            now: Duration::ZERO,
            buffer: Buffer { path: String::new(), before: String::new(), after: String::new() },
            event: 0,
            is_inserting: false,
            last_move: Duration::ZERO,
            shown: None,
            cache: LruCache::new(CACHE_KEYS),
            flight: None,
            retry: None,
            server_free: Duration::ZERO,
            last_indent: 0,
            ring: Ring::new(),
            next_turn: RING_UPDATE,
            last_pick: None,
        }
    }

    /// The request for the cursor, or for where it would be once `accepted`.
    fn infill(&self, accepted: Option<&str>) -> Infill {
        let before = format!("{}{}", self.buffer.before, accepted.unwrap_or_default());
        let mut above: Vec<&str> = before.split('\n').collect();
        let line = above.pop().unwrap();
        let prompt = if accepted.is_none() && line.trim().is_empty() { "" } else { line };
        let below: Vec<&str> = self.buffer.after.lines().skip(1).take(LINES_BELOW).collect();
        Infill {
            prefix: above[above.len().saturating_sub(LINES_ABOVE)..].join("\n") + "\n",
            prompt: prompt.into(),
            suffix: format!("\n{}\n", below.join("\n")),
            indent: if accepted.is_some() { self.last_indent } else { prompt.len() - prompt.trim_start().len() },
            is_prefetch: accepted.is_some(),
            buffer: Buffer { before, ..self.buffer.clone() },
        }
    }

    fn ask(&mut self, accepted: Option<String>) {
        if self.flight.is_some() {
            self.retry = Some((self.now + RETRY, accepted));
            return;
        }
        let infill = self.infill(accepted.as_deref());
        if keys(&infill).any(|key| self.cache.get(&key).is_some()) {
            return;
        }
        self.last_indent = infill.indent;
        let (text, line) = self.text_and_line();
        let lines: Vec<&str> = text.lines().collect();
        self.ring.evict_like(around(&lines, line));

        let (content, time) = self.server.infill(&infill, &self.ring.chunks);
        self.server_free = self.server_free.max(self.now) + time;
        let event = accepted.is_none().then_some(self.event);
        if let Some(event) = event {
            self.record.requests.push(time);
            self.record.grade(event, self.fit(&content));
        }
        self.flight = Some(Flight { lands: self.server_free, infill, content, event });

        if self.last_pick.is_none_or(|last| last.abs_diff(line) > AROUND_CURSOR) {
            let below = |count: usize| lines.len().min(line + count);
            let above = &lines[line.saturating_sub(RING_SCOPE)..line.saturating_sub(LINES_ABOVE)];
            self.ring.pick(&self.buffer.path, above, false);
            self.ring.pick(&self.buffer.path, &lines[below(LINES_BELOW)..below(2 * LINES_BELOW + 1)], false);
            self.last_pick = Some(line);
        }
    }

    /// Shows what the cache has for the cursor, or for a place just before it, and prefetches what would follow.
    fn show(&mut self) {
        let Infill { prefix, prompt, suffix, .. } = self.infill(None);
        let text = prefix + &prompt;
        let cuts = (text.len().saturating_sub(LOOK_BACK_BYTES)..=text.len()).filter(|&cut| text.is_char_boundary(cut));
        let rests = cuts.filter_map(|cut| {
            let rest = self.cache.get(&key(&text[..cut], &suffix))?.strip_prefix(&text[cut..])?;
            (cut == text.len() || !rest.is_empty()).then(|| (cut == text.len(), rest.len(), rest.to_owned()))
        });
        if let Some((.., content)) = rests.max().filter(|_| self.is_inserting) {
            self.shown = Some(self.fit(&content).into());
            self.record.answer(self.event, self.now);
            self.ask(self.shown.clone());
        }
    }

    /// Without the indentation that is there already. It is empty if it only repeats the next line.
    fn fit<'c>(&self, content: &'c str) -> &'c str {
        let line = self.buffer.before.rsplit('\n').next().unwrap();
        let content = content.strip_prefix(line).filter(|_| line.trim().is_empty()).unwrap_or(content).trim_end();
        let repeats = self.buffer.after.trim_start().starts_with(format!("{line}{content}\n").trim_start());
        if repeats { "" } else { content }
    }

    fn pick_at_cursor(&mut self) {
        let (text, line) = self.text_and_line();
        self.ring.pick(&self.buffer.path, around(&Vec::from_iter(text.lines()), line), true);
    }

    fn text_and_line(&self) -> (String, usize) {
        (format!("{}{}", self.buffer.before, self.buffer.after), self.buffer.before.matches('\n').count())
    }

    fn next_timer(&self) -> Duration {
        let (lands, retry) = (self.flight.as_ref().map(|flight| flight.lands), self.retry.as_ref().map(|(at, _)| *at));
        lands.into_iter().chain(retry).fold(self.next_turn, Duration::min)
    }

    fn run_next_timer(&mut self) {
        self.now = self.next_timer();
        if let Some(Flight { infill, content, event, .. }) = self.flight.as_ref().filter(|it| it.lands == self.now) {
            keys(infill).for_each(|key| drop(self.cache.put(key, content.clone())));
            event.iter().for_each(|&event| self.record.answer(event, self.now));
            if self.shown().is_empty() {
                self.show();
            }
            self.flight = None;
        } else if let Some((_, accepted)) = self.retry.take_if(|(at, _)| *at == self.now) {
            self.ask(accepted);
        } else {
            self.next_turn += RING_UPDATE;
            if (!self.is_inserting || self.now - self.last_move >= STILL_FOR_RING) && self.ring.turn() {
                self.server_free = self.server_free.max(self.now) + self.server.warm(&self.ring.chunks);
            }
        }
    }
}

impl<S: Server> Plugin for LlamaVim<'_, S> {
    fn leave(&mut self) {
        (self.is_inserting, self.shown, self.retry) = (false, None, None);
        self.pick_at_cursor();
    }

    fn arrive(&mut self, buffer: &Buffer) {
        self.server.arrive();
        if std::mem::replace(&mut self.buffer, buffer.clone()).path != buffer.path {
            self.pick_at_cursor();
        }
    }

    fn edit(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.buffer.before += text,
            None => drop(self.buffer.before.pop()),
        }
        (self.event, self.last_move) = (self.record.happen(self.now), self.now);
        (self.is_inserting, self.shown) = (true, None);
        self.show();
        self.ask(None);
    }

    fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while self.next_timer() <= end {
            self.run_next_timer();
        }
        self.now = end;
    }

    fn drain(&mut self) {
        while !self.record.is_answered() && (self.flight.is_some() || self.retry.is_some()) {
            self.run_next_timer();
        }
        self.record.answer(self.event, self.now);
    }

    fn shown(&self) -> &str {
        self.shown.as_deref().unwrap_or_default()
    }

    fn record(&mut self) -> &mut Record {
        self.record
    }
}

fn around<'a>(lines: &'a [&'a str], line: usize) -> &'a [&'a str] {
    &lines[line.saturating_sub(AROUND_CURSOR)..lines.len().min(line + AROUND_CURSOR + 1)]
}

fn key(before: &str, after: &str) -> String {
    format!("{before}\0{after}")
}

/// An answer is also kept without its first three lines, so that it is found after the window has moved down.
fn keys(Infill { prefix, prompt, suffix, .. }: &Infill) -> impl Iterator<Item = String> {
    let shorter = std::iter::successors(Some(&**prefix), |prefix| Some(prefix.split_once('\n')?.1));
    shorter.take(4).map(move |prefix| key(&format!("{prefix}{prompt}"), suffix))
}

//! A person who types a script at a human pace, makes typos, and accepts what is right and on show in time.

use std::time::Duration;

use fastrand::Rng;

use crate::record::{Kind, Record};
use crate::script::{File, Script, Visit};

/// Pauses are log-normal: the median in milliseconds, and the deviation of the logarithm.
type Pause = (f64, f64);
const IN_A_WORD: Pause = (160.0, 0.4);
const BETWEEN_WORDS: Pause = (280.0, 0.8);
const BEFORE_A_LINE: Pause = (1200.0, 0.7);
const BEFORE_BACKSPACE: Pause = (350.0, 0.4);
/// Once to find the next place, and once to read it.
const FINDING: Pause = (1500.0, 0.5);
/// The share of letters that are mistyped.
const TYPOS: f64 = 0.03;

/// The text in the editor. The cursor is always at the end of a line.
#[derive(Clone)]
pub struct Buffer {
    pub path: String,
    pub before: String,
    pub after: String,
}

/// An editor's plugin, with its server behind it.
pub trait Plugin {
    /// The user has saved, and is looking for the next place.
    fn leave(&mut self) {}
    fn arrive(&mut self, buffer: &Buffer);
    /// Types `text`, or with none, Backspace.
    fn edit(&mut self, text: Option<&str>);
    fn wait(&mut self, time: Duration);
    /// Waits until the last edit has been answered.
    fn drain(&mut self);
    /// The suggestion on show.
    fn shown(&self) -> &str;
    fn record(&mut self) -> &mut Record;
}

pub fn replay(script: &Script, plugin: &mut impl Plugin) {
    let mut files = script.files.clone();
    for visit in &script.visits {
        let mut random = Rng::with_seed(visit.seed);
        plugin.arrive(&buffer(&files[visit.file], visit.first_line));
        plugin.wait(draw(FINDING, &mut random));
        retype(visit, plugin);
        plugin.drain();
        plugin.leave();
        plugin.wait(draw(FINDING, &mut random));
        for (place, line) in files[visit.file].lines[visit.first_line..].iter_mut().zip(visit.passage[1..].split('\n'))
        {
            *place = Some(line.into());
        }
    }
}

/// With the cursor at the end of the line above `line`.
fn buffer(file: &File, line: usize) -> Buffer {
    let join = |lines: &[Option<String>]| lines.iter().flatten().map(|line| format!("\n{line}")).collect::<String>();
    let (above, below) = file.lines.split_at(line);
    Buffer { path: file.path.clone(), before: join(above)[1..].into(), after: join(below) + "\n" }
}

fn retype(visit: &Visit, plugin: &mut impl Plugin) {
    let passage = &*visit.passage;
    let mut at = key_length(passage);
    edit(plugin, visit.kind, Some(&passage[..at]), &passage[at..]);
    while at < passage.len() {
        // Seeded by the place, so that a key comes as late whatever was accepted before it.
        let mut random = Rng::with_seed(visit.seed ^ at as u64);
        let (done, rest) = passage.split_at(at);
        let pause = if done.rsplit('\n').next().unwrap().trim().is_empty() && !rest.starts_with('\n') {
            BEFORE_A_LINE
        } else if done.ends_with(is_word) && rest.starts_with(is_word) {
            IN_A_WORD
        } else {
            BETWEEN_WORDS
        };
        plugin.wait(draw(pause, &mut random));

        let mut accepted = acceptable(plugin.shown(), rest);
        if accepted.is_none() && rest.starts_with(char::is_alphabetic) && random.f64() < TYPOS {
            mistype(plugin, rest, &mut random);
            accepted = acceptable(plugin.shown(), rest);
        }
        let (text, after) = rest.split_at(accepted.unwrap_or_else(|| key_length(rest)));
        let kind = match accepted {
            Some(_) => Kind::Accept,
            None if text.starts_with('\n') => Kind::NewLine,
            None => kind_of_key(text, plugin),
        };
        // Line breaks and indentation count as neither saved nor typed.
        let lines = (0..).zip(text.split('\n')).map(|(number, line)| if number > 0 { line.trim_start() } else { line });
        let record = plugin.record();
        *(if accepted.is_some() { &mut record.saved } else { &mut record.typed }) += lines.flat_map(str::chars).count();
        edit(plugin, kind, Some(text), after);
        at += text.len();
    }
}

/// One or two wrong letters, and as many backspaces.
fn mistype(plugin: &mut impl Plugin, rest: &str, random: &mut Rng) {
    let count = random.usize(1..=2);
    for _ in 0..count {
        let letter = std::iter::repeat_with(|| random.lowercase()).find(|&letter| !rest.starts_with(letter));
        let letter = letter.unwrap().to_string();
        edit(plugin, kind_of_key(&letter, plugin), Some(&letter), "");
        plugin.wait(draw(IN_A_WORD, random));
    }
    for left in (0..count).rev() {
        edit(plugin, Kind::Backspace, None, if left == 0 { rest } else { "" });
        plugin.wait(draw(BEFORE_BACKSPACE, random));
    }
}

fn edit(plugin: &mut impl Plugin, kind: Kind, text: Option<&str>, truth: &str) {
    plugin.record().expect(kind, truth);
    plugin.edit(text);
}

fn kind_of_key(key: &str, plugin: &impl Plugin) -> Kind {
    if plugin.shown().starts_with(key) { Kind::Predicted } else { Kind::Unpredicted }
}

/// Enter is one key, since editors indent by themselves.
fn key_length(text: &str) -> usize {
    match text.strip_prefix('\n') {
        Some(line) => text.len() - line.trim_start_matches([' ', '\t']).len(),
        None => text.ceil_char_boundary(1),
    }
}

/// How much one key would rightly accept: the whole suggestion, its first line, or its first word.
fn acceptable(suggestion: &str, truth: &str) -> Option<usize> {
    let line = suggestion.split('\n').next().unwrap();
    let word = line.split_whitespace().next().map_or("", |word| &line[..line.find(word).unwrap() + word.len()]);
    [suggestion, line, word].into_iter().find(|part| part.trim().len() > 1 && is_right(part, truth)).map(str::len)
}

pub fn is_right(text: &str, truth: &str) -> bool {
    truth.strip_prefix(text).is_some_and(|after| !(text.ends_with(is_word) && after.starts_with(is_word)))
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn draw((median, deviation): Pause, random: &mut Rng) -> Duration {
    let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
    Duration::from_secs_f64(median * (deviation * normal).exp() / 1000.0)
}

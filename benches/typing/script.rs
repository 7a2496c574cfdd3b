//! What is typed where. It is seeded, so every contender meets the same passages.

use std::path::Path;

use fastrand::Rng;

use crate::record::Kind;
use crate::sources::sources;

/// A jump within a file goes this far at most, half of the time.
const NEARBY_LINES: usize = 30;

#[derive(Clone)]
pub struct File {
    /// From the repository's root.
    pub path: String,
    /// A line that is still to be typed is `None`.
    pub lines: Vec<Option<String>>,
}

pub struct Visit {
    pub kind: Kind,
    pub file: usize,
    pub first_line: usize,
    /// Each line has its newline before it.
    pub passage: String,
    pub seed: u64,
}

pub struct Script {
    pub files: Vec<File>,
    pub visits: Vec<Visit>,
}

impl Script {
    /// Opens a file, jumps within it, switches to another, and comes back to go on.
    pub fn new(root: &Path, length: usize, random: &mut Rng) -> Self {
        let file = |(path, text): (String, String)| File {
            path,
            lines: text.lines().map(|line| Some(line.trim_end().into())).collect(),
        };
        let mut files: Vec<File> = sources(root).into_iter().map(file).collect();
        files.retain(|file| starts(file, 2 * length).len() > 8 * length);
        assert!(files.len() >= 2, "{} has fewer than two source files that are long enough", root.display());
        random.shuffle(&mut files);
        files.truncate(2);

        let mut script = Self { files, visits: Vec::new() };
        let first = random.choice(starts(&script.files[0], length)).unwrap();
        script.cut(Kind::Switch, 0, first, length, random);
        let mut others = starts(&script.files[0], 2 * length);
        if random.bool() && others.iter().any(|line| line.abs_diff(first) <= NEARBY_LINES) {
            others.retain(|line| line.abs_diff(first) <= NEARBY_LINES);
        }
        let second = random.choice(others).unwrap();
        script.cut(Kind::Jump, 0, second, length, random);
        script.cut(Kind::Switch, 1, random.choice(starts(&script.files[1], length)).unwrap(), length, random);
        script.cut(Kind::Return, 0, second + length, length, random);
        script
    }

    fn cut(&mut self, kind: Kind, file: usize, first_line: usize, length: usize, random: &mut Rng) {
        let lines = self.files[file].lines[first_line..][..length].iter_mut().filter_map(Option::take);
        let passage = lines.map(|line| format!("\n{line}")).collect();
        self.visits.push(Visit { kind, file, first_line, passage, seed: random.u64(..) });
    }
}

/// Where `length` lines begin that a person could have typed: a long line is data.
fn starts(file: &File, length: usize) -> Vec<usize> {
    let is_typed = |line: &Option<String>| line.as_ref().is_some_and(|line| line.len() <= 120);
    let fits = |lines: &[Option<String>]| lines.iter().all(is_typed) && lines[0].as_deref() != Some("");
    (1..file.lines.len().saturating_sub(length)).filter(|&line| fits(&file.lines[line..][..length])).collect()
}

//! Scores a prediction as the benchmarks define it. Each score runs from 0 to 1.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::index::is_word;
use crate::syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Scoring {
    /// RepoEval's: as many lines as the truth has, by Levenshtein distance
    Repoeval,
    /// CrossCodeEval's for Python: one statement, without comments, by matching characters
    Cceval,
    /// One pass over the truth, with nothing written: exact if each token is the first choice, and the loss
    Forced,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub exact: f64,
    pub similarity: f64,
    pub identifiers: f64,
}

/// Python's, less `True` and `False`.
const KEYWORDS: &str = "None and as assert async await break class continue def del elif else except finally for from \
                        global if import in is lambda nonlocal not or pass raise return try while with yield";

impl Scoring {
    pub fn score(self, task: &Task, prediction: &str) -> Scores {
        let truth = task.truth();
        let (truth, prediction, similarity) = match self {
            Self::Repoeval | Self::Forced => {
                let truth = lines(&truth);
                let prediction: Vec<_> = lines(prediction).into_iter().take(truth.len()).collect();
                let (truth, prediction) = (truth.join("\n"), prediction.join("\n"));
                let similarity = strsim::normalized_levenshtein(&truth, &prediction);
                (truth, prediction, similarity)
            }
            Self::Cceval => {
                let (truth, prediction) =
                    (without_comments(&truth), without_comments(first_statement(task, prediction)));
                let similarity = matching_share(prediction.trim(), truth.trim());
                (truth, prediction, similarity)
            }
        };
        let exact = f64::from(lines(&truth) == lines(&prediction));
        Scores { exact, similarity, identifiers: f64::from(identifiers(&truth) == identifiers(&prediction)) }
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// The fewest whole lines that leave the file without a syntax error, or else all.
fn first_statement<'a>(task: &Task, prediction: &'a str) -> &'a str {
    let before = task.before();
    let mut starts =
        prediction.match_indices('\n').map(|(end, _)| &prediction[..end]).filter(|start| !start.is_empty());
    starts.find(|start| syntax::parses(Path::new(&task.path), &format!("{before}{start}"))).unwrap_or(prediction)
}

/// By the text alone, as the benchmark does it: a `#` in a string counts too.
fn without_comments(text: &str) -> String {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new("(#|//).*").expect("a valid pattern"));
    COMMENT.replace_all(text, "").into()
}

fn identifiers(text: &str) -> Vec<String> {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""([^"\\]|\\.)*"|'([^'\\]|\\.)*'"#).expect("a valid pattern"));
    let is_identifier = |word: &&str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && !KEYWORDS.split(' ').any(|keyword| keyword == *word)
    };
    STRING
        .replace_all(text, "")
        .split(|character| !is_word(character))
        .filter(is_identifier)
        .map(String::from)
        .collect()
}

/// Python's `difflib` ratio, to a whole percent. Its shortcut for texts of 200 characters or more is left out.
fn matching_share(a: &str, b: &str) -> f64 {
    let (a, b): (Vec<char>, Vec<char>) = (a.chars().collect(), b.chars().collect());
    let (mut matched, mut pending) = (0, vec![(&a[..], &b[..])]);
    while let Some((a, b)) = pending.pop() {
        // The longest common run, and of those the first in `a` and then in `b`.
        let starts = (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j)));
        let runs = starts.map(|(i, j)| (a[i..].iter().zip(&b[j..]).take_while(|(a, b)| a == b).count(), i, j));
        if let Some((length @ 1.., i, j)) = runs.min_by_key(|&(length, ..)| std::cmp::Reverse(length)) {
            matched += length;
            pending.extend([(&a[..i], &b[..j]), (&a[i + length..], &b[j + length..])]);
        }
    }
    if a == b { 1.0 } else { (200.0 * matched as f64 / (a.len() + b.len()) as f64).round_ties_even() / 100.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(scoring: Scoring, truth: &str, prediction: &str, [exact, similarity, identifiers]: [f64; 3]) {
        let task = Task {
            path: "a.py".into(),
            text: format!("x = kiln.{truth}").into(),
            hole: 9..9 + truth.len(),
            edits: Vec::new(),
        };
        assert_eq!(scoring.score(&task, prediction), Scores { exact, similarity, identifiers });
    }

    #[test]
    fn repoeval_compares_as_many_trimmed_lines_as_the_truth_has() {
        check(Scoring::Repoeval, "heat(\n  a)", "\nheat( \n\n      a)\nmore()", [1.0, 1.0, 1.0]);
        check(Scoring::Repoeval, "heat(12)", "heat(34)", [0.0, 0.75, 1.0]);
        check(Scoring::Repoeval, "heat", "heat # a", [0.0, 0.5, 0.0]);
        check(Scoring::Repoeval, "heat", "", [0.0, 0.0, 0.0]);
    }

    #[test]
    fn cceval_compares_one_statement_without_comments() {
        check(Scoring::Cceval, "heat(a)  # why", "heat(a) # how\nmore()\n", [1.0, 1.0, 1.0]);
        check(Scoring::Cceval, "heat(a, 'x y')", "heat(a,\n'z', None)\nmore()", [0.0, 0.62, 1.0]);
    }

    #[test]
    fn the_matching_share_is_difflibs() {
        for (a, b, share) in [("tide", "diet", 0.25), ("diet", "tide", 0.5), ("abcd", "bcde", 0.75), ("", "a", 0.0)] {
            assert_eq!(matching_share(a, b), share, "{a} {b}");
        }
    }
}

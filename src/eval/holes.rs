//! Cuts tasks out of any repository: the rest of a line of code, from its start or from a point in its first half.

use fastrand::Rng;
use ropey::Rope;
use rustc_hash::FxHashSet;

use super::Task;
use crate::index::{Index, is_word, words};
use crate::syntax;

/// More spaces than this mean prose or a table.
const MOST_SPACES: usize = 9;

/// Each draws its own holes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Scoring,
    Fitting,
    /// Each begins at a member that another file defines, and that its own file has not named before.
    NewMembers,
    Training,
}

/// The same repository gives the same holes, and a larger `count` only adds to them.
pub fn holes(index: &Index, count: usize, purpose: Purpose) -> Vec<Task> {
    let mut lines = Vec::new();
    for source in index.sources().into_iter().filter(|source| syntax::is_known(&source.path)) {
        let (mut at, mut named) = (0, FxHashSet::default());
        for line in source.text.split_inclusive('\n') {
            let (end, code) = (at + line.trim_end().len(), line.trim());
            if purpose == Purpose::NewMembers {
                let is_new = |rest: &&str| {
                    let name = rest.split(|character| !is_word(character)).next().unwrap_or_default();
                    let definitions = if named.contains(name) { Vec::new() } else { index.definitions_of(name) };
                    !definitions.is_empty() && definitions.iter().all(|defined| defined.source.label != source.label)
                };
                let member = code.match_indices('.').map(|(dot, _)| &code[dot + 1..]).find(is_new);
                lines.extend(
                    member.filter(|_| is_code(code) && !code.contains("import ")).map(|rest| (source, end, rest)),
                );
                named.extend(words(code));
            } else if is_code(code) {
                lines.push((source, end, code));
            }
            at += line.len();
        }
    }

    let mut random = Rng::with_seed(purpose as u64);
    let mut cut_one = || {
        let (source, end, line) = (!lines.is_empty()).then(|| lines.swap_remove(random.usize(..lines.len())))?;
        let first_half = &line[..line.floor_char_boundary(line.len() / 2)];
        let later_starts: Vec<usize> = first_half.match_indices(['.', '(', ' ']).map(|(at, _)| at + 1).collect();
        let typed =
            if random.bool() || purpose == Purpose::NewMembers { 0 } else { random.choice(later_starts).unwrap_or(0) };
        let text = Rope::from(&*source.text);
        let hole = text.byte_to_char(end - line.len() + typed)..text.byte_to_char(end);
        Some(Task { path: source.label.clone(), text, hole, edits: Vec::new() })
    };
    std::iter::from_fn(&mut cut_one).take(count).collect()
}

fn is_code(line: &str) -> bool {
    let names = line.split(|character| !is_word(character)).filter(|word| word.len() > 1);
    !line.starts_with(['#', '/', '*', '"', '\'']) && names.count() >= 2 && line.matches(' ').count() <= MOST_SPACES
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::tests::index_of;

    #[test]
    fn a_new_member_is_defined_elsewhere_and_named_for_the_first_time() {
        let uses = "text.strip(a)\nkiln.heat(probe)\nkiln.heat(again)\nself.mine(probe)\ndef mine(): pass\n";
        let index = index_of(&[("a.py", uses), ("b.py", "def heat(): pass\ndef mine(): pass\n")]);
        assert_eq!(holes(&index, 9, Purpose::NewMembers).iter().map(Task::truth).collect::<Vec<_>>(), ["heat(probe)"]);
    }

    #[test]
    fn holes_are_distinct_ends_of_lines_of_code() {
        let code: String =
            (0..40).map(|n| format!("    # note {n} here\n    größe_{n} = kiln.heat(probe)  \n\n")).collect();
        let index = index_of(&[("a.py", &code), ("notes.md", "kiln.heat(probe)\n")]);
        let (few, all) = (holes(&index, 5, Purpose::Scoring), holes(&index, 99, Purpose::Scoring));
        assert!(few.iter().zip(&all).all(|(a, b)| a.hole == b.hole));
        assert_eq!(all.iter().map(|task| task.hole.end).collect::<std::collections::HashSet<_>>().len(), 40);
        assert!(all.iter().all(|task| task.path == "a.py" && task.truth().ends_with("kiln.heat(probe)")));
        assert!(
            all.iter().any(|task| task.truth().starts_with("größe"))
                && all.iter().any(|task| task.truth().starts_with('='))
        );
    }
}

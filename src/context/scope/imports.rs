//! From the words of a file's imports to the files and names that they bring in.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{closeness, mentions};
use crate::index::{Index, Source, module_name, words};

/// Later imports are left unresolved.
const MOST_WORDS: usize = 512;

pub struct ImportedName {
    pub name: String,
    /// Where it last stands before the cursor, or 0 if it stands only after it. `None` if only its import has it.
    pub last_use: Option<usize>,
}

struct Word<'a> {
    word: &'a str,
    statement: &'a str,
    last_use: Option<usize>,
}

/// The files, those that were used last first, and the names. `top` is what `above` leaves out of the file's start.
pub fn resolve(top: &str, above: &Source, below: &Source, index: &Index) -> (Vec<Arc<Source>>, Vec<ImportedName>) {
    let (mut files, mut names) = (Vec::new(), Vec::new());
    for Word { word, statement, last_use } in imported_words(top, &above.text, &below.text) {
        let defining = index.definitions_of(word).into_iter().filter(|defined| defined.owner().is_empty());
        let candidates = defining.map(|defined| defined.source).chain(index.modules(word));
        let best = candidates.filter(|source| source.path != above.path).min_by_key(|source| {
            let named = words(&source.label).filter(|part| words(statement).any(|word| word == *part)).count();
            Reverse((named, closeness(source, above)))
        });
        // A Go package is a folder of files.
        let package = |best: &Arc<Source>| {
            let namesakes = index.modules(module_name(&best.path)).into_iter();
            namesakes.filter(|other| other.path.parent() == best.path.parent()).collect::<Vec<_>>()
        };
        files.extend(best.into_iter().chain(best.into_iter().flat_map(package)).map(|source| (last_use, source)));

        // A name from outside the repository ends its statement, or an item of its list.
        let is_last = statement.trim_end_matches(|last| !char::is_alphanumeric(last)).ends_with(word);
        if best.is_some() || is_last || statement.contains(&format!("{word},")) {
            names.push(ImportedName { name: word.into(), last_use });
        }
    }

    files.sort_by_key(|(last_use, _)| Reverse(last_use.unwrap_or(0)));
    let mut imported: Vec<Arc<Source>> = Vec::new();
    for (_, source) in files {
        if source.path != above.path && !imported.iter().any(|known| Arc::ptr_eq(known, source)) {
            imported.push(source.clone());
        }
    }
    (imported, names)
}

/// Each once.
fn imported_words<'a>(top: &'a str, above: &'a str, below: &'a str) -> Vec<Word<'a>> {
    let mut found = Vec::new();
    // How often each stands outside an import, and where last.
    let mut uses: FxHashMap<&str, (isize, usize)> = FxHashMap::default();
    for (text, is_counted) in [(top, false), (above, true)] {
        for (word, statement) in mentions::imports(text).flat_map(|all| words(all).map(move |word| (word, all))) {
            if !uses.contains_key(word) && found.len() < MOST_WORDS {
                found.push((word, statement));
            }
            uses.entry(word).or_default().0 -= isize::from(is_counted);
        }
    }
    for (place, word) in words(below).map(|word| (0, word)).chain((1..).zip(words(above))) {
        if let Some((count, last)) = uses.get_mut(word) {
            (*count, *last) = (*count + 1, place);
        }
    }
    let with_use = |(word, statement)| Word { word, statement, last_use: (uses[word].0 > 0).then_some(uses[word].1) };
    found.into_iter().map(with_use).collect()
}

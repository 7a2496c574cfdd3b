//! The names that are in scope vote too, since one that has never been used follows no phrase.

use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{Evidence, FirstTokens};
use crate::context::{Outline, Scope, mentions};
use crate::index::{Index, is_word, trailing_word, words};
use crate::syntax::Kind;

const MOST_NAMES: usize = 1024;
/// Names from anywhere vote once the word has narrowed them to so few.
const MOST_FROM_ANYWHERE: usize = 32;

/// The receiver's members, the callee's parameters, imports that are unused and used, the words of the last lines
/// that stand there once and more often, what the imported files define, and what any file does.
pub const NAME_KINDS: usize = 8;
const PARAMETERS: usize = 1;
/// These kinds may also begin a new word.
const AFTER_A_SPACE: Range<usize> = 1..6;
const LAST_LINES_BYTES: usize = 1500;

pub struct Names {
    /// A function's name has its bracket after it, and the last parameter the closing one.
    lists: [Vec<String>; NAME_KINDS],
    /// What the first two lists are for.
    receiver: Option<String>,
    call: Option<String>,
}

impl Names {
    pub fn new(scope: &Scope, index: &Index) -> Self {
        let imported = |used| {
            scope.names.iter().filter(|name| name.last_use.is_some() == used).map(|name| name.name.clone()).collect()
        };
        let defined = scope.imported.iter().flat_map(|source| index.definitions_in(&source.path));
        let defined = defined
            .map(|defined| as_used(defined.name(), defined.signature(), defined.definition.kind))
            .take(MOST_NAMES)
            .collect();
        let (once, often) = last_words(scope);
        Self {
            lists: [vec![], vec![], imported(false), imported(true), once, often, defined, vec![]],
            receiver: None,
            call: None,
        }
    }

    pub fn vote(
        &mut self,
        scope: &Scope,
        index: &Index,
        first: &mut FirstTokens,
        (text, owed): (&str, &[u8]),
        evidence: &mut Evidence,
    ) -> Result<()> {
        let [members, parameters, .., anywhere] = &mut self.lists;
        let (word, receiver, call) = (trailing_word(text), mentions::receiver(text), mentions::call(text));
        if self.receiver.as_deref() != receiver {
            let outlines = receiver.into_iter().flat_map(|receiver| scope.members(index, receiver));
            let all = outlines.flat_map(|outline| outline.members).take(MOST_NAMES);
            (*members, self.receiver) = (
                all.map(|member| as_used(&member.name, &member.signature, member.kind)).collect(),
                receiver.map(Into::into),
            );
        }
        if self.call.as_deref() != call {
            let callee = call.and_then(|call| scope.callee(index, call));
            (*parameters, self.call) = (callee.as_ref().map(parameters_of).unwrap_or_default(), call.map(Into::into));
        }
        let beginning = if word.is_empty() { Vec::new() } else { index.names_beginning_with(word, MOST_FROM_ANYWHERE) };
        *anywhere = beginning.into_iter().map(Into::into).collect();

        for (kind, names) in self.lists.iter().enumerate() {
            // Of a call's parameters, the first that has not been named yet is the likeliest.
            let given =
                call.filter(|_| kind == PARAMETERS).map_or("", |call| &text[call.len()..text.len() - word.len()]);
            let open: Vec<&str> =
                names.iter().map(|name| &**name).filter(|name| words(given).all(|word| word != *name)).collect();
            let weight = |place: usize| if kind == PARAMETERS { 0.5_f32.powi(place as i32) } else { 1.0 };
            for (place, name) in open.iter().enumerate() {
                match name.strip_prefix(word) {
                    Some("") => evidence.whole_name[kind] = true,
                    Some(rest) => evidence.name(first.of(owed, rest.as_bytes())?, kind, weight(place), false),
                    None => {}
                }
                if owed.is_empty() && AFTER_A_SPACE.contains(&kind) {
                    evidence.name(first.of(b" ", name.as_bytes())?, kind, weight(place), true);
                }
            }
        }
        Ok(())
    }
}

/// A word that stands only once in the last lines is often a variable that is about to be used.
fn last_words(scope: &Scope) -> (Vec<String>, Vec<String>) {
    let above = scope.above.text.trim_end_matches(is_word);
    let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
    words(&above[above.floor_char_boundary(above.len().saturating_sub(LAST_LINES_BYTES))..])
        .for_each(|word| *counts.entry(word).or_default() += 1);
    let with =
        |once| counts.iter().filter(|(_, count)| (**count == 1) == once).map(|(word, _)| word.to_string()).collect();
    (with(true), with(false))
}

fn as_used(name: &str, signature: &str, kind: Kind) -> String {
    let list = signature.split_once(name).and_then(|(_, rest)| rest.split_once('(')?.1.split_once(')'));
    let takes_nothing = list
        .is_some_and(|(list, _)| list.split([' ', '&']).all(|word| ["", "self", "cls", "mut", "void"].contains(&word)));
    match kind {
        Kind::Function if takes_nothing => format!("{name}()"),
        Kind::Function => format!("{name}("),
        _ => name.into(),
    }
}

/// In order. A type without a constructor is built from its fields.
fn parameters_of(callee: &Outline) -> Vec<String> {
    let signatures = callee.members.iter().map(|member| (&member.signature, member.kind));
    let own = callee.members.is_empty().then_some((&callee.signature, Kind::Function));
    let mut names = Vec::new();
    for (signature, kind) in signatures.chain(own) {
        let list = if kind == Kind::Function { signature.split_once('(').unwrap_or_default().1 } else { signature };
        // The name stands before a type's colon or a default, or else last, as in `int count`.
        let named = list.split(',').filter_map(|parameter| words(parameter.split([':', '=', ')']).next()?).next_back());
        names.extend(named.filter(|name| !["self", "cls"].contains(name)).map(String::from));
    }
    names.push(")".into());
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_takes_nothing_is_closed_at_once() {
        let used = |signature| as_used("fire", signature, Kind::Function);
        assert_eq!(["def fire(self):", "fn fire(&mut self) -> u8", "func (k *Kiln) fire()"].map(used), ["fire()"; 3]);
        assert_eq!(["def fire(self, x):", "void fire(int a)"].map(used), ["fire("; 2]);
    }
}

//! From a name to its definition, and from a value to its type's members. It is a guess, and a wrong one only costs a
//! snippet.

use std::cmp::Reverse;

use super::outline::{MOST_MEMBERS, Member, Outline};
use super::{Scope, closeness, mentions};
use crate::index::{Defined, Index, module_name, trailing_word, words};
use crate::syntax::Kind;

/// A type and its ancestors.
const MOST_TYPES: usize = 4;
const MOST_BINDINGS: usize = 4;
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

impl Scope {
    /// The members of the receiver that `text` ends in, and the function that it is calling.
    pub fn referred(&self, index: &Index, text: &str) -> Vec<Outline> {
        let members = mentions::receiver(text).into_iter().flat_map(|receiver| self.members(index, receiver));
        members.chain(mentions::call(text).and_then(|call| self.callee(index, call))).collect()
    }

    /// The outlines of the receiver's module, or of its type and that type's ancestors.
    pub fn members(&self, index: &Index, receiver: &str) -> Vec<Outline> {
        if ["self", "Self", "this", "cls", "super", "base"].contains(&receiver) {
            let types = mentions::enclosing_types(&self.above.text).filter_map(|word| self.type_named(index, word));
            return self.lineage(index, types.collect());
        }
        let bound_in = |text| {
            let mut words = mentions::bindings(text, receiver).take(MOST_BINDINGS).flatten();
            words.find_map(|word| self.meaning(index, word).filter(|_| word != receiver))
        };
        (bound_in(&self.above.text))
            .or_else(|| self.meaning(index, receiver))
            .or_else(|| self.imported.iter().filter(|_| receiver.len() > 2).find_map(|source| bound_in(&source.text)))
            .or_else(|| Some(self.lineage(index, vec![self.namesake(index, receiver)?])))
            .unwrap_or_default()
    }

    /// `call` ends in the function's name. A type's outline has only what builds it.
    pub fn callee(&self, index: &Index, call: &str) -> Option<Outline> {
        let name = trailing_word(call);
        if let Some(receiver) = mentions::receiver(call) {
            for mut outline in self.members(index, receiver) {
                outline.members.retain(|member| member.name == name && member.kind == Kind::Function);
                if !outline.members.is_empty() {
                    return Some(outline);
                }
            }
        }
        let defined = self.definition(index, name).filter(|defined| !defined.is(Kind::Value))?;
        let mut outline = self.outline(index, defined);
        let builds = |member: &Member| member.name == name || CONSTRUCTORS.contains(&&*member.name);
        let has_constructor = outline.members.iter().any(builds);
        outline.members.retain(|member| if has_constructor { builds(member) } else { member.kind == Kind::Value });
        Some(outline)
    }

    /// Names that the file has not used yet come first, and then those that it used last.
    pub fn imported_outlines<'a>(&'a self, index: &'a Index) -> impl Iterator<Item = Outline> {
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort_by_key(|name| Reverse(name.last_use.unwrap_or(usize::MAX)));
        names.into_iter().filter_map(|name| Some(self.outline(index, self.definition(index, &name.name)?)))
    }

    /// The members of what `word` is, returns or holds.
    fn meaning(&self, index: &Index, word: &str) -> Option<Vec<Outline>> {
        let modules = self.imported.iter().filter(|source| module_name(&source.path) == word).map(|source| {
            let top = index.definitions_in(&source.path).filter(|defined| defined.owner().is_empty());
            Outline::of_module(source, top.take(MOST_MEMBERS).map(Member::from).collect())
        });
        let typed = self.definition(index, word).and_then(|defined| self.type_of(index, defined));
        let outlines = match typed {
            Some(typed) if word.starts_with(char::is_uppercase) => self.lineage(index, vec![typed]),
            _ => modules.chain(self.lineage(index, Vec::from_iter(typed))).take(MOST_TYPES).collect(),
        };
        (!outlines.is_empty()).then_some(outlines)
    }

    fn type_of<'a>(&self, index: &'a Index, defined: Defined<'a>) -> Option<Defined<'a>> {
        let signature = defined.signature();
        let hints = match defined.definition.kind {
            Kind::Type => return Some(defined),
            Kind::Value => vec![signature],
            Kind::Function => {
                let returns =
                    defined.body().lines().filter_map(|line| line.trim().strip_prefix("return ")?.split('(').next());
                signature.rsplit(')').next().into_iter().chain(signature.split('(').next()).chain(returns).collect()
            }
        };
        let named = |word| self.type_named(index, if ["Self", "cls"].contains(&word) { defined.owner() } else { word });
        hints.into_iter().flat_map(words).find_map(named)
    }

    /// With nothing else to go by, `top_kiln` is a `TopKiln`, or else an imported `GasTopKiln`.
    fn namesake<'a>(&self, index: &'a Index, receiver: &str) -> Option<Defined<'a>> {
        let capitalized = |part: &str| {
            part.chars().take(1).flat_map(char::to_uppercase).chain(part.chars().skip(1)).collect::<String>()
        };
        let name: String = receiver.split('_').map(capitalized).collect();
        let mut imported = self.imported.iter().flat_map(|source| index.definitions_in(&source.path));
        self.type_named(index, &name).or_else(|| {
            imported.find(|defined| name.len() > 2 && defined.is(Kind::Type) && defined.name().ends_with(&name))
        })
    }

    fn lineage<'a>(&self, index: &'a Index, mut types: Vec<Defined<'a>>) -> Vec<Outline> {
        let mut outlines = Vec::new();
        while let Some(&defined) = types.get(outlines.len()).filter(|_| outlines.len() < MOST_TYPES) {
            outlines.push(self.outline(index, defined));
            for word in words(defined.signature()) {
                if types.iter().all(|known| known.name() != word) {
                    types.extend(self.type_named(index, word));
                }
            }
        }
        outlines
    }

    fn outline(&self, index: &Index, defined: Defined) -> Outline {
        let (name, home) = (defined.name(), &defined.source.path);
        // Another file's type of the same name is the same type, unless that file defines it too.
        let extends = |path| index.definitions_in(path).all(|other| !(other.is(Kind::Type) && other.name() == name));
        let others =
            index.extending(name).into_iter().map(|source| &source.path).filter(|path| *path != home && extends(path));
        let members = [home].into_iter().chain(others).flat_map(|path| index.definitions_in(path));
        let members = members.filter(|member| defined.is(Kind::Type) && member.owner() == name).take(MOST_MEMBERS);
        let mut outline =
            Outline::of(defined, members.filter(|&member| self.is_current(member)).map(Member::from).collect());
        outline.members.retain(|member| *home != self.above.path || self.holds(&member.name));
        outline
    }

    fn type_named<'a>(&self, index: &'a Index, word: &str) -> Option<Defined<'a>> {
        self.definition(index, word).filter(|defined| defined.is(Kind::Type))
    }

    /// The open file's, or else an imported file's, or else the nearest.
    fn definition<'a>(&self, index: &'a Index, name: &str) -> Option<Defined<'a>> {
        let rank = |defined: &Defined| {
            let is_imported = self.imported.iter().any(|source| source.path == defined.source.path);
            let (is_own, nearness) = (defined.source.path == self.above.path, closeness(defined.source, &self.above));
            Reverse((defined.owner().is_empty(), is_own, is_imported, defined.is(Kind::Type), nearness))
        };
        // Far from its file, a lower-case value's name is more likely someone's local variable.
        let is_in_reach = |defined: &Defined| {
            !defined.is(Kind::Value) || defined.owner().is_empty() && (rank(defined).0.1 || rank(defined).0.2)
        };
        index
            .definitions_of(name)
            .into_iter()
            .filter(|defined| is_in_reach(defined) && self.is_current(*defined))
            .min_by_key(rank)
    }

    /// The index does not follow the open file key by key, and must not bring back what the user has deleted.
    fn is_current(&self, defined: Defined) -> bool {
        defined.source.path != self.above.path || self.holds(defined.signature())
    }

    fn holds(&self, text: &str) -> bool {
        [&self.above, &self.below]
            .iter()
            .any(|side| memchr::memmem::find(side.text.as_bytes(), text.as_bytes()).is_some())
    }
}

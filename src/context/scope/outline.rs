//! A type, a module or a function as its users see it: signatures without bodies.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::context::Passage;
use crate::index::{Defined, Source, trailing_word};
use crate::syntax::Kind;

/// A type with more members, or more assignments to fields, is generated.
pub const MOST_MEMBERS: usize = 1024;
const SIGNATURE_BYTES: usize = 240;
const VALUE_BYTES: usize = 64;
/// How much of the text before the cursor says which members matter.
const HINT_BYTES: usize = 240;

pub struct Outline {
    source: Arc<Source>,
    at: usize,
    /// A module has none.
    pub signature: String,
    pub members: Vec<Member>,
}

pub struct Member {
    pub name: String,
    pub signature: String,
    pub kind: Kind,
}

impl From<Defined<'_>> for Member {
    fn from(defined: Defined) -> Self {
        let most = if defined.is(Kind::Value) { VALUE_BYTES } else { SIGNATURE_BYTES };
        Self {
            name: defined.name().into(),
            signature: one_line(defined.signature(), most),
            kind: defined.definition.kind,
        }
    }
}

impl Outline {
    pub fn of_module(source: &Arc<Source>, members: Vec<Member>) -> Self {
        Self { source: source.clone(), at: 0, signature: String::new(), members }
    }

    pub fn of(defined: Defined, mut members: Vec<Member>) -> Self {
        // Python and JavaScript declare a field by assigning to it.
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:self|this)\.([A-Za-z0-9_]+) *(?::[^=\n]+)?= .*").expect("a valid pattern")
        });
        let body = if defined.is(Kind::Type) { defined.body() } else { "" };
        for field in FIELD.captures_iter(body).take(MOST_MEMBERS) {
            if members.iter().all(|member| member.name != field[1]) {
                members.push(Member {
                    name: field[1].into(),
                    signature: one_line(&field[0], VALUE_BYTES),
                    kind: Kind::Value,
                });
            }
        }
        let (source, at) = (defined.source.clone(), defined.definition.range().start);
        Self { source, at, signature: Member::from(defined).signature, members }
    }

    /// The members that suit the text before the cursor come first, since the rest may not fit.
    pub fn passage(&self, before: &str, blocks: usize) -> Passage {
        let word = trailing_word(before);
        let hint = before[before.floor_char_boundary(before.len().saturating_sub(HINT_BYTES))..].to_lowercase();
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_by_cached_key(|Member { name, .. }| {
            let hinted = parts(name).filter(|part| part.len() > 2 && hint.contains(&part.to_lowercase())).count();
            (!name.starts_with(word), name.starts_with('_') && name != "__init__", Reverse(hinted))
        });
        let (mut text, indent) =
            if self.signature.is_empty() { (String::new(), "") } else { (format!("{}\n", self.signature), "    ") };
        text.extend(members.iter().flat_map(|member| [indent, &member.signature, "\n"]));
        Passage { text, blocks, ..Passage::at(&self.source, self.at) }
    }
}

/// `read_topHeat` has the parts `read`, `top` and `Heat`.
fn parts(name: &str) -> impl Iterator<Item = &str> {
    static PART: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("a valid pattern"));
    PART.find_iter(name).map(|part| part.as_str())
}

fn one_line(text: &str, most: usize) -> String {
    let line = text[..text.floor_char_boundary(2 * most)].split_whitespace().collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(most)].replace("( ", "(").replace(", )", ")")
}

//! Reads unfinished code by its look, in any language. A parser is at its weakest where the user is typing.

use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;

use crate::index::{is_word, trailing_word, words};

/// How far back an open bracket is looked for, and how long an import may be.
const REACH: usize = 1024;
/// How many mentions of a name are looked at for those that bind it.
const MOST_MENTIONS: usize = 256;

/// The name before the `.` of the member that `text` ends in: `kiln` in `kiln.he`, `kiln(a).` and `kiln[0]->`.
pub fn receiver(text: &str) -> Option<&str> {
    let text = &text[..text.len() - trailing_word(text).len()];
    let text = ["?.", ".", "->", "::"].iter().find_map(|mark| text.strip_suffix(mark))?.trim_end();
    let text = match text.strip_suffix([')', ']']) {
        Some(inside) => &text[..open_bracket(inside)?],
        None => text,
    };
    words(trailing_word(text)).next().or(Some(trailing_word(text)).filter(|name| name.starts_with(char::is_alphabetic)))
}

/// The text up to the name of the function whose arguments `text` ends in.
pub fn call(text: &str) -> Option<&str> {
    Some(&text[..open_bracket(text)?])
        .filter(|before| text[before.len()..].starts_with('(') && before.ends_with(is_word))
}

fn open_bracket(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().enumerate().rev().take(REACH).find_map(|(at, byte)| {
        depth += i32::from(b")]}".contains(&byte)) - i32::from(b"([{".contains(&byte));
        (depth < 0).then_some(at)
    })
}

/// For each place that gives `name` a type or a value, last first, the words that may say which.
pub fn bindings<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Vec<&'a str>> {
    memmem::rfind_iter(text.as_bytes(), name).take(MOST_MENTIONS).filter_map(move |at| {
        let (before, after) = (&text[text.floor_char_boundary(at.saturating_sub(128))..at], &text[at + name.len()..]);
        if before.ends_with(is_word) || after.starts_with(is_word) {
            return None;
        }
        let before = before.rsplit('\n').next()?.trim_end_matches([' ', '*', '&']);
        let after = after[..after.floor_char_boundary(128)].split(['\n', ',', ';']).next()?.trim_start();
        let is_type = |word: &str| word.starts_with(char::is_uppercase);
        // `import a as name`, `with a() as name` and `Type name`.
        if let Some(bound) = before.strip_suffix(" as") {
            return Some(words(bound.split('(').next()?).rev().collect());
        } else if is_type(trailing_word(before)) || before.ends_with('>') && before.contains('<') {
            return Some(words(before.rsplit(['(', ',']).next()?).collect());
        }
        // `name = a`, `name: Type`, `for name in a` and Go's `name *Type`.
        let binds = after.starts_with(['=', ':']) && !after.starts_with("==") && !after.starts_with("::")
            || after.starts_with("in ")
            || after.starts_with('*') && after[1..].starts_with(is_word)
            || is_type(after);
        binds.then(|| words(after.split(['(', ')']).next().unwrap_or_default()).rev().collect())
    })
}

/// The words of the lines that open the types around the end of `text`, innermost first.
pub fn enclosing_types(text: &str) -> impl Iterator<Item = &str> {
    let mut least = usize::MAX;
    let openers = text.rsplit('\n').filter(move |line| {
        let depth = line.len() - line.trim_start().len();
        let opens = depth < least && line.trim_start().starts_with(char::is_alphabetic);
        least = if opens { depth } else { least };
        opens
    });
    let is_keyword = |word| ["class", "impl", "struct", "trait", "interface", "record"].contains(&word);
    openers.filter(move |line| words(line).take(5).any(is_keyword)).flat_map(words)
}

/// Each import, with the lines that its brackets span.
pub fn imports(text: &str) -> impl Iterator<Item = &str> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[ \t]*(?:(?:pub )?use|using|import|from|# *include|\w+ [\w{}, ]+= require)[ (]")
            .expect("a valid pattern")
    });
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
    starts.map(|at| &text[at..]).filter(|rest| START.is_match(rest)).map(|rest| {
        let (rest, mut depth) = (&rest[..rest.floor_char_boundary(REACH)], 0);
        let ends = |character| {
            depth += i32::from("({".contains(character)) - i32::from(")}".contains(character));
            character == '\n' && depth <= 0
        };
        &rest[..rest.find(ends).unwrap_or(rest.len())]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_receiver_and_the_call_are_found_behind_brackets() {
        for text in ["x = kiln.", "self.kiln.he", "kiln(a, [b]).", "kiln[0]->he", "kiln::", "kiln\n    ?."] {
            assert_eq!(receiver(text), Some("kiln"), "{text}");
        }
        assert_eq!(["k.", "1.", "kiln ", "é)."].map(receiver), [Some("k"), None, None, None]);
        assert_eq!(["a.fire(b(c),\n  d", "fire()", "x = (", "fire["].map(call), [Some("a.fire"), None, None, None]);
    }

    #[test]
    fn each_languages_way_to_bind_a_name_is_read() {
        for text in [
            "k = Kiln(a)",
            "k: Kiln,",
            "k := NewKiln.Kiln()",
            "func (k *Kiln) f",
            "void f(Wheel w, Kiln k)",
            "with Kiln() as k:",
            "import a.Kiln as k",
            "const Kiln &k",
        ] {
            assert!(
                bindings(text, "k").next().is_some_and(|words| words.contains(&"Kiln") && !words.contains(&"Wheel")),
                "{text}"
            );
        }
        assert_eq!(bindings("k == Kiln; kk = Kiln; k.Kiln; f(k)", "k").count(), 0);
    }

    #[test]
    fn imports_run_to_the_end_of_their_brackets() {
        let text = "from a import (\n  b,\n)\nimportant = 1\n  use c::d;\n#include <e.h>\nconst f = require('g')";
        let all = ["from a import (\n  b,\n)", "  use c::d;", "#include <e.h>", "const f = require('g')"];
        assert_eq!(imports(text).collect::<Vec<_>>(), all);
    }

    #[test]
    fn only_the_type_around_the_cursor_encloses_it() {
        let text = "class Wheel:\n    pass\nclass Kiln(Oven):\n# note\n    def fire(self):\n        self.";
        assert_eq!(enclosing_types(text).collect::<Vec<_>>(), ["class", "Kiln", "Oven"]);
    }
}

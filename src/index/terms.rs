//! What the index matches on: identifiers, whatever their case.

use std::hash::Hasher as _;

use rustc_hash::FxHasher;

/// An identifier's hash. The index never needs it spelled out again.
pub type Term = u64;

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The identifier, or the start of one, that `text` ends in.
pub fn trailing_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word).len()..]
}

/// The identifiers of two bytes or more.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_identifier = |word: &&str| word.len() > 1 && !word.starts_with(|first: char| first.is_ascii_digit());
    text.split(|character| !is_word(character)).filter(is_identifier)
}

pub fn terms(text: &str) -> impl DoubleEndedIterator<Item = Term> {
    words(text).map(|word| {
        // Folding case lets the variable `kiln` find the class `Kiln`.
        let mut hasher = FxHasher::default();
        word.bytes().for_each(|byte| hasher.write_u8(byte.to_ascii_lowercase()));
        hasher.finish()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_identifiers_in_any_script_and_case() {
        let of = |text| terms(text).collect::<Vec<_>>();
        assert_eq!(of("Kiln.top_heat(x, 12, größe, 温度)"), of("kiln TOP_HEAT größe 温度"));
        assert_eq!(of("Kiln.top_heat(x, 12, größe, 温度)").len(), 4);
        assert_ne!(of("top_heat"), of("heat_top"));
    }
}

//! The one place where LSP's positions and URIs meet the engine's character offsets and paths.

use std::path::PathBuf;

use ropey::{Rope, RopeSlice};
use tower_lsp_server::gen_lsp_types::{Position, PositionEncodingKind, Range, Uri};

use crate::workspace::resolve;

/// The same for each way to escape a file's URI. A document that is no file, such as `untitled:1`, keeps its URI.
pub fn name_of(uri: &Uri) -> PathBuf {
    let file = url::Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file");
    file.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| uri.0.clone().into())
}

pub fn path_of(uri: &Uri) -> PathBuf {
    let name = name_of(uri);
    if name.is_absolute() { resolve(&name) } else { name }
}

/// What a position's `character` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first that the client offers. UTF-16 is the protocol's default.
    pub fn choose(offered: &[PositionEncodingKind]) -> Self {
        let known = [Self::Utf8, Self::Utf16, Self::Utf32];
        offered.iter().find_map(|kind| known.into_iter().find(|own| own.kind() == *kind)).unwrap_or(Self::Utf16)
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    pub fn length(self, text: &str) -> u32 {
        self.units(text.into()) as u32
    }

    /// As the protocol has it, a column past the line's end is that end. A line past the last is the text's end.
    pub fn offset(self, text: &Rope, position: Position) -> usize {
        let Some(line) = crate::workspace::line(text, position.line as usize) else { return text.len_chars() };
        let column = self.units(line).min(position.character as usize);
        text.line_to_char(position.line as usize)
            + match self {
                Self::Utf8 => line.byte_to_char(column),
                Self::Utf16 => line.utf16_cu_to_char(column),
                Self::Utf32 => column,
            }
    }

    pub fn position(self, text: &Rope, offset: usize) -> Position {
        let line = text.char_to_line(offset);
        Position { line: line as u32, character: self.units(text.slice(text.line_to_char(line)..offset)) as u32 }
    }

    /// Returns the offset at which the new text ends.
    pub fn replace(self, text: &mut Rope, range: Range, new: &str) -> usize {
        let (a, b) = (self.offset(text, range.start), self.offset(text, range.end));
        text.remove(a.min(b)..a.max(b));
        text.insert(a.min(b), new);
        a.min(b) + new.chars().count()
    }

    fn units(self, text: RopeSlice) -> usize {
        match self {
            Self::Utf8 => text.len_bytes(),
            Self::Utf16 => text.len_utf16_cu(),
            Self::Utf32 => text.len_chars(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Width = fn(char) -> usize;
    const ENCODINGS: [(Encoding, Width); 3] =
        [(Encoding::Utf8, char::len_utf8), (Encoding::Utf16, char::len_utf16), (Encoding::Utf32, |_| 1)];

    #[test]
    fn each_encoding_lands_on_the_same_spot() {
        let text = Rope::from("a\u{c}\u{2028}\r\ns = \"é日🦀\"; t = \r\nb");
        for ((encoding, _), character) in ENCODINGS.into_iter().zip([21, 16, 15]) {
            assert_eq!(encoding.offset(&text, Position { line: 1, character }), 20);
            assert_eq!(encoding.offset(&text, Position { line: 1, character: 99 }), 20);
            assert_eq!(encoding.position(&text, 20), Position { line: 1, character });
        }
    }

    #[test]
    fn after_any_edits_our_text_equals_the_clients() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet = ['a', 'é', '日', '🦀', '\n', '\r', '\u{2028}', '\t'];
        for (encoding, width) in ENCODINGS {
            let (mut ours, mut theirs) = (Rope::new(), Vec::<char>::new());
            for _ in 0..1000 {
                // Every place that a position can name: all but the middle of "\r\n".
                let (mut places, mut position) = (vec![(0, Position::default())], Position::default());
                for (at, &character) in theirs.iter().enumerate() {
                    match character {
                        '\r' if theirs.get(at + 1) == Some(&'\n') => continue,
                        '\r' | '\n' => position = Position { line: position.line + 1, character: 0 },
                        _ => position.character += width(character) as u32,
                    }
                    places.push((at + 1, position));
                }
                let first = random.usize(..places.len());
                let ((from, start), (to, end)) =
                    (places[first], places[random.usize(first..places.len().min(first + 4))]);
                let new: String = (0..random.u8(..6)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
                theirs.splice(from..to, new.chars());
                encoding.replace(&mut ours, Range { start, end }, &new);
                assert_eq!(ours, theirs.iter().collect::<String>());
            }
        }
    }

    #[cfg(unix)]
    #[test]
    fn uris_are_decoded_and_others_keep_their_name() {
        assert_eq!(path_of(&"file:///no%20such/%E6%97%A5.py".into()), PathBuf::from("/no such/日.py"));
        assert_eq!(path_of(&"untitled:Untitled-1".into()), PathBuf::from("untitled:Untitled-1"));
    }
}

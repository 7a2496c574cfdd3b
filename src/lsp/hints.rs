//! What tells where the user may type next, before any key does.

use tower_lsp_server::gen_lsp_types::{TextDocumentPositionParams, Uri};

use super::completion::Place;
use super::documents::Document;
use super::menu::TRIGGER_CHARACTERS;
use super::session::Session;
use crate::complete::{Request, Trigger};
use crate::index::is_word;
use crate::settings::Mode;

/// In a file this short, the prompt for any place can begin at the top, so reading the top is never in vain.
const SHORT_FILE_CHARACTERS: usize = 3000;
/// The prompt for a place this far in reaches back to the top.
const TOP_CHARACTERS: usize = 1200;

impl Session {
    /// A hint for a place that is gone is dropped: the next key would not be there.
    pub fn cursor_moved(&self, params: &TextDocumentPositionParams) {
        if let Ok(place) = self.place(params) {
            self.engine.prepare(self.request(&place, None, Trigger::Automatic));
        }
    }

    /// An editor with only a menu sends no hints, and asks well after the key. So the edit, which put `text` before
    /// character `end`, stands in for both.
    pub fn edited(&self, uri: &Uri, end: usize, text: &str) {
        let Some(document) = self.documents.get(uri).filter(|_| !self.has_inline_completion()) else { return };
        let key = if text == "()" { "(" } else { text };
        let place = Place::new(uri, document, end - (text.len() - key.len()));
        if key.parse().is_ok_and(|key| is_word(key) || TRIGGER_CHARACTERS.contains(&key)) {
            self.write_line_ahead(&place);
        } else {
            self.engine.prepare(self.request(&place, None, Trigger::Automatic));
        }
    }

    pub fn opened(&self, uri: &Uri) {
        if let Some(Document { path, text, .. }) = self.documents.get(uri)
            && text.len_chars() <= SHORT_FILE_CHARACTERS
        {
            let at = text.len_chars().min(TOP_CHARACTERS);
            // Snippets would be for a place that is only a guess.
            self.engine.prepare(Request::new(self.engine.cursor(path, &text, at), Mode::Off, Trigger::Automatic));
        }
    }
}

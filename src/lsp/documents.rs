//! The open documents and notebooks, exactly as the client has them.

use std::path::PathBuf;
use std::sync::Arc;

use dashmap::DashMap;
use ropey::Rope;
use tower_lsp_server::gen_lsp_types::{NotebookCellArrayChange, TextDocumentItem, Uri};

use super::positions::{name_of, path_of};
use crate::workspace::Workspace;

/// The usual ending of a file's name, where that is not the language's own name.
const EXTENSIONS: [(&str, &str); 12] = [
    ("csharp", "cs"),
    ("javascript", "js"),
    ("javascriptreact", "jsx"),
    ("julia", "jl"),
    ("kotlin", "kt"),
    ("markdown", "md"),
    ("plaintext", "txt"),
    ("python", "py"),
    ("ruby", "rb"),
    ("rust", "rs"),
    ("typescript", "ts"),
    ("typescriptreact", "tsx"),
];
const BETWEEN_CELLS: &str = "\n\n";

#[derive(Clone)]
pub struct Document {
    /// Resolved when it was opened. Links may change while it is open, and two documents may be one file.
    pub path: PathBuf,
    pub text: Rope,
    /// The one that it is a cell of.
    notebook: Option<PathBuf>,
}

/// Passes each change to a file on to the workspace.
pub struct Documents {
    open: DashMap<PathBuf, Document>,
    /// The cells of each, in order.
    notebooks: DashMap<PathBuf, Vec<PathBuf>>,
    workspace: Arc<Workspace>,
}

impl Documents {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { open: DashMap::new(), notebooks: DashMap::new(), workspace }
    }

    pub fn get(&self, uri: &Uri) -> Option<Document> {
        self.open.get(&name_of(uri)).map(|document| document.clone())
    }

    pub fn open(&self, TextDocumentItem { uri, language_id, text, .. }: TextDocumentItem, notebook: Option<&Uri>) {
        let (mut path, language) = (path_of(notebook.unwrap_or(&uri)), String::from(language_id));
        // The model knows a language by the file's name, which a cell or an untitled document lacks.
        if (notebook.is_some() || path.extension().is_none() && !path.is_absolute())
            && language.chars().all(char::is_alphanumeric)
        {
            path.add_extension(
                EXTENSIONS.iter().find(|(name, _)| *name == language).map_or(&*language, |known| known.1),
            );
        }
        self.set(&uri, Document { path, text: text.into(), notebook: notebook.map(name_of) });
    }

    pub fn set(&self, uri: &Uri, document: Document) {
        if document.notebook.is_none() {
            self.workspace.set_buffer(&document.path, document.text.clone());
        }
        self.open.insert(name_of(uri), document);
    }

    pub fn close(&self, uri: &Uri) {
        let Some((_, closed)) = self.open.remove(&name_of(uri)) else { return };
        let twin = self.open.iter().find(|other| other.path == closed.path && other.notebook.is_none());
        match twin {
            Some(twin) => self.workspace.set_buffer(&twin.path, twin.text.clone()),
            None => self.workspace.close_buffer(&closed.path),
        }
    }

    pub fn arrange_cells(&self, notebook: &Uri, change: NotebookCellArrayChange) {
        let mut cells = self.notebooks.entry(name_of(notebook)).or_default();
        let start = cells.len().min(change.start as usize);
        let end = cells.len().min(start + change.delete_count as usize);
        cells.splice(start..end, change.cells.iter().flatten().map(|cell| name_of(&cell.document)));
    }

    pub fn close_notebook(&self, notebook: &Uri) {
        self.notebooks.remove(&name_of(notebook));
    }

    /// Puts a cell's `text` among the notebook's other cells in its language, and tells where it then starts.
    pub fn among_cells(&self, uri: &Uri, document: &Document, text: Rope) -> (Rope, usize) {
        let name = name_of(uri);
        let cells = document.notebook.as_ref().and_then(|notebook| self.notebooks.get(notebook));
        let Some(cells) = cells.filter(|cells| cells.contains(&name)) else { return (text, 0) };
        let (mut whole, mut start) = (Rope::new(), 0);
        for cell in cells.iter().filter_map(|cell| self.open.get(cell)).filter(|cell| cell.path == document.path) {
            if *cell.key() == name {
                start = whole.len_chars();
            }
            whole.append(if *cell.key() == name { text.clone() } else { cell.text.clone() });
            whole.insert(whole.len_chars(), BETWEEN_CELLS);
        }
        (whole, start)
    }
}

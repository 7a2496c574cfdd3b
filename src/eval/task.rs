//! A task: a stretch of a file that is taken out for the engine to put back.

use std::ops::Range;
use std::path::Path;

use ropey::Rope;

use crate::context::Cursor;
use crate::workspace::{Edit, Workspace};

pub struct Task {
    /// From the repository's root.
    pub path: String,
    /// With `\n` line ends.
    pub text: Rope,
    /// In characters.
    pub hole: Range<usize>,
    /// What the user changed before, newest first, with paths from the root.
    pub edits: Vec<Edit>,
}

/// A file that is open without its answer. It is closed again when this is dropped.
pub struct Posed<'a> {
    workspace: &'a Workspace,
    pub text: Rope,
    pub cursor: Cursor,
}

impl Task {
    pub fn truth(&self) -> String {
        self.text.slice(self.hole.clone()).into()
    }

    pub fn before(&self) -> String {
        self.text.slice(..self.hole.start).into()
    }

    /// The buffer overrides the disk, so the answer leaves the index with all that was derived from it. `cut` takes
    /// out the rest of the file too.
    pub fn pose<'a>(&self, workspace: &'a Workspace, root: &Path, cut: bool) -> Posed<'a> {
        let (path, mut text) = (root.join(&self.path), self.text.clone());
        text.remove(self.hole.start..if cut { text.len_chars() } else { self.hole.end });
        workspace.set_buffer(&path, text.clone());
        workspace.settle_fully();
        let edits = self.edits.iter().map(|edit| Edit { path: root.join(&edit.path), ..*edit }).collect();
        Posed { workspace, cursor: Cursor::new(path, self.path.clone(), &text, self.hole.start, edits), text }
    }
}

impl Drop for Posed<'_> {
    fn drop(&mut self) {
        self.workspace.close_buffer(&self.cursor.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::Query;
    use crate::workspace::{Scan, resolve};

    #[test]
    fn the_answer_leaves_the_index_while_its_task_is_posed() {
        let folder = tempfile::tempdir().unwrap();
        let (root, text) = (resolve(folder.path()), "above = 1\ncanary_name = 2\nbelow = 3\n");
        std::fs::write(root.join("a.py"), text).unwrap();
        std::fs::write(root.join("b.py"), "print(canary_name)\n").unwrap();
        let workspace = Workspace::start(vec![root.clone()], Scan::Once, |_| ());
        let holders = |query: &str| {
            let hits = workspace.index().search(&Query::ending_at(query), Path::new(""), 9);
            let mut labels: Vec<_> = hits.iter().map(|hit| hit.source.label.clone()).collect();
            labels.sort();
            labels
        };

        let task = Task { path: "a.py".into(), text: text.into(), hole: 10..25, edits: Vec::new() };
        assert_eq!(task.truth(), "canary_name = 2");
        for (cut, after) in [(false, "\nbelow = 3\n"), (true, "")] {
            workspace.settle_fully();
            assert_eq!(holders("canary_"), ["a.py", "b.py"]);

            let posed = task.pose(&workspace, &root, cut);
            assert_eq!((&*posed.cursor.before, &*posed.cursor.after), ("above = 1\n", after));
            assert_eq!(holders("canary_name "), ["b.py"], "other files stay as they are");
            assert!(holders("canary_").is_empty(), "the name is no longer defined");
            assert_eq!(holders("below ").is_empty(), cut);
        }
    }
}

//! The source files of a repository.

use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 8] = ["py", "ts", "rs", "go", "java", "cs", "c", "cpp"];

/// Each one's path from the root, and its text.
pub fn sources(root: &Path) -> Vec<(String, String)> {
    let paths =
        ignore::WalkBuilder::new(root).sort_by_file_name(Ord::cmp).build().flatten().map(|entry| entry.into_path());
    let code = paths.filter(|path| EXTENSIONS.iter().any(|extension| path.extension() == Some(extension.as_ref())));
    let read = |path: PathBuf| {
        Some((path.strip_prefix(root).ok()?.to_str()?.to_owned(), std::fs::read_to_string(&path).ok()?))
    };
    code.filter_map(read).collect()
}

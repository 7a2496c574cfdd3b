//! What the open file can see: its own text, the files that it imports, and what its names stand for.

mod imports;
pub mod mentions;
mod outline;
mod resolve;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::imports::ImportedName;
pub use self::outline::Outline;
use super::Cursor;
use crate::index::{Index, Source};

pub struct Scope {
    /// The open file on each side of the cursor.
    pub above: Arc<Source>,
    pub below: Arc<Source>,
    /// The files of the repository that it imports, those that it used last first.
    pub imported: Vec<Arc<Source>>,
    pub names: Vec<ImportedName>,
}

impl Scope {
    pub fn new(cursor: &Cursor, index: &Index) -> Self {
        let (top, above, below) = cursor.sides();
        let (imported, names) = imports::resolve(&top, &above, &below, index);
        Self { above: Arc::new(above), below: Arc::new(below), imported, names }
    }

    /// The whole lines of the open file that lie further from the cursor than these many bytes, above and below.
    pub fn beyond(&self, (before, after): (usize, usize)) -> [Arc<Source>; 2] {
        let (above, below) = (self.above.text.as_bytes(), self.below.text.as_bytes());
        let end = memchr::memrchr(b'\n', &above[..above.len().saturating_sub(before)]).map_or(0, |at| at + 1);
        let start = below.iter().skip(after).position(|&byte| byte == b'\n').map_or(below.len(), |at| after + at + 1);
        [(&self.above, 0..end), (&self.below, start..below.len())].map(|(side, range)| {
            let lines_above = side.line_of(range.start) - 1;
            Arc::new(Source {
                path: side.path.clone(),
                label: side.label.clone(),
                text: side.text[range].into(),
                lines_above,
            })
        })
    }
}

/// Files in the same language are closer than any others, and then those that share more of their path.
fn closeness(a: &Source, b: &Source) -> (bool, usize) {
    let shared = a.label.split('/').zip(b.label.split('/')).take_while(|(a, b)| a == b).count();
    (a.path.extension() == b.path.extension(), shared)
}

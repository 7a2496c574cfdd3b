//! From a cursor and an index to a prompt. Nothing here does I/O or runs a model.
//!
//! What changes most comes last. All before `near` is the [`Head`], which stays in the KV cache while the user types.

mod cursor;
mod head;
mod layout;
mod mix;
mod recent;
mod scope;
mod select;
mod snippet;
mod split;

pub use self::cursor::{Cursor, LINE_TOO_LONG};
pub use self::head::Head;
pub use self::mix::Mix;
pub use self::recent::RecentHeads;
pub use self::scope::{Outline, Scope, mentions};
pub use self::snippet::{Passage, Reason, Snippets};
use self::split::Split;
use crate::index::{Index, Query};
use crate::model::{Pace, Tokenizer};

/// What heads are made with.
pub struct Sources<'a> {
    pub index: &'a Index,
    pub tokenizer: &'a Tokenizer,
    pub pace: Pace,
    /// Another retriever's passages, best first, to show in place of our own search's.
    pub retrieved: Option<&'a [Passage]>,
}

/// The last few lines, as a new split would have them.
pub fn query(cursor: &Cursor) -> Query {
    Query::ending_at(Split::new(cursor).near(cursor))
}

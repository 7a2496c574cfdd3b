//! How much of each kind of context a prompt gets. A mode is a name for one mix.

use serde::{Deserialize, Serialize};

use super::Sources;
use crate::model::{Layout, Ratio};
use crate::settings::Mode;

const BRIEF_FAR: u16 = 128;
const BRIEF_RIGHT: u16 = 48;

/// Each number is a budget of tokens, counted before compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mix {
    /// The text above the last few lines, plain, and the text above that, compressed.
    pub far: u16,
    pub earlier: u16,
    /// How much longer `far` may be, so as to begin where a cached prompt's does.
    pub slack: u16,
    /// The text after the cursor.
    pub right: u16,
    /// Code that is like the cursor's.
    pub plain: u16,
    pub compressed: u16,
    /// Distant parts of the open file count as such code.
    pub own_file: bool,
    /// Once that code is spent, the rest of the repository follows.
    pub fill: bool,
    /// What the cursor's expression refers to, plain; and the rest of that, and what the file imports, compressed.
    pub referred: u16,
    pub definitions: u16,
    /// Where the user last changed something else, compressed.
    pub edits: u16,
    pub ratio: Ratio,
    /// The repository's phrases and names have a say in each token.
    pub copying: bool,
}

impl Mix {
    /// What stands in for this mix until that has been read. Only copying can do without the snippets.
    pub fn brief(self) -> Option<Self> {
        let slack = (self.far + self.slack).saturating_sub(BRIEF_FAR);
        self.copying.then(|| Self { far: BRIEF_FAR, slack, right: BRIEF_RIGHT, copying: true, ..Mode::Off.into() })
    }

    /// For this model on this device. Without a pack, plain text takes the place of slots, and about their positions.
    pub(super) fn fitted(mut self, sources: &Sources) -> Self {
        if sources.tokenizer.format.layout != Layout::Pack {
            self.plain = self.plain.saturating_add(self.compressed / if self.fill { 8 } else { 2 });
            (self.earlier, self.compressed, self.definitions, self.edits) = (0, 0, 0, 0);
        }
        for budget in [&mut self.far, &mut self.right, &mut self.plain, &mut self.compressed, &mut self.referred] {
            *budget = budget.saturating_mul(sources.pace.growth());
        }
        self
    }
}

impl From<Mode> for Mix {
    fn from(mode: Mode) -> Self {
        let off = Self {
            far: 384,
            earlier: 0,
            slack: 384,
            right: 128,
            plain: 0,
            compressed: 0,
            own_file: false,
            fill: false,
            referred: 0,
            definitions: 0,
            edits: 0,
            ratio: Ratio::Four,
            copying: false,
        };
        let auto = Self {
            plain: 128,
            compressed: 256,
            own_file: true,
            referred: 128,
            definitions: 256,
            edits: 128,
            copying: true,
            ..off
        };
        match mode {
            Mode::Auto => auto,
            Mode::Off => off,
            Mode::Plain => Self { plain: 640, ..off },
            Mode::Compressed => Self { compressed: 640, ..off },
            // With the open file, this fills the 2,048 positions that the pack was trained on.
            Mode::Long => Self { compressed: 3584, fill: true, slack: 0, ..auto },
        }
    }
}

//! Divides the text around the cursor into the prompt's three parts: `far`, `near` and `right`.

use super::Cursor;

/// A new split leaves at least this much above the cursor's line in `near`.
const NEAR_BYTES: usize = 160;
/// More than the parts' token budgets can hold, so that no more is tokenized or compared.
const FAR_BYTES: usize = 6144;
const RIGHT_BYTES: usize = 768;

/// The part of a file that the prompt's head is made of. It does not move while the user types on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The line with which `near` begins.
    line: usize,
    pub far: String,
    pub right: String,
    /// Shows nearly any edit that lies beyond those two.
    size_around: [usize; 2],
}

impl Split {
    /// The same anywhere on one line.
    pub fn new(cursor: &Cursor) -> Self {
        let mut taken = 0;
        let lines = cursor.lines_above().take_while(|line| {
            let wanted = taken < NEAR_BYTES;
            taken += line.len() + 1;
            wanted
        });
        let line = cursor.line - lines.count();
        Self::at(cursor, line, offset_of(cursor, line).unwrap_or(0))
    }

    /// This split with the present text after the cursor, if the cursor is below it and `far` is unchanged.
    pub fn follow(&self, cursor: &Cursor) -> Option<Self> {
        Some(Self::at(cursor, self.line, offset_of(cursor, self.line)?)).filter(|followed| followed.far == self.far)
    }

    /// From the split to the cursor. It begins with a newline, unless it starts the file.
    pub fn near<'a>(&self, cursor: &'a Cursor) -> &'a str {
        &cursor.before[offset_of(cursor, self.line).unwrap_or(0)..]
    }

    fn at(cursor: &Cursor, line: usize, offset: usize) -> Self {
        let above = &cursor.before[..offset];
        let cut = above.floor_char_boundary(above.len().saturating_sub(FAR_BYTES));
        let right = cursor.right();
        let right = &right[..right.floor_char_boundary(RIGHT_BYTES)];
        Self { line, far: above[cut..].into(), right: right.into(), size_around: cursor.size_around(line) }
    }
}

/// Where the newline before `line` is in the text before the cursor, whose first line has none.
fn offset_of(cursor: &Cursor, line: usize) -> Option<usize> {
    let newlines = cursor.before.rmatch_indices('\n').map(|(at, _)| at);
    newlines.chain([0]).nth(cursor.line.checked_sub(line)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cursor(above: usize, text: &str) -> Cursor {
        let lines: String = (0..above).map(|line| format!("line_{line} = 'é日'\n")).collect();
        Cursor::marked("a.py", &format!("{lines}{text}\nbelow = 1\n"))
    }

    #[test]
    fn the_parts_meet_and_near_starts_with_a_newline_or_the_file() {
        for above in [0, 1, 30, 5000] {
            let cursor = cursor(above, "x = ▮");
            let split = Split::new(&cursor);
            let near = split.near(&cursor);
            assert!(cursor.before.ends_with(&format!("{}{near}", split.far)));
            assert_eq!((near.starts_with('\n'), split.far.is_empty()), (above > 1, above <= 1));
            assert_eq!(split.right, "\nbelow = 1\n");
        }
    }

    #[test]
    fn typing_closers_and_new_lines_leave_the_split_as_it_is() {
        for above in [0, 30, 5000] {
            let split = Split::new(&cursor(above, "x = ▮"));
            for text in ["x▮", "x = f(▮)", "x = f(\"a▮\");", "x = f()\n    ▮", "x = 1\ny = 2\nz▮"] {
                assert_eq!(split.follow(&cursor(above, text)).as_ref(), Some(&split), "{text}");
            }
        }
    }

    #[test]
    fn an_edit_above_or_a_move_up_ends_it_and_an_edit_below_shows() {
        let mut edited = cursor(30, "x = ▮");
        let split = Split::new(&edited);
        edited.before = edited.before.replace("line_3 ", "renamed ");
        assert_eq!(split.follow(&edited), None);
        assert_eq!(split.follow(&cursor(3, "x = ▮")), None);
        assert_eq!(split.follow(&cursor(30, "x = ▮ + 1")).unwrap().right, " + 1\nbelow = 1\n");
    }

    #[test]
    fn a_line_above_that_outruns_the_window_is_left_out() {
        let cursor = Cursor::marked("a.py", &format!("{}\nx = ▮", "y".repeat(20_000)));
        assert_eq!(Split::new(&cursor).near(&cursor), "\nx = ");
    }
}

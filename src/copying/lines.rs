//! How much the lines around an occurrence look like those around the cursor. Unlike a phrase, this survives any
//! number of small differences.

use std::ops::Range;

use crate::index::terms;

/// How many lines above are compared.
const ABOVE: usize = 4;
/// More words would set every bit of a sketch.
const MOST_LINE_BYTES: usize = 1024;
/// Line by line above, all those lines as one, the line itself, and the line below.
pub const LIKENESSES: usize = 4;

/// A set of a line's words and its two ends, each hashed to one bit.
type Sketch = u128;

fn sketch(line: &str) -> Sketch {
    let ends = line.bytes().take(1).chain(line.bytes().next_back()).map(u64::from);
    terms(&line[..line.floor_char_boundary(MOST_LINE_BYTES)])
        .map(|term| term >> 13)
        .chain(ends)
        .fold(0, |bits, hash| bits | 1 << (hash % 128))
}

/// The share of their bits that both have.
fn likeness(a: Sketch, b: Sketch) -> f32 {
    (a & b).count_ones() as f32 / (a | b).count_ones().max(1) as f32
}

fn filled<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    lines.map(str::trim).filter(|line| !line.is_empty())
}

/// The lines of a stretch of text and a few around it, without the blank ones.
pub struct Lines {
    /// Where each line from the stretch's first on ends.
    ends: Vec<usize>,
    /// They begin with the lines above it.
    sketches: Vec<Sketch>,
}

impl Lines {
    /// `range` begins at a line's start.
    pub fn new(text: &str, range: Range<usize>) -> Self {
        let mut sketches: Vec<_> =
            filled(text[..range.start].rsplit('\n')).map(sketch).chain([0; ABOVE]).take(ABOVE).collect();
        sketches.reverse();
        let (mut ends, mut end) = (Vec::new(), range.start);
        for line in text[range.start..].split_inclusive('\n') {
            end += line.len();
            if !line.trim().is_empty() {
                ends.push(end);
                sketches.push(sketch(line.trim()));
            }
            // An occurrence at the stretch's end leads to the next line, which has one below it.
            if ends.len() > 2 && ends[ends.len() - 3] >= range.end {
                break;
            }
        }
        sketches.extend([0; 2]);
        Self { ends, sketches }
    }
}

/// The lines around the cursor.
pub struct Around {
    /// Farthest first, as in [`Lines`].
    above: [Sketch; ABOVE],
    own: Sketch,
    below: Sketch,
}

impl Around {
    pub fn new(before: &str, after: &str) -> Self {
        let mut lines = before.rsplit('\n');
        let own = sketch(lines.next().unwrap_or_default().trim());
        let mut above = [0; ABOVE];
        above.iter_mut().rev().zip(filled(lines)).for_each(|(place, line)| *place = sketch(line));
        Self { above, own, below: filled(after.split('\n').skip(1)).next().map_or(0, sketch) }
    }

    /// With the lines around byte `at`, each from 0 to 1.
    pub fn compare(&self, lines: &Lines, at: usize) -> [f32; LIKENESSES] {
        let (above, rest) = lines.sketches[lines.ends.partition_point(|&end| end <= at)..].split_at(ABOVE);
        let weighted = above.iter().zip(self.above).zip([0.1, 0.15, 0.25, 0.5]);
        let all = |sketches: &[Sketch]| sketches.iter().fold(0, |all, sketch| all | sketch);
        [
            weighted.map(|((&theirs, ours), weight)| weight * likeness(theirs, ours)).sum(),
            likeness(all(above), all(&self.above)),
            likeness(rest[0] & self.own, self.own),
            likeness(rest[1], self.below),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_in_the_same_surroundings_is_the_most_alike() {
        let text = "kiln = build(size)\n\nkiln.load(pots)\nkiln.fire(cone)\nreturn kiln.ash\nwheel.spin(clay)\n";
        let (lines, around) = (
            Lines::new(text, 20..text.len()),
            Around::new("  kiln = build(2)\n  kiln.load(cups)\n  kiln.", "\nreturn kiln.ash"),
        );
        let [fire, spin] = ["fire", "spin"].map(|word| around.compare(&lines, text.find(word).unwrap()));
        assert!(fire.iter().zip(spin).all(|(fire, spin)| *fire > spin), "{fire:?} {spin:?}");
        assert_eq!(fire[3], 1.0);
    }
}

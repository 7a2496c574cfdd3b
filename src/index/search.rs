//! BM25 over identifiers.

use std::iter::successors;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::chunk::{chunk_range, chunk_starts};
use super::postings::Posting;
use super::terms::{Term, terms, trailing_word};
use super::{Index, Source};

const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// The line above the cursor's weighs 1, and each further one this much of the last.
const FADE: f32 = 0.7;
const CURSOR_LINE_WEIGHT: f32 = 2.0;
/// An unfinished word stands for the defined names that begin with it, once it is this long and they are this few.
const LEAST_PREFIX_BYTES: usize = 3;
const MOST_COMPLETIONS: usize = 8;
/// A phrase whose rarest term is in more chunks than this is too slow to look up at each token.
const MOST_TRIED: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// With their weights.
    terms: Vec<(Term, f32)>,
    unfinished: String,
}

impl Query {
    /// All of its terms weigh the same.
    pub fn flat(text: &str) -> Self {
        Self { terms: terms(text).map(|term| (term, 1.0)).collect(), unfinished: String::new() }
    }

    /// The query for code that the user is still typing at the end of.
    pub fn ending_at(text: &str) -> Self {
        let word = trailing_word(text);
        let mut lines = text[..text.len() - word.len()].rsplit('\n');
        let own = lines.next().map(|line| (line, CURSOR_LINE_WEIGHT));
        let above =
            lines.filter(|line| !line.trim().is_empty()).zip(successors(Some(1.0), |weight| Some(weight * FADE)));
        let terms = own
            .into_iter()
            .chain(above)
            .flat_map(|(line, weight)| terms(line).map(move |term| (term, weight)))
            .collect();
        Self { terms, unfinished: if word.len() >= LEAST_PREFIX_BYTES { word.into() } else { String::new() } }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub source: Arc<Source>,
    /// The chunk's bytes in the file.
    pub chunk: Range<usize>,
    pub score: f32,
}

impl Index {
    /// The best `count` chunks outside the file `except`, best first.
    pub fn search(&self, query: &Query, except: &Path, count: usize) -> Vec<Hit> {
        // Chunks are numbered file after file, for this search alone.
        let mut chunk_count = 0;
        let first_chunks: Vec<usize> = (self.files.iter())
            .map(|file| {
                let next = chunk_count + file.as_ref().map_or(0, |file| file.starts.len());
                std::mem::replace(&mut chunk_count, next)
            })
            .collect();

        let mut scores = vec![0.0_f32; chunk_count];
        for (term, weight) in self.terms_of(query) {
            self.postings.of(term).iter().for_each(|Posting { file, occurrence }| {
                scores[first_chunks[*file as usize] + usize::from(occurrence.chunk)] +=
                    weight * self.saturated(occurrence.count.into(), occurrence.chunk_length.into());
            });
        }

        let except = self.ids.get(except).map(|&id| id as usize);
        let mut best: Vec<Hit> = Vec::new();
        let mut least = f32::MIN_POSITIVE;
        for (id, file) in self.files.iter().enumerate().filter(|&(id, _)| Some(id) != except) {
            let Some(file) = file else { continue };
            for (chunk, &score) in scores[first_chunks[id]..][..file.starts.len()].iter().enumerate() {
                if score < least {
                    continue;
                }
                // Ties go by path, so that the order of updates never shows.
                let rank = best.partition_point(|hit| {
                    hit.score > score || hit.score == score && hit.source.path <= file.source.path
                });
                best.insert(rank, file.hit(chunk, score));
                if best.len() > count {
                    least = best.pop().map_or(least, |hit| hit.score);
                }
            }
        }
        best
    }

    /// Every chunk of a text that the index does not hold, in order, scored as if it did.
    pub fn score_chunks(&self, query: &Query, source: &Arc<Source>) -> Vec<Hit> {
        let (weights, starts) = (self.terms_of(query), chunk_starts(&source.text));
        let mut counts = vec![0.0; weights.len()];
        let hit = |chunk| {
            let chunk = chunk_range(&starts, chunk, source);
            let mut length = 0.0;
            counts.fill(0.0);
            for term in terms(&source.text[chunk.clone()]) {
                length += 1.0;
                if let Ok(at) = weights.binary_search_by_key(&term, |(term, _)| *term) {
                    counts[at] += 1.0;
                }
            }
            let scores =
                weights.iter().zip(&counts).map(|((_, weight), &count)| weight * self.saturated(count, length));
            Hit { source: source.clone(), chunk, score: scores.sum() }
        };
        (0..starts.len()).map(hit).collect()
    }

    /// The chunks that hold the first of `terms`, or if they are more than `most`, the next term too, and so on. Each
    /// is followed by the chunk after it. There are none if the terms are too common.
    pub fn holding(&self, terms: impl Iterator<Item = Term>, most: usize) -> Vec<Hit> {
        let mut lists = Vec::new();
        for term in terms {
            lists.push(self.postings.of(term));
            lists.sort_by_key(|list| list.len());
            let in_all = |at: &_| lists[1..].iter().all(|list| list.contains(at));
            let places: Vec<_> =
                lists[0].iter().take(MOST_TRIED).map(Posting::place).filter(in_all).take(most + 1).collect();
            if places.len() <= most && lists[0].len() <= MOST_TRIED {
                let with_next = |(file, chunk): (_, u16)| {
                    let (file, chunk) = (self.file(file), usize::from(chunk));
                    (chunk..file.starts.len().min(chunk + 2)).map(|chunk| file.hit(chunk, 0.0))
                };
                return places.into_iter().flat_map(with_next).collect();
            }
        }
        Vec::new()
    }

    fn saturated(&self, count: f32, length: f32) -> f32 {
        let per_term = (self.chunk_count + 1) as f32 / (self.total_length + 1) as f32;
        count / (count + SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * per_term * length))
    }

    /// Each term once and in order, with its greatest weight times its rarity.
    fn terms_of(&self, query: &Query) -> Vec<(Term, f32)> {
        let mut all = query.terms.clone();
        if !query.unfinished.is_empty() {
            let names = self.names_beginning_with(&query.unfinished, MOST_COMPLETIONS);
            all.extend(names.into_iter().flat_map(terms).map(|term| (term, CURSOR_LINE_WEIGHT)));
        }
        all.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        all.dedup_by_key(|(term, _)| *term);
        for (term, weight) in &mut all {
            let holders = self.postings.of(*term).len() as f32;
            *weight *= (1.0 + (self.chunk_count as f32 - holders + 0.5) / (holders + 0.5)).ln();
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::index_of;
    use super::*;

    fn found(query: &str) -> Vec<String> {
        let index = index_of(&[
            ("kiln.py", "class Kiln:\n    def read_heat(self):\n        return self.probe\n"),
            ("wheel.py", "class Wheel:\n    def spin(self):\n        return self.motor\n"),
            ("here.py", "kiln = probe + motor\n"),
            ("empty.py", ""),
        ]);
        let hits = index.search(&Query::ending_at(query), Path::new("here.py"), 5);
        hits.iter().map(|hit| hit.source.label.clone()).collect()
    }

    #[test]
    fn a_rare_identifier_outranks_a_common_one_and_the_open_file_is_left_out() {
        assert_eq!(found("self.motor = "), ["wheel.py", "kiln.py"]);
        assert_eq!(found("kiln."), ["kiln.py"]);
        assert!(found("nothing.").is_empty());
    }

    #[test]
    fn lines_count_for_more_the_nearer_they_are() {
        assert_eq!(found("probe\n\nmotor\n"), ["wheel.py", "kiln.py"]);
        assert_eq!(found("motor\n\nprobe\n"), ["kiln.py", "wheel.py"]);
    }

    #[test]
    fn a_text_outside_the_index_scores_as_it_does_inside() {
        let index = index_of(&[("a.py", "kiln = kiln.probe + motor\n"), ("b.py", "motor.spin()\n")]);
        let query = Query::ending_at("motor\nkiln.");
        let inside = &index.search(&query, Path::new(""), 1)[0];
        assert!((index.score_chunks(&query, &inside.source)[0].score - inside.score).abs() < 1e-5);
    }

    #[test]
    fn a_common_term_is_narrowed_by_the_next() {
        let index = index_of(&[("a.py", "kiln.heat"), ("b.py", "wheel.heat"), ("c.py", "kiln.probe")]);
        let holding = |text, most| {
            index.holding(terms(text), most).iter().map(|hit| hit.source.label.clone()).collect::<String>()
        };
        assert_eq!([holding("heat kiln", 2), holding("heat kiln", 1), holding("heat", 1)], ["a.pyb.py", "a.py", ""]);
    }

    #[test]
    fn an_unfinished_word_finds_the_definitions_that_it_begins() {
        assert_eq!(found("x = read_h"), ["kiln.py"]);
        assert!(found("x = re").is_empty());
    }
}

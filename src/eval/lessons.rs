//! Retypes passages of a repository, and keeps what the copying network saw at each token.

use std::path::Path;

use anyhow::Result;
use fastrand::Rng;

use super::Task;
use crate::complete::{Request, Trial, Trigger};
use crate::context::Cursor;
use crate::copying::Lesson;
use crate::engine::Engine;
use crate::settings::Mode;

/// They share one prompt, as they would while typing, so that most of the time goes to lessons.
const PASSAGE_LINES: usize = 8;
/// Longer lines are data.
const MOST_LINE_CHARACTERS: usize = 160;

/// For each line from the task's hole on, a lesson for each token after a point that is drawn by chance.
pub async fn lessons(engine: &Engine, root: &Path, mut task: Task, random: &mut Rng) -> Result<Vec<Vec<Lesson>>> {
    let first = task.text.char_to_line(task.hole.start);
    let last = task.text.len_lines().min(first + PASSAGE_LINES) - 1;
    task.hole.end = task.text.line_to_char(last) + task.text.line(last).chars().take_while(|&end| end != '\n').count();
    let posed = task.pose(&engine.workspace, root, random.bool());
    let (mut text, mut at, mut lines) = (posed.text.clone(), task.hole.start, Vec::new());
    for (number, line) in task.truth().split('\n').enumerate() {
        let (length, indentation) =
            (line.trim_end().chars().count(), line.len() - line.trim_start_matches([' ', '\t']).len());
        if length > indentation && length <= MOST_LINE_CHARACTERS {
            let typed = [0, indentation, indentation, random.usize(indentation..length)]
                [if number == 0 { 0 } else { random.usize(..4) }];
            let (typed, truth) = line.split_at(line.char_indices().nth(typed).map_or(0, |(at, _)| at));
            let mut now = text.clone();
            now.insert(at, typed);
            let cursor =
                Cursor::new(posed.cursor.path.clone(), task.path.clone(), &now, at + typed.chars().count(), Vec::new());
            let trial =
                Trial { mix: Some(Mode::Auto.into()), truth: Some(truth.trim_end().into()), ..Trial::default() };
            let trigger = if number == 0 { Trigger::Invoked } else { Trigger::Automatic };
            lines.push(
                engine.complete(Request { trial, ..Request::new(cursor, Mode::Auto, trigger) }).answer().await?.lessons,
            );
        }
        text.insert(at, &format!("{line}\n"));
        at += line.chars().count() + 1;
    }
    Ok(lines)
}

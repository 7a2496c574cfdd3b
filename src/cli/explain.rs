//! What `--explain` prints.

use std::io::{self, Write};

use crate::complete::Answer;
use crate::context::Reason;

/// `key` is what was typed since the answer before, whose snippets are not shown again.
pub fn explain(out: &mut impl Write, answer: &Answer, key: Option<char>) -> io::Result<()> {
    let Answer { suggestion, snippets, positions, times, .. } = answer;
    if let Some(key) = key {
        writeln!(out, "\nAfter typing {key:?}: {:?}", suggestion.text)?;
    } else {
        writeln!(out, "{}\n", suggestion.text)?;
        writeln!(out, "Confidence: {:.0}%", 100.0 * answer.confidence)?;
        answer.alternatives.iter().try_for_each(|other| writeln!(out, "Or: {}", other.text))?;
        writeln!(out, "Snippets: {}", if snippets.is_empty() { "none" } else { "best first" })?;
        for snippet in snippets.iter() {
            let form = if snippet.ratio == 1 { "plain".into() } else { format!("compressed {}×", snippet.ratio) };
            let reason = match snippet.reason {
                Reason::Similar => "similar code",
                Reason::Definition => "a definition",
                Reason::Edit => "a recent edit",
            };
            let (path, line, tokens) = (&snippet.path, snippet.line, snippet.tokens);
            writeln!(out, "  {path}:{line}  {form}, {tokens} tokens in {} positions ({reason})", snippet.positions)?;
            snippet.text.trim_end().lines().try_for_each(|line| writeln!(out, "    │ {line}"))?;
        }
    }
    if suggestion.replaces > 0 {
        writeln!(out, "Replaces: {} after the cursor", suggestion.replaces)?;
    }
    let how = if answer.remembered { "(from memory)".into() } else { format!("(steps: {})", answer.steps) };
    let (read, reused, written) = (positions.read, positions.reused, positions.written);
    writeln!(out, "Positions: {read} read, {reused} reused, {written} written {how}")?;
    let stages = [
        ("wait", times.wait),
        ("retrieve", times.retrieve),
        ("compress", times.compress),
        ("read", times.read),
        ("copy", times.copy),
        ("write", times.write),
    ];
    let stages = stages.map(|(stage, time)| format!("{stage} {:.1}", time.milliseconds()));
    writeln!(out, "Time: {:.1} ms ({})", times.total.milliseconds(), stages.join(", "))
}

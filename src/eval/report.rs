//! The table of a run: a row for each mode.

use std::io::{self, Write};

use super::results::Outcome;
use super::{Scoring, Variant};

/// Every variant has outcomes for the same tasks, in the same order, and there is at least one.
pub fn report(out: &mut impl Write, variants: &[Variant], scoring: Scoring, outcomes: &[Outcome]) -> io::Result<()> {
    let first = &variants[0].name;
    let finer = if scoring == Scoring::Forced {
        format!("Loss | Loss against {first}")
    } else {
        "Edit similarity | Identifier match".into()
    };
    writeln!(out, "| Mode | Tasks | Exact match | Against {first} | {finer} | Positions | Median ms |")?;
    writeln!(out, "|---|---|---|---|---|---|---|---|")?;
    for Variant { name, .. } in variants {
        let of = |name: &str| outcomes.iter().filter(|outcome| outcome.key.mode == name).collect::<Vec<_>>();
        let (own, others) = (of(name), of(first));
        let column = |value: &dyn Fn(&Outcome) -> f64| own.iter().map(|outcome| value(outcome)).collect::<Vec<_>>();
        let against = |value: &dyn Fn(&Outcome) -> f64| {
            own.iter().zip(&others).map(|(own, other)| value(own) - value(other)).collect::<Vec<_>>()
        };
        let unless_first = |text: String| if name == first { String::new() } else { text };

        let exact = |outcome: &Outcome| outcome.scores.exact;
        let finer = if scoring == Scoring::Forced {
            let tokens = mean(&column(&|outcome| outcome.loss.unwrap_or_default().1 as f64)).max(1.0);
            let loss = |outcome: &Outcome| outcome.loss.unwrap_or_default().0 / tokens;
            let (change, error) = interval(&against(&loss));
            format!("{:.3} | {}", mean(&column(&loss)), unless_first(format!("{change:.3} ± {error:.3}")))
        } else {
            let (similarity, identifiers) =
                (column(&|outcome| outcome.scores.similarity), column(&|outcome| outcome.scores.identifiers));
            format!("{} | {}", percent(&similarity), percent(&identifiers))
        };
        let mut times: Vec<f64> = own.iter().filter_map(|outcome| outcome.milliseconds).collect();
        times.sort_by(f64::total_cmp);
        writeln!(
            out,
            "| {name} | {} | {} | {} | {finer} | {:.0} | {} |",
            own.len(),
            percent(&column(&exact)),
            unless_first(percent(&against(&exact))),
            mean(&column(&|outcome| outcome.positions as f64)),
            times.get(times.len() / 2).map_or(String::new(), |median| format!("{median:.0}")),
        )?;
    }
    Ok(())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The mean, with its 95% interval by the normal approximation.
fn interval(values: &[f64]) -> (f64, f64) {
    let (mean, count) = (mean(values), values.len() as f64);
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
    (mean, 1.96 * (variance / count).sqrt())
}

fn percent(values: &[f64]) -> String {
    let (mean, error) = interval(values);
    format!("{:.1} ± {:.1}", 100.0 * mean, 100.0 * error)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mean_comes_with_its_interval() {
        assert_eq!(super::percent(&[[1.0; 30].as_slice(), &[0.0; 70]].concat()), "30.0 ± 9.0");
    }
}

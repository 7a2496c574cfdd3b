//! A row of an evaluation: a mode and changes to it, as in `auto+copying=false+plain=256`.

use std::str::FromStr;

use anyhow::{Context as _, Result};
use clap::ValueEnum as _;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::baseline::Baseline;
use crate::context::Mix;
use crate::settings::Mode;

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// As it was written.
    pub name: String,
    pub mode: Mode,
    pub mix: Mix,
    /// What retrieves in place of our own search.
    pub baseline: Option<Baseline>,
    /// Take out all that follows the cursor.
    pub cut: bool,
    /// Search as the server would have, this many line breaks before the cursor.
    pub stale: Option<usize>,
}

impl FromStr for Variant {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        parse(name).map_err(|error| format!("{error:#}"))
    }
}

fn parse(name: &str) -> Result<Variant> {
    let mut parts = name.split('+');
    let modes = || Mode::value_variants().iter().map(Mode::to_string).collect::<Vec<_>>().join(", ");
    let mode = parts.next().and_then(|mode| Mode::from_str(mode, false).ok());
    let mode = mode.with_context(|| format!("it must begin with one of {}", modes()))?;
    let (mut mix, mut baseline, mut cut) = (serde_json::to_value(Mix::from(mode))?, Map::new(), false);
    let mut stale = None;
    for part in parts {
        let (key, value) = part.split_once('=').unwrap_or((part, "true"));
        let value = if key == "ratio" { None } else { value.parse().ok() }.unwrap_or_else(|| Value::from(value));
        match key {
            "cut" => cut = bool::deserialize(value).context(part.to_owned())?,
            "stale" => stale = Some(usize::deserialize(value).context(part.to_owned())?),
            "retriever" | "chunks" => drop(baseline.insert(key.into(), value)),
            _ => {
                mix[key] = value;
                Mix::deserialize(&mix).context(part.to_owned())?;
            }
        }
    }
    let baseline = (!baseline.is_empty()).then(|| Baseline::deserialize(Value::from(baseline))).transpose()?;
    Ok(Variant { name: name.into(), mode, mix: Mix::deserialize(mix)?, baseline, cut, stale })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Ratio;

    #[test]
    fn changes_apply_to_the_mode_and_a_bad_one_is_named() {
        let variant: Variant = "off+plain=256+ratio=8+copying+cut+chunks=late".parse().unwrap();
        assert_eq!(variant.mix, Mix { plain: 256, ratio: Ratio::Eight, copying: true, ..Mode::Off.into() });
        assert!(variant.cut && variant.baseline.is_some());
        for (name, cause) in [
            ("fast", "one of auto, off"),
            ("auto+palin=1", "`palin`"),
            ("auto+plain=lots", "plain=lots"),
            ("auto+ratio=5", "`4` or `8`"),
            ("auto+retriever=grep", "`jaccard`"),
        ] {
            let message = name.parse::<Variant>().unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}

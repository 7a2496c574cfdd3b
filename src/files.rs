//! What set-up, the statistics and the workspace all ask of the file system.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use etcetera::BaseStrategy;
use etcetera::base_strategy::choose_native_strategy;

pub fn cache_folder() -> Result<PathBuf> {
    own_folder("XDG_CACHE_HOME", |native| native.cache_dir())
}

pub fn state_folder() -> Result<PathBuf> {
    own_folder("XDG_STATE_HOME", |native| native.state_dir().unwrap_or_else(|| native.data_dir()))
}

/// The XDG variable counts on every platform.
fn own_folder(variable: &str, native: fn(&dyn BaseStrategy) -> PathBuf) -> Result<PathBuf> {
    let folder = match std::env::var_os(variable).map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => folder,
        _ => native(&choose_native_strategy().with_context(|| format!("there is no home folder; set {variable}"))?),
    };
    Ok(folder.join("repolc"))
}

/// When a file was last written to, if it is there.
pub fn written(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

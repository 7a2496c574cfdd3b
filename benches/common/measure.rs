//! Percentiles, and what a running process has used. The latter needs Linux.

use std::fs::read_to_string;
use std::time::Duration;

/// The median and the 95th percentile, in milliseconds.
pub fn percentiles(times: impl IntoIterator<Item = Duration>) -> Option<[f64; 2]> {
    let mut times = Vec::from_iter(times);
    times.sort();
    (!times.is_empty()).then(|| [50, 95].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1000.0))
}

pub fn cpu_seconds(process: u32) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = read_to_string(format!("/proc/{process}/stat")).unwrap();
    let user_and_system = stat.rsplit(')').next().unwrap().split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

pub fn peak_gigabytes(process: u32) -> f64 {
    gigabytes(process, "VmHWM:")
}

pub fn gigabytes(process: u32, field: &str) -> f64 {
    let status = read_to_string(format!("/proc/{process}/status")).unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB")).unwrap();
    size.trim().parse::<f64>().unwrap() * 1024.0 / 1e9
}

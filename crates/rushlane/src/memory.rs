//! An instance's memory size: its default, and how it is divided.

use rushlane_engine::Config;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::OpenError;

const MIN_BYTES: usize = 64 << 20;
const DEFAULT_BYTES: usize = 1 << 30;
const LANES_PER_GIB: usize = 10_000;
/// A claim takes about 2 KiB until it is answered, so those that wait take at most a quarter.
const BYTES_PER_WAITING_CLAIM: usize = 8 << 10;

/// Checks the size that was asked for, or else chooses the default.
pub(crate) fn choose(requested: Option<usize>) -> Result<usize, OpenError> {
    match requested {
        None => Ok(default_within(system_limit())),
        Some(bytes) if bytes >= MIN_BYTES => {
            if let Some(available) = system_limit().filter(|limit| bytes as u64 > *limit) {
                let available_mib = available >> 20;
                tracing::warn!(available_mib, "the memory size is more than this process can use");
            }
            Ok(bytes)
        }
        Some(bytes) => Err(OpenError::Invalid(format!(
            "the memory size must be at least {}MiB, not {bytes} bytes",
            MIN_BYTES >> 20
        ))),
    }
}

/// Sizes the engine's budgets. What they leave is for the lanes themselves, for a lag that urgent
/// writes have doubled, for requests and responses, and for the allocator.
pub(crate) fn divide(bytes: usize, config: Config) -> Config {
    Config {
        lag_bytes: bytes / 8,
        cache_bytes: bytes / 8,
        filter_bytes: bytes / 8,
        queue_weight: config.queue_weight.min(bytes / BYTES_PER_WAITING_CLAIM),
        max_lanes: (bytes >> 20) * LANES_PER_GIB / 1_024,
        ..config
    }
}

fn default_within(limit: Option<u64>) -> usize {
    let half = limit.and_then(|limit| usize::try_from(limit / 2).ok());
    half.map_or(DEFAULT_BYTES, |half| half.clamp(MIN_BYTES, DEFAULT_BYTES))
}

/// The memory of the machine, or the limit of this process's cgroup if that is less.
fn system_limit() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        let details = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
        system.process(pid)?.cgroup_limits()
    });
    // With cgroup v1, a container sees its own cgroup as the root, and not under its name.
    let cgroups = own.into_iter().chain(system.cgroup_limits());
    let limits = cgroups.map(|it| it.total_memory).chain([system.total_memory()]);
    // A platform that cannot tell reports zero.
    limits.filter(|&bytes| bytes > 0).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_half_of_the_limit_between_64_mib_and_1_gib() {
        for (limit_mib, expected_mib) in
            [(None, 1_024), (Some(24_000), 1_024), (Some(512), 256), (Some(100), 64)]
        {
            assert_eq!(default_within(limit_mib.map(|it| it << 20)) >> 20, expected_mib);
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn the_limit_is_known_on_linux() {
        assert!(system_limit().is_some_and(|bytes| bytes > MIN_BYTES as u64));
    }
}

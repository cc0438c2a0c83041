//! Child processes that cannot outlive their test.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::wait::eventually;

const LINES_SHOWN_ON_FAILURE: usize = 30;

/// A running program, with its output in a file. If the test fails, the end of that output is shown.
pub struct Process {
    program: String,
    child: Child,
    output: NamedTempFile,
}

impl Process {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || File::options().append(true).open(output.path()).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file()).stderr(file()).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self { program: format!("{command:?}"), child, output }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
    }

    /// Kills it with SIGKILL, and waits until it is gone.
    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    /// Waits until it ends by itself.
    pub async fn exit_status(&mut self) -> ExitStatus {
        eventually("a process to end", async || self.child.try_wait().unwrap()).await
    }

    /// Panics, with its output, if it has ended.
    pub fn assert_running(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "{}", self.output());
    }

    /// Waits until it has printed `text`. Panics if it ends first.
    pub async fn wait_for_output(&mut self, text: &str) {
        eventually(text, async || {
            let has_printed = self.output().contains(text);
            if !has_printed {
                self.assert_running();
            }
            has_printed.then_some(())
        })
        .await;
    }

    /// Everything that it has printed.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path()).unwrap()).into_owned()
    }

    /// Its peak resident memory in megabytes. This works only on Linux, and only while it runs.
    pub fn peak_memory_mb(&self) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1_024.0 / 1e6)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        // The file is about to be deleted, and a failure in CI leaves nothing else to go by.
        if std::thread::panicking() {
            let output = self.output();
            let lines = Vec::from_iter(output.lines());
            let last = &lines[lines.len().saturating_sub(LINES_SHOWN_ON_FAILURE)..];
            eprintln!("The last output of {}:\n{}", self.program, last.join("\n"));
        }
    }
}

/// A free port below the range that outgoing connections use, so it stays free across a restart.
pub fn free_port() -> u16 {
    static HANDED_OUT: AtomicU32 = AtomicU32::new(0);
    let next =
        || 15_000 + (std::process::id() % 100 * 150 + HANDED_OUT.fetch_add(1, Relaxed)) % 15_000;
    let mut ports = std::iter::repeat_with(|| next() as u16).take(1_000);
    ports.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).unwrap()
}

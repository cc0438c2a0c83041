//! Injects real faults under load. Clients record every answer, and the books must agree with those
//! answers afterwards.
//!
//! Each fault is injected `RUSHLANE_FAULT_ROUNDS` times, by default once. `scripts/bench-recovery`
//! also sets `RUSHLANE_RECOVERY_SECONDS`, a limit on the time to recover that only a quiet machine
//! can meet.

mod audit;
mod backups;
mod harness;
mod instances;
mod load;
mod mixed_workload;
mod orders;
mod relay;
mod stores;

//! The controller with no process and no clock, for tests and fuzzers.

#[cfg(test)]
mod cli;
pub mod dice;
#[cfg(test)]
mod failed_changes;
mod file_work;
#[cfg(test)]
mod hangs;
#[cfg(test)]
mod host;
#[cfg(test)]
mod orderings;
#[cfg(test)]
mod owners;
mod promises;
pub mod rig;
mod screen;
#[cfg(test)]
mod script;
mod visitors;
#[cfg(test)]
mod world;

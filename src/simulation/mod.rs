//! The controller with no process and no clock, for tests and fuzzers.

#[cfg(test)]
mod changes;
#[cfg(test)]
mod cli;
pub mod dice;
mod file_work;
#[cfg(test)]
mod host;
#[cfg(test)]
mod owners;
mod promises;
pub mod rig;
#[cfg(test)]
mod scenarios;
mod screen;
#[cfg(test)]
mod script;
#[cfg(test)]
mod stalls;
mod visitors;
#[cfg(test)]
mod world;

//! The controller with no process and no clock, for tests and fuzzers.

#[cfg(test)]
mod cli;
#[cfg(test)]
mod dice;
#[cfg(test)]
mod host;
mod promises;
pub mod rig;
#[cfg(test)]
mod scenarios;
#[cfg(test)]
mod script;
#[cfg(test)]
mod world;

//! The controller with no process and no clock, for tests and fuzzers.

#[cfg(test)]
mod cli;
mod dice;
#[cfg(test)]
mod host;
mod promises;
pub mod rig;
#[cfg(test)]
mod scenarios;
#[cfg(test)]
mod script;
mod visitors;
#[cfg(test)]
mod world;

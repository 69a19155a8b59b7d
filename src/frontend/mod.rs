//! The protocols that a host can speak. A front end decodes and encodes, and decides nothing else.

pub mod native;

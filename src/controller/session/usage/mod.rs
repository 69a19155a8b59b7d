//! Tokens, cost and quota.

pub mod metering;
pub mod meters;
pub mod spending;
pub mod totals;

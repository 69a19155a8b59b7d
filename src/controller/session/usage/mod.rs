//! Tokens, cost and quota.

pub mod metering;
mod meters;
mod spending;

#[derive(Default)]
pub struct SessionUsage {
    pub meters: meters::Meters,
    spending: spending::Spending,
}

//! A CLI that dies or prints nonsense, and a side that stops reading, cost no more than they must.

mod backpressure;
mod crashes;
mod older_clis;
mod tolerance;

//! The span under which a CLI puts its own OpenTelemetry spans.

use crate::process::environment::Environment;
use crate::wire::options::Options;

const PARENT: &str = "TRACEPARENT";
const STATE: &str = "TRACESTATE";

/// A span that `env` names wins. An inherited one is of whoever started the sidecar, and goes with its state.
pub fn joined(mut env: Environment, options: &Options) -> Environment {
    let is_named = options.env.as_ref().is_some_and(|variables| variables.contains_key(PARENT));
    if let Some(span) = options.trace_context.as_ref().filter(|_| !is_named) {
        env.set(PARENT, &span.traceparent);
        env.remove(STATE);
        span.tracestate.iter().for_each(|state| env.set(STATE, state));
    }
    env
}

"""Lets the CLI's OpenTelemetry spans join the caller's trace."""

import importlib
import sys

from . import wire


def current_trace() -> wire.TraceContext | None:
    if "opentelemetry.trace" not in sys.modules:
        return None  # A host that has not imported it has no span.
    propagation = importlib.import_module("opentelemetry.trace.propagation.tracecontext")
    headers: wire.TraceContext = {"traceparent": ""}
    propagation.TraceContextTextMapPropagator().inject(headers)
    return headers if headers["traceparent"] else None

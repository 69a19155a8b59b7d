import sys
from importlib import metadata
from pathlib import Path

FILE = "claude-sidecar.exe" if sys.platform == "win32" else "claude-sidecar"


def default_binary() -> str:
    """The binary that came in the wheel, or else the name to look up on PATH."""
    try:
        recorded = [Path(file.locate()) for file in metadata.files("claude-sidecar") or [] if file.name == FILE]
    except metadata.PackageNotFoundError:
        return FILE
    # `pip install --target` moves the binary after it has recorded its place.
    beside = Path(__file__).parent.parent / "bin" / FILE
    return next((str(path) for path in [beside, *recorded] if path.is_file()), FILE)

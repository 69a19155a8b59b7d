"""Puts the binary that scripts/package names into the wheel. Without one, the wheel is the client alone."""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeBinary(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters differ between releases.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if binary := os.environ.get("SIDECAR_WHEEL_BINARY"):
            build_data["shared_scripts"][binary] = Path(binary).name
            build_data["tag"] = f"py3-none-{os.environ['SIDECAR_WHEEL_PLATFORM']}"
            build_data["pure_python"] = False

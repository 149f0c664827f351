"""The command that runs a function of the recorder in any interpreter."""

from pathlib import Path

from scalelab.profiling import recorder


def recorder_command(python: list[str], function: str, *arguments: str) -> list[str]:
    """`function` is `module:name`, within the recorder."""
    return [*python, str(Path(recorder.__file__).with_name("launch.py")), function, *arguments]

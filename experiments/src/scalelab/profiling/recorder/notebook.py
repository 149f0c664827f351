"""What Jupyter gives a notebook, for the script that its cells were joined into."""

import builtins
import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def act_as_kernel(notebook: str) -> None:
    os.chdir(Path(notebook).parent)
    os.environ["MPLBACKEND"] = "agg"
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.use("agg")
    vars(builtins).update(display=_display, get_ipython=_get_ipython, __shell__=_shell)


def _display(*values: object, **_: object) -> None:
    print(*values, sep="\n")


def _get_ipython() -> Any:
    """A real shell on the script's own variables, for the magics that need one."""
    from IPython.core.interactiveshell import InteractiveShell

    return InteractiveShell.instance(user_module=sys.modules["__main__"])


def _shell(command: str, captures: bool) -> list[str]:
    """`!command`, with `{name}` and `$name` for the script's variables."""
    variables = {**sys._getframe(1).f_globals, **sys._getframe(1).f_locals}
    for name in sorted(variables, key=len, reverse=True):
        for spelling in (f"{{{name}}}", f"${name}"):
            if spelling in command:
                command = command.replace(spelling, str(variables[name]))
    done = subprocess.run(
        command, shell=True, text=True, stdout=subprocess.PIPE if captures else None
    )
    return (done.stdout or "").splitlines()

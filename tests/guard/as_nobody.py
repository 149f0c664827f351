"""Run by root: runs a command as an ordinary user, who can still reach Python and scalelab."""

import os
import sys
from pathlib import Path

from scalelab.guard import linux

NOBODY = 65534

linux.call("unshare", linux.CLONE_NEWNS)
linux.mount("", "/", linux.MS_REC | linux.MS_SLAVE)
needed = [Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[2]]
handles = {path: os.open(path, os.O_PATH) for path in needed}
closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 0o001}
for folder in closed:
    linux.mount("tmpfs", str(folder), 0, "tmpfs", "mode=755")
for path, handle in sorted(handles.items()):
    if not path.exists():
        path.mkdir(parents=True)
        linux.mount(f"/proc/self/fd/{handle}", str(path), linux.MS_BIND)
os.setgroups([])
os.setgid(NOBODY)
os.setuid(NOBODY)
os.execv(sys.argv[1], sys.argv[1:])

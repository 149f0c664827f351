"""Workspaces with tiny locks and an offline wheelhouse, for the real make, pip and pip-tools."""

import hashlib
import os
import shutil
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scalelab.scaffold.manifest import copy_workspace_files
from scalelab_env.interpreters import RUNNING
from scalelab_env.lockfile import Lock, Pin, render_lock

REPO = Path(__file__).parents[2]
TORCH = "2.13.0+cpu"
# Enough parties to one conflict to overflow its message.
PICKY = [f"picky{number}" for number in range(6)]
PACKAGES = [
    *((name, "1.0", "core>=1") for name in PICKY),
    ("core", "1.0"),
    ("core", "2.0"),
    ("alpha", "1.0", "core>=1"),
    ("beta", "1.0", "core<2"),
    ("gamma", "1.0", "core>=2"),
    ("front", "1.0", "beta"),
    ("hopeless", "1.0", "core>=9"),
    ("stray", "1.0"),
    ("stray", "2.0"),
    ("trainer", "1.0", "torch>=2"),
    ("gpu-runtime", "1.0"),
    # As on PyPI, the torch that pip would choose by itself is a CUDA build.
    ("torch", "2.14.0", "gpu-runtime"),
]


def write_wheel(folder, name, version, *requires, code="", tag="py3-none-any"):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        f"{module}.py": f"__version__ = {version!r}\n{code}",
        f"{info}/METADATA": "\n".join(metadata + [f"Requires-Dist: {r}" for r in requires]) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    return _pack(folder / f"{module}-{version}-py3-none-any.whl", info, files)


def repack(folder, *names):
    """Pins for wheels made of the installed `names` and of all that they require."""
    pins, waiting = {}, list(names)
    while waiting:
        installed = distribution(waiting.pop())
        name = canonicalize_name(installed.name)
        if name in pins:
            continue
        files = {
            str(file): file.read_binary()
            for file in installed.files
            if file.parts[0] != ".." and file.suffix != ".pyc" and file.name != "RECORD"
        }
        stem = f"{name.replace('-', '_')}-{installed.version}"
        info = next(file.parts[0] for file in installed.files if file.parts[1:] == ("WHEEL",))
        wheel = _pack(folder / f"{stem}-py3-none-any.whl", info, files)
        pins[name] = pin_of(wheel)
        needs = map(Requirement, installed.requires or [])
        waiting += [need.name for need in needs if not need.marker or need.marker.evaluate()]
    return [pins[name] for name in sorted(pins)]


def pin_of(wheel):
    name, version = wheel.name.split("-")[:2]
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    return Pin(canonicalize_name(name), version, hashes=(f"sha256:{digest}",))


def _pack(path, info, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    record = "".join(f'"{name}",,\n' for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in {**files, f"{info}/RECORD": record}.items():
            wheel.writestr(zipfile.ZipInfo(name), content)
    return path


def write_lock(requirements, name, asked, pins):
    """An `.in` file that asks for these names, and its lock, without the cost of compiling."""
    lock = Lock(list(pins))
    lock.inputs = {package: lock.answer(package) for package in asked}
    (requirements / f"{name}.in").write_text("".join(f"{package}\n" for package in asked))
    (requirements / f"{name}.txt").write_text(render_lock(lock, f"{name}.in"))


class Wheelhouse:
    def __init__(self, root):
        self.folder, self.toolbox = root / "wheels", root / "toolbox"
        self.toolbox.mkdir(parents=True)
        self.tools = repack(self.folder, "pip", "pip-tools", "hatchling")
        for package in PACKAGES:
            write_wheel(self.folder, *package)
        # Out of pip's sight, so that locking is seen to need no torch wheel.
        # It misstates its platform inside, which `pip check` objects to and a build must survive.
        index = root / "cpu-index" / "torch"
        self.torch = write_wheel(index, "torch", TORCH, "core", tag="py3-none-win32")
        (self.torch.parent / "index.html").write_text(f'<a href="{self.torch.name}">torch</a>')
        self.scalelab = write_wheel(root / "source", "scalelab", "0.0")
        # A constraint in the user's settings changes pip's words for "there is no local torch".
        (root / "constraints.txt").write_text("torch<3\n")
        self.variables = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_CONSTRAINT": str(root / "constraints.txt"),
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_FIND_LINKS": str(self.folder),
            "PIP_INDEX_URL": (root / "empty-index").as_uri(),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PYTHON": str(RUNNING.executable),
            "TORCH_INDEX": (root / "cpu-index").as_uri(),
        }

    def pin(self, name, version="1.0"):
        return pin_of(self.folder / f"{name}-{version}-py3-none-any.whl")

    def shrink(self, workspace, asked, pins):
        """Replace a workspace's requirements with ones that this wheelhouse can serve."""
        requirements = workspace / "requirements"
        write_lock(requirements, "runtime", asked, pins)
        write_lock(requirements, "dev", [], [])
        write_lock(requirements, "tools", ["hatchling", "pip", "pip-tools"], self.tools)
        (requirements / "torch.in").write_text("torch==2.13.0\ncore\n")
        (requirements / "torch.txt").write_text(f"{pin_of(self.torch)}\n")
        # The first test to need pip-tools builds it for the rest.
        (workspace / ".venvs").mkdir()
        (workspace / ".venvs" / f".tools-{RUNNING.version}").symlink_to(self.toolbox)

    def workspace(self, folder):
        """A workspace whose runtime is alpha 1.0 and core 1.0, although core 2.0 is on offer."""
        copy_workspace_files(REPO, folder)
        shutil.rmtree(folder / "kedro_project")
        self.shrink(folder, ["alpha"], [self.pin("alpha"), self.pin("core")])
        (folder / ".scalelab-source").write_text(str(self.scalelab))
        return folder


@cache
def wheelhouse(session_folder):
    return Wheelhouse(session_folder / "offline")

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import warm

from scalelab.guard.files import remove_own_folder
from scalelab.guard.linux import may_mount

AS_NOBODY = Path(__file__).with_name("as_nobody.py")


class Desk:
    """A user's working folder, home and temporary folder."""

    def __init__(self, top, guard, as_nobody):
        self.top, self.guard, self.as_nobody = top, guard, as_nobody
        self.cwd, self.home, self.tmp = (top / name for name in ("work", "home", "tmp"))
        for folder in (self.cwd, self.home, self.tmp):
            folder.mkdir()
        self.env = {**os.environ, "HOME": str(self.home), "TMPDIR": str(self.tmp), "COLUMNS": "400"}

    def write(self, files):
        for name, text in files.items():
            (self.cwd / name).parent.mkdir(parents=True, exist_ok=True)
            (self.cwd / name).write_text(text)

    def start(self, *command, owns_files=True):
        if self.as_nobody:
            if owns_files:
                subprocess.run(["chown", "-hR", "65534:65534", self.top], check=True)
            command = [sys.executable, AS_NOBODY, *command]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.cwd, env=self.env, **pipes)

    def scalelab(self, *words, is_awaited=False, **options):
        """One that is only awaited need not be a process of ours."""
        is_warm = is_awaited and not self.as_nobody
        cold = [Path(sys.executable).with_name("scalelab")]
        return self.start(*(warm.command("scalelab") if is_warm else cold), *words, **options)

    def start_profile(self, source, *flags, once=False, **options):
        (self.cwd / "job.py").write_text(source)
        flags = [*flags, *["--guard", self.guard] * ("--overwrite" not in flags)]
        if once:
            return self.scalelab("profile", *flags, "--", "job.py", **options)
        flags += ["--sizes", "10,40"]
        return self.scalelab("profile", *flags, "--", "job.py", "{size}", **options)

    def profile(self, source, *flags, **options):
        """What it printed."""
        process = self.start_profile(source, *flags, is_awaited=True, **options)
        screen = process.communicate()[0]
        assert process.returncode == 0, screen
        return screen

    def log(self, size):
        name = f"size-{size}.log" if size else "run.log"
        return max(self.cwd.glob(f"results/*/{name}")).read_text()

    def files(self):
        """Each file's bytes, or a link's target."""
        return {
            str(path.relative_to(self.cwd)): path.readlink()
            if path.is_symlink()
            else path.read_bytes()
            for path in self.cwd.rglob("*")
            if (path.is_symlink() or path.is_file())
            and not path.is_relative_to(self.cwd / "results")
        }


@pytest.fixture(params=["overlay", "journal"])
def guard(request):
    return request.param


@pytest.fixture
def new_desk(guard, guard_is_available):
    guard_is_available(guard)
    tops = []

    def make(as_nobody):
        """Only root can become another user. Any other is an ordinary one already."""
        tops.append(Path(tempfile.mkdtemp()).resolve())
        tops[-1].chmod(0o755)
        is_root = sys.platform == "linux" and os.geteuid() == 0 and may_mount()
        return Desk(tops[-1], guard, as_nobody and is_root)

    yield make
    for top in tops:
        remove_own_folder(str(top))


@pytest.fixture
def desk(new_desk, guard):
    """It is the overlay that an ordinary user sets up in another way than root does."""
    return new_desk(as_nobody=guard == "overlay")

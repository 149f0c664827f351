"""A script of many kinds of loop, of which its first argument chooses one."""

import re
from pathlib import Path


class Kinds:
    """`# blame x` marks the line to blame in the kind `x`, and `def sound_x` is a sound kind."""

    def __init__(self, name):
        self.source = (Path(__file__).parent / "scripts" / name).read_text()
        marks = (re.search(r"  # blame (\w+)", line) for line in self.source.splitlines())
        self.blamed = {mark[1]: number for number, mark in enumerate(marks, 1) if mark}
        self.sound = re.findall(r"def (sound_\w+)", self.source)

"""The profiler's accuracy on scripts that leak or slow down, and on their mended twins."""

from pathlib import Path

from scoring import score


def main():
    return score(Path(__file__).with_name("cases") / "one_run", goal=0.85)

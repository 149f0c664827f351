"""Kills, full disks, interrupts and runs that meet: each file stays whole."""

import signal

import psutil
import pytest

OLD_RECEIPT = b"tea 2\nrice 4\n"


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_kill_or_a_full_disk_fails_one_dataset_and_the_next_run_finishes(shops):
    shops.add("north", jam=1, nuts=2, tea=3)
    shops.add("south", eggs=1, oil=2)
    shops.add("west", tea=7)
    cues = [shops.cue("nuts.kill"), shops.cue("eggs.full")]
    datasets = shops.datasets("--all", "--jobs", "1")
    assert "killed by SIGKILL" in datasets["north"]["error"]
    assert "The disk is full" in datasets["south"]["error"]
    assert datasets["west"]["status"] == "ran"
    assert shops.files()["out/north/receipt.txt"] == OLD_RECEIPT
    assert shops.files()["out/south/receipt.txt"] == b"salt 8\nfigs 16\noil 32\n"

    for cue in cues:
        cue.unlink()
    assert "2 ran, 1 up to date" in shops.run("--all", "--jobs", "1").stdout
    assert shops.files()["out/north/receipt.txt"] == b"jam 2\nnuts 4\ntea 6\n"
    assert not list((shops.data / "out").rglob(".*"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_leaves_no_process_and_no_run(shops, stop):
    shops.add("north", jam=1, tea=3)
    shops.cue("jam.hold")
    command = shops.start("north")
    processes = shops.held("jam")
    command.send_signal(stop)
    result = shops.finish(command)
    shops.wait_until(lambda: all(map(has_ended, processes)))
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    assert shops.files()["out/north/receipt.txt"] == OLD_RECEIPT
    assert not list(shops.results.glob("*/run.json"))


def test_a_second_run_waits_and_then_finds_the_work_done(shops):
    shops.add("north", jam=1)
    hold = shops.cue("jam.hold")
    first = shops.start("north")
    shops.held("jam")
    second = shops.start("north")
    assert second.stderr.readline() == "Waiting for another run of north to finish.\n"
    hold.unlink()
    assert "north: ran" in shops.finish(first).stdout
    assert "north: up to date" in shops.finish(second).stdout

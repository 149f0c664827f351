"""Every file that was there is there afterwards, byte for byte: under both guards."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from processes import family_of, is_running, wait_until

TABLE = "n\n" + "".join(f"{n}\n" for n in range(90))


class Pause:
    """The script waits at `source`, once, for the test to act meanwhile. It takes --network."""

    def __init__(self, desk):
        path = str(desk.top / "socket")
        self._server = socket.create_server(path, family=socket.AF_UNIX)
        self._server.settimeout(60)
        self.source = (
            "import contextlib, os, socket\n"
            "with contextlib.suppress(ConnectionError), socket.socket(socket.AF_UNIX) as test:\n"
            f"    test.connect({path!r})\n"
            "    test.recv(1)\n"
        )

    def __enter__(self):
        self._script = self._server.accept()[0]

    def __exit__(self, *_):
        self._server.close()
        self._script.close()


def test_a_data_file_that_is_saved_back_appended_to_and_renamed_stays_whole(desk):
    desk.write({"a.csv": TABLE})
    source = (
        "import os\n"
        "count = lambda name: print(len(open(name).readlines()) - 1)\n"
        "with open('a.csv', 'a') as file: file.write('7\\n')\n"
        "count('a.csv')\n"
        "rows = open('a.csv').readlines()\n"
        "with open('a.csv', 'w') as file: file.writelines(rows[:-3])\n"
        "count('a.csv')\n"
        "os.rename('a.csv', 'b.csv')\n"
        "count('b.csv')\n"
    )
    desk.profile(source, "--data", "a.csv")
    assert desk.log(40).split() == ["41", "38", "38"]
    assert desk.files() == {"a.csv": TABLE.encode(), "job.py": source.encode()}


def test_parquet_files_and_partitions_are_not_overwritten(desk):
    frame = pd.DataFrame({"n": range(90), "part": [0, 1] * 45})
    frame.to_parquet(desk.cwd / "d.parquet")
    frame.to_parquet(desk.cwd / "parts", partition_cols=["part"], basename_template="p{i}")
    before = desk.files()
    screen = desk.profile(
        "import pandas as pd\n"
        "print(len(pd.read_parquet('parts')))\n"
        "frame = pd.read_parquet('d.parquet').head(4)\n"
        "frame.to_parquet('d.parquet')\n"
        "frame.to_parquet('parts', partition_cols=['part'], basename_template='p{i}')\n"
        "frame.to_parquet('parts', partition_cols=['part'])\n"
    )
    assert desk.log(40) == "90\n"
    assert desk.files() == before | {"job.py": desk.files()["job.py"]}
    assert "d.parquet, parts/part=0/p0" in screen


def test_input_that_another_program_moves_into_a_new_folder_is_not_deleted(desk):
    desk.write({"inbox/a.csv": TABLE})
    desk.profile("import os\nos.makedirs('done', exist_ok=True)\nos.system('mv inbox/* done')")
    assert desk.files()["inbox/a.csv"] == TABLE.encode()


def test_what_another_job_saves_meanwhile_stays(desk):
    pause = Pause(desk)
    source = "import os\nos.makedirs('ckpt', exist_ok=True)\nopen('ckpt/mine', 'w').close()\n"
    process = desk.start_profile(source + pause.source, "--network")
    with pause:
        desk.write({"ckpt/theirs": "another job's"})
        if desk.as_nobody:
            os.chown(desk.cwd / "ckpt", 65534, 65534)
    assert process.wait() == 0
    assert (desk.cwd / "ckpt/theirs").read_text() == "another job's"
    assert [*desk.cwd.glob("results/*/written/ckpt/mine")]


def test_a_name_that_was_taken_meanwhile_is_not_overwritten(desk):
    pause = Pause(desk)
    source = (
        "import sys\nwith open('out', 'w') as out: out.write('mine')\nif sys.argv[1] == '40':\n"
    )
    source += "".join(f" {line}\n" for line in pause.source.splitlines())
    process = desk.start_profile(source, "--network")
    with pause:
        desk.write({"out": "theirs"})
        (desk.cwd / "out").chmod(0o666)
        if desk.as_nobody:
            os.chown(desk.cwd / "out", 65534, 65534)
    assert process.wait() == 0, process.stdout.read()
    assert (desk.cwd / "out").read_text() == "theirs"


def test_an_edit_made_meanwhile_is_not_lost(desk):
    desk.write({"notes": "first"})
    pause = Pause(desk)
    process = desk.start_profile("file = open('notes', 'r+')\n" + pause.source, "--network")
    with pause:
        desk.write({"notes": "edited"})
    process.communicate()
    assert (desk.cwd / "notes").read_text() == "edited"


def test_hard_links_stay_linked_and_unchanged(desk):
    desk.write({"a": "real a", "c": "real c"})
    os.link(desk.cwd / "a", desk.cwd / "b")
    before = desk.files()
    desk.profile(
        "import os\n"
        "for name in 'ab':\n"
        "    with open(name, 'a') as file: file.write(name)\n"
        "os.remove('a')\n"
        "os.link('c', 'd')\n"
        "with open('d', 'a') as file: file.write('!')\n"
    )
    assert before.items() <= desk.files().items()
    assert (desk.cwd / "a").samefile(desk.cwd / "b")
    assert (desk.cwd / "d").read_text() == "real c!"


def test_a_folder_that_is_swapped_in_does_not_reach_the_next_size(desk):
    desk.write({"out/real": "real"})
    desk.profile(
        "import os, shutil, sys\n"
        "assert os.listdir('out') == ['real']\n"
        "os.mkdir('out.tmp'); open('out.tmp/' + sys.argv[1], 'w').close()\n"
        "shutil.rmtree('out'); os.rename('out.tmp', 'out')\n"
    )
    assert set(desk.files()) == {"job.py", "out/real"}


def test_a_sparse_file_stays_sparse(desk):
    with (desk.cwd / "sparse").open("wb") as file:
        file.truncate(2**30)
    desk.profile("with open('sparse', 'ab') as file: file.write(b'!')")
    assert (desk.cwd / "sparse").stat().st_size == 2**30
    assert sum(path.lstat().st_blocks for path in desk.top.rglob("*")) * 512 < 2**23


def test_a_name_that_is_not_utf8_is_spelt_out(desk):
    assert "new: caf\\xe9" in desk.profile("open(b'caf\\xe9', 'w').close()")
    assert (desk.cwd / os.fsdecode(b"caf\xe9")).exists()


def test_many_files_are_counted(desk):
    screen = desk.profile("for n in range(300): open(f'{n:03}', 'w').close()")
    assert "005 and 294 more" in screen


def test_what_a_kill_of_everything_leaves_behind_is_cleared_but_not_while_it_runs(desk):
    pause = Pause(desk)
    process = desk.start_profile("open('model.pt', 'w').write('x')\n" + pause.source, "--network")
    with pause:
        assert "Removed" not in desk.scalelab("recover").communicate()[0]
        [layers] = desk.tmp.glob(".scalelab-layers-*")
        for member in (family := family_of(process.pid)):
            os.kill(member, signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, family)))
    process.wait()
    # Another machine's, on a shared disk where its lock does not show.
    (theirs := desk.tmp / ".scalelab-layers-theirs").mkdir()
    (theirs / "lock-another-node").touch()
    assert f"Removed {layers}" in desk.scalelab("recover").communicate()[0]
    assert [*desk.tmp.glob(".scalelab-layers-*")] == [theirs]
    assert not (desk.cwd / "model.pt").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_no_process_no_run_and_no_damage(desk, number):
    desk.write({"model.pt": "trained"})
    pause = Pause(desk)
    source = (
        "import subprocess\n"
        "with open('model.pt', 'w') as file: file.write('x')\n"
        "subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
    )
    process = desk.start_profile(source + pause.source, "--network")
    with pause:
        family = family_of(process.pid)
        process.send_signal(number)
        assert process.wait() != 0
        wait_until(lambda: not any(map(is_running, family)))
    assert (desk.cwd / "model.pt").read_text() == "trained"
    assert list((desk.cwd / "results").glob("[!.]*" if number == signal.SIGKILL else "*")) == []


def test_the_view_covers_databases_shells_home_and_the_temporary_folder(desk):
    import sqlite3

    with sqlite3.connect(desk.cwd / "runs.db") as database:
        database.execute("create table runs (n)")
    desk.write({"tree/deep/file": "real", "../home/notes": "real", "../tmp/notes": "real"})
    desk.write({"a.csv": TABLE})
    before = desk.files()
    desk.profile(
        "import os, sqlite3, subprocess, sys\n"
        "from multiprocessing import shared_memory\n"
        "with sqlite3.connect('runs.db') as db: db.execute('insert into runs values (1)')\n"
        "subprocess.run([sys.executable, '-c', 'import os; os.rename(\"tree\", \"t\")'])\n"
        "os.system('cat t/deep/file; rm -r t; echo x >> ~/notes; echo x > $TMPDIR/notes')\n"
        "os.system('wc -l < a.csv')\n"
        "shared_memory.SharedMemory(create=True, size=10).unlink()\n"
        "print(os.getuid(), os.getcwd())\n",
        "--data",
        "a.csv",
    )
    user = 65534 if desk.as_nobody else os.getuid()
    assert desk.log(40) == f"real41\n{user} {desk.cwd}\n"
    assert before.items() <= desk.files().items()
    assert [(folder / "notes").read_text() for folder in (desk.home, desk.tmp)] == ["real"] * 2


def test_a_file_can_be_renamed_from_one_covered_place_to_another(desk):
    source = (
        "import os, tempfile\n"
        "handle, name = tempfile.mkstemp(dir='/var/tmp')\n"
        "os.write(handle, b'saved'); os.replace(name, 'out')\n"
    )
    desk.profile(source)
    assert (desk.cwd / "out").read_text() == "saved"


def test_files_of_another_owner_can_be_changed_in_the_view(desk):
    desk.write({"shared/log": "real"})
    for path in [desk.top, *desk.top.rglob("*")]:
        path.chmod(0o777)
    desk.profile("open('shared/log', 'a').write('!'); open('shared/new', 'w')", owns_files=False)
    assert (desk.cwd / "shared/log").read_text() == "real"
    assert [*desk.cwd.glob("results/*/written/shared/new")]


def test_a_mount_in_the_working_folder_is_covered_too(desk):
    if os.geteuid():
        pytest.skip("only root can mount")
    desk.write({"beside": "real", "folder/file": "real"})
    (volume := desk.cwd / "volume").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", volume], check=True)
    try:
        desk.write({"volume/file": "real"})
        before = desk.files()
        names = ["beside", "folder/file", "volume/file", "new"]
        screen = desk.profile(f"for name in {names}: open(name, 'w').close()")
        assert before.items() <= desk.files().items()
        assert "only in that view: beside, folder/file, volume/file" in screen
        assert "new: new" in screen
    finally:
        subprocess.run(["umount", volume], check=True)


def test_files_in_shared_memory_are_safe_and_the_runs_own_do_not_outlast_it(desk):
    name = f"/dev/shm/{desk.top.name}"
    Path(name).write_text("real")
    Path(name).chmod(0o666)
    try:
        desk.profile(f"import os\nos.system('cat {name}; echo > {name}; rm {name}; : > {name}2')")
        assert desk.log(40).startswith("real")
        assert Path(name).read_text() == "real"
        assert not Path(f"{name}2").exists()
    finally:
        Path(name).unlink()


def test_a_script_can_work_in_what_it_has_made(desk):
    desk.write({"/".join("abcdefgh") + "/deep": "real", "a/b/c/other/file": "real"})
    desk.profile(
        "import os, subprocess\n"
        "subprocess.run(['rm', '-r', 'a'], check=True)\n"
        "with open('made.py', 'w') as module: module.write('print(1)')\n"
        "import made\n"
        "os.makedirs('runs/1'); os.chdir('runs/1'); print(os.getcwd())\n"
        "os.system('cp /bin/echo .; ./echo 2; readlink /proc/self/cwd; ls ../..')\n",
        once=True,
    )
    here = f"{desk.cwd}/runs/1"
    seen = [word for word in desk.log(None).split() if word != "__pycache__"]
    assert sorted(seen) == sorted(["1", here, "2", here, "job.py", "made.py", "results", "runs"])
    assert (desk.cwd / "a/b/c/other/file").read_text() == "real"


def test_a_reader_sees_a_later_write_or_the_user_is_told(desk):
    desk.write({"log": ""})
    source = "old = open('log')\nwith open('log', 'a') as new: new.write('x')\nprint(old.read())"
    is_told = "log was open for reading" in desk.profile(source, once=True)
    assert (desk.log(None), is_told) == (
        ("x\n", False) if desk.guard == "overlay" else ("\n", True)
    )


def test_no_signal_fails_a_call_on_a_file(desk):
    desk.profile(
        "import os, signal\n"
        "signal.signal(signal.SIGALRM, lambda *_: None)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)\n"
        "for _ in range(500): os.mkdir('a'); os.rename('a', 'b'); os.stat('b'); os.rmdir('b')\n"
        "signal.setitimer(signal.ITIMER_REAL, 0)\n",
        once=True,
    )


def test_nothing_is_added_to_a_real_environment_repository_or_table(desk):
    desk.write({"table/_log/0.json": ""})
    desk.write({".venv/pyvenv.cfg": "", "../home/.cache/envs/tool/pyvenv.cfg": ""})
    installed = [".venv/bin/tool", ".venv/lib/site-packages/new.py", "../home/.local/bin/tool"]
    installed += ["../home/.cache/envs/tool/bin/tool", ".git/refs/heads/main", "table/_log/1.json"]
    kept = ["model.pt", "runs/1/model.pt", "../home/.cache/download"]
    desk.profile(
        f"import pathlib\nfor path in map(pathlib.Path, {installed + kept}):\n"
        "    path.parent.mkdir(parents=True, exist_ok=True); path.touch()"
    )
    assert [name for name in installed + kept if (desk.cwd / name).exists()] == kept
    assert len([*desk.cwd.glob("results/*/written/**/tool")]) == 4  # one is a folder


def test_without_namespaces_the_journal_runs_and_says_why(scalelab, tmp_path, guard_is_available):
    guard_is_available("overlay")
    (tmp_path / "job.py").write_text("pass")
    forbid = 'echo 0 > /proc/sys/user/max_mnt_namespaces; exec "$@"'
    command = [Path(sys.executable).with_name("scalelab"), "profile", "--sizes", "1,4"]

    def screen(*flags):
        words = ["unshare", "-Ur", "sh", "-c", forbid, "sh", *command, *flags, "job.py"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert "because this system allows none (unshare" in screen()
    assert "Use --guard journal" in screen("--guard", "overlay")


def test_where_nothing_can_guard_it_the_script_does_not_start(tmp_path):
    """A process that is traced already cannot be traced by the guard."""
    (tmp_path / "job.py").write_text("open('ran', 'w')")
    (tmp_path / "traced.py").write_text(
        "import os, sys\n"
        "from scalelab.guard import entry, plan\n"
        "entry.enter(plan.Plan('none', network=False, folder=os.getcwd()))\n"
        "os.execv(sys.executable, [sys.executable, '-m', 'scalelab', 'profile', *sys.argv[1:]])\n"
    )

    def profile(*flags):
        command = [sys.executable, "traced.py", *flags, "job.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    for flags in ([], ["--overwrite"], ["--network"]):
        done = profile(*flags)
        assert (done.returncode, (tmp_path / "ran").exists()) == (2, False)
        assert "--overwrite --network" in done.stderr
    assert profile("--overwrite", "--network").returncode == 0
    assert (tmp_path / "ran").exists()

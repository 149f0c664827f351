import errno
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from scalelab.cli.script_jobs import rerun
from scalelab.errors import BadInputError, ScalelabError
from scalelab.guard.guard import Guard
from scalelab.runs.reproduce import reproduce_run
from scalelab.runs.space import prune
from scalelab.runs.store import find_run
from scalelab.scripts.experiment import load_script_experiment
from scalelab.scripts.run import run_experiment

START = """\
import json, os, pathlib, sys, time
output = pathlib.Path(os.environ["SCALELAB_OUTPUT"])
def report(**metrics): (output / "metrics.json").write_text(json.dumps(metrics))
"""


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (home := tmp_path / "experiments/job").mkdir(parents=True)

    def write(source="", settings="", **files):
        (home / "job.py").write_text(START + textwrap.dedent(source))
        (home / "experiment.toml").write_text(f'kind = "run"\nscript = "job.py"\n{settings}')
        for name, text in files.items():
            (home / name.replace("_", ".")).write_text(text)
        return load_script_experiment("job")

    return write


def run(experiment, **overrides):
    return run_experiment(experiment, overrides, Path("results"))


def test_parameters_become_arguments(experiment):
    job = experiment(
        settings="""args = ["--lr={opt.lr}", "{sizes}", "s={sizes}", "{amp?--amp}", "{slow?-s}",
            "{title}", "{{title}}", '{"a": 1}', "{output}/m.pt", "$SCALELAB_OUTPUT"]
        [params]
        opt.lr = 0.1
        sizes = [1, 2]
        amp = false
        slow = false
        title = "a"
        """
    )
    assert job.command({"opt.lr": 1e-5, "amp": True, "title": "$(x) {amp}"}, Path("/o")) == [
        *("job.py", "--lr=1e-05", "1", "2", "s=[1,2]", "--amp", "$(x) {amp}", "{title}"),
        *('{"a": 1}', "/o/m.pt", "/o"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("arg = []", "Did you mean 'args'"),
        ('args = "--fast"', "args should be a valid list"),
        ('args = ["{sed}"]\n[params]\nseed = 1', "Did you mean {seed}"),
        ("[params]\nseed = 1\nargs = []", "Move `args` above"),
        ('module = "job"', "either a script or a module"),
        ('data = ["rows.csv"]', "no rows.csv"),
        ("metrics.loss = 'loss'", "one pair of brackets"),
        ("timeout = 0", "timeout"),
        ("[params", "experiment.toml"),
    ],
)
def test_a_mistake_in_the_file_is_named(experiment, settings, message):
    with pytest.raises(BadInputError) as refusal:
        experiment(settings=settings)
    assert message in str(refusal.value)


def test_a_parameter_that_would_not_reach_the_script_is_refused(experiment):
    with pytest.raises(BadInputError, match="seed would change nothing"):
        run(experiment(settings="params.seed = 0"), seed=1)
    assert not Path("results").exists()


def test_the_record_has_what_went_in_and_what_came_out(experiment):
    source = """
        import helper, subprocess
        subprocess.run([sys.executable, "child.py"])
        report(total=helper.total(open("rows.csv")) * int(sys.argv[1]), test={"loss": float("nan")})
        (output / "plots").mkdir()
        (output / "plots/a #1.png").write_text("picture")
        pathlib.Path("cache.bin").write_text(open("rows.csv").read())
        open("cache.bin").read()
        print("step 1 error 0.5\\rstep 2 error 0.25")
    """
    settings = "args = ['{k}']\nparams = {k = 1, other = 2}\nmetrics.error = 'error (\\S+)'"
    helper = "def total(rows): return sum(map(int, rows))"
    files = {"helper_py": helper, "child_py": "", "unused_py": "", "rows_csv": "1\n2\n"}
    saved = run(experiment(source, settings, **files), k=2)
    record = find_run(Path("results"), "job").record
    assert record["metrics"] == {"total": 6, "test": {"loss": None}, "error": 0.25}
    assert record["params"] == {"k": 2, "other": 2}
    assert [*record["outputs"]] == ["metrics.json", "plots/a #1.png"]
    names = {role: {Path(f).name for f in files} for role, files in record["digests"].items()}
    assert (names["code"], names["data"]) == ({"job.py", "helper.py", "child.py"}, {"rows.csv"})
    assert [note.rpartition(": ")[2] for note in record["notes"]] == ["cache.bin."]
    assert 'src="output/plots/a%20%231.png"' in (saved.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("1 / 0", "", "exit status 1. Its last line: ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", "", "memory runs out"),
        ("time.sleep(60)", "timeout = 2", "past its limit of 2 s"),
        ("(output / 'metrics.json').write_text('{')", "", "is not JSON"),
        ("(output / 'metrics.json').write_text('0.5')", "", "must name its figures"),
        ("", "metrics.loss = 'loss (.*)'", "printed no loss"),
    ],
)
def test_a_failure_is_recorded_with_the_files_so_far(experiment, source, settings, message):
    saved = run(experiment(f"(output / 'epoch-1.pt').touch()\n{source}", settings))
    assert saved.record["status"] == "failed"
    assert message in saved.record["failure"]["message"]
    assert (saved.folder / "output/epoch-1.pt").exists()


def test_ctrl_c_lets_the_script_save_and_keeps_what_it_saved(experiment):
    experiment("""
        try: print("ready"), time.sleep(60)
        except KeyboardInterrupt: report(epochs=3)
    """)
    command = [sys.executable, "-m", "scalelab", "run", "--json", "job"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A suite that a shell runs in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stderr.readline()
        time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        record = json.load(process.stdout)
    assert (process.returncode, record["status"], record["metrics"]) == (3, "failed", {"epochs": 3})


def test_a_link_among_the_outputs_still_leads_to_its_file(experiment):
    source = "(output / 'a.pt').write_text('a')\n(output / 'best.pt').symlink_to(output / 'a.pt')"
    assert (run(experiment(source)).folder / "output/best.pt").read_text() == "a"


def test_the_text_false_turns_no_switch_on(experiment):
    with pytest.raises(BadInputError, match="would turn --fast on"):
        run(experiment("", 'args = ["{fast?--fast}"]\n[params]\nfast = false'), fast="false")


def test_secrets_are_in_no_file_but_the_scripts_own(experiment):
    source = (
        "print(sys.argv)\n(output / 'args.txt').write_text(str(sys.argv))\nsys.exit(sys.argv[2])"
    )
    settings = """args = ["--api-key", "{api_key}", "{db}", "{token}"]
        [params]
        api_key = ""
        token = "hunter2-in-file"
        db = "postgres://me:hunter2/x@host/db"
    """
    source = f"report(config=sys.argv[2])\n(output / 'db.txt').write_text(sys.argv[3])\n{source}"
    saved = run(experiment(source, settings), api_key="hunter2\\given")
    files = [file for file in saved.folder.rglob("*") if file.is_file()]
    telling = {str(f.relative_to(saved.folder)) for f in files if b"hunter2" in f.read_bytes()}
    assert telling == {"output/args.txt", "output/db.txt", "output/metrics.json"}
    assert telling == set(saved.record["private"])


def test_it_reproduces_where_the_system_allows_no_overlay(experiment, monkeypatch):
    monkeypatch.setattr(Guard, "_try_overlay", lambda _: "this is a container")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    source = "open('model.txt', 'w').write('new')\nreport(a=1)\n(output / 'b').write_text('b')"
    saved = run(experiment(source))
    model = Path(experiment(source, model_txt="the real one").folder, "model.txt")
    assert reproduce_run(saved, rerun).succeeded
    assert model.read_text() == "the real one"


def test_it_reproduces_without_touching_your_files(experiment, make, scalelab, tmp_path):
    source = """
        pathlib.Path("model.txt").write_text(sys.argv[1])
        (output / "copy.txt").write_text(open("rows.csv").read())
        report(k=int(sys.argv[1]), token_length=len(sys.argv[2]), seconds=time.time())
    """
    settings = "args = ['{k}', '{token}']\nparams = {k = 1, token = 'hunter2'}\n"
    home = Path(experiment(source, settings, rows_csv="1").folder)
    done = make("run", f"EXPERIMENT={home}", "PARAMS=k=2", "NAME=two", f"RESULTS_DIR={home}/../r")
    assert "k 2" in done.stdout, done.stderr

    def reproduce():
        return scalelab("reproduce", "two", "--results-dir", home / "../r")

    experiment(source, f"varies = ['sec*']\n{settings}", model_txt="the real one")
    same = reproduce()
    assert "the same 2 metrics and 1 output file" in same.stdout, same.stdout + same.stderr
    assert (home / "model.txt").read_text() == "the real one"

    experiment(source, settings, rows_csv="2")
    different = reproduce()
    assert different.returncode == 1
    for line in ("copy.txt: sha256", "seconds: ", "`varies`", "rows.csv changed"):
        assert line in different.stdout


def test_a_full_disk_gets_a_sentence_and_keeps_the_scripts_files(experiment, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    job = experiment("report(a=1)")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ScalelabError, match=r"not recorded: .*No space.* Its files are in"):
        run(job)
    assert [*Path("results").glob("*/output/metrics.json")]
    assert prune(Path("results"), keep=0).freeable == 0


def test_what_is_watched_still_suits_torchs_compiler_and_pickle(experiment):
    source = """
        import pickle, torch
        assert pickle.loads(pickle.dumps([open, os.stat, os.fspath])) == [open, os.stat, os.fspath]
        report(a=torch.compile(lambda x: 2 * x, backend="eager")(torch.ones(())).item())
    """
    assert run(experiment(source)).record["metrics"] == {"a": 2}

"""People go on editing while a job runs. Its result must still be what its record says."""

import hashlib
import json
import os
import shutil
import signal

import psutil
import pytest

# Work stops at `wait` while there is a cue for its seed. Hidden folders count as no input.
WAIT = """
import os, time
def wait(seed):
    cues = __file__.rpartition("/project/")[0] + "/project/.cues"
    while os.path.exists(f"{cues}/hold-{seed}"):
        print(os.getpid(), file=open(f"{cues}/held", "a"), flush=True)
        time.sleep(0.05)
"""
NODES = """
import glob, os, subprocess
from pathlib import Path
from kedro.pipeline import Node, Pipeline
from shops.waiting import wait

def fit(source, rate, seed):
    wait(seed)
    from shops.late import FACTOR
    return {"loss": source * rate * FACTOR * int(Path(__file__).with_name("by.txt").read_text())}

def look():
    return LOOK

def register_pipelines():
    fitting = Node(fit, ["source", "params:rate", "params:seed"], "result")
    return {"__default__": Pipeline([fitting, Node(look, None, "seen")])}
"""
FILES = {
    ".cues/held": "",
    "src/shops/pipeline_registry.py": NODES.replace("LOOK", "0"),
    "src/shops/waiting.py": WAIT,
    "src/shops/late.py": "FACTOR = 1\n",
    "src/shops/by.txt": "1",
    "conf/base/parameters.yml": "rate: 1\nseed: 0\n",
    "conf/base/catalog.yml": """
source: {type: json.JSONDataset, filepath: "data/01_raw/${runtime_params:dataset}/data.json"}
result: {type: json.JSONDataset, filepath: "data/out/${runtime_params:dataset}/metrics.json"}
seen: {type: json.JSONDataset, filepath: "data/out/${runtime_params:dataset}/seen.json"}
""",
    "data/01_raw/a/data.json": "1",
    "extra/one.txt": "1",
    "job/experiment.toml": 'kind = "run"\nscript = "job.py"\nargs = ["{seed}"]\nparams.seed = 0',
    "job/waiting.py": WAIT,
    "job/late.py": "FACTOR = 1\n",
    "job/settings.yml": "1",
    "job/shards/1.txt": "1",
    "job/job.py": """
import glob, json, os, sys
from waiting import wait
total = sum(int(open(file).read()) for file in glob.glob("shards/*.txt"))
wait(sys.argv[1])
from late import FACTOR
loss = total * FACTOR * int(open("settings.yml").read()) * 1
json.dump({"loss": loss}, open(os.environ["SCALELAB_OUTPUT"] + "/metrics.json", "w"))
""",
}
SEEDS = ("--params", "seed=0,1,2", "--jobs", "1", "--json")


@pytest.fixture
def project(new_project):
    project = new_project(FILES)
    project.script = ("--experiment", project.root / "job")
    yield project
    project.stop()


def held(project, seed, *arguments, verb="sweep"):
    project.write(f".cues/hold-{seed}", "")
    command = project.start(*arguments, verb=verb, in_project=project.root / "job" not in arguments)
    project.wait_until(lambda: (project.root / ".cues/held").read_text())
    return command


def released(project, command):
    for hold in project.root.glob(".cues/hold-*"):
        hold.unlink()
    return project.finish(command)


def losses(result):
    return [trial["metrics"].get("loss") for trial in json.loads(result.stdout)["trials"]]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def recorded(result, role, name):
    digests = json.loads(result.stdout)["digests"][role]
    return next((digests[file] for file in digests if file.endswith(name)), None)


def has_ended(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_sweep_keeps_the_code_and_settings_that_it_began_with(project):
    command = held(project, 0, *SEEDS)
    project.write("data/01_raw/a/dataset.yml", "rate: 2")
    project.write("conf/local/parameters.yml", "rate: 3")
    project.write("conf/base/parameters.yml", "rate: 5\nseed: 0\n")
    project.write("src/shops/late.py", "FACTOR = 7\n")
    project.write("src/shops/by.txt", "11")
    result = released(project, command)
    assert (result.returncode, losses(result)) == (0, [1, 1, 1])
    assert recorded(result, "code", "late.py") == sha256("FACTOR = 1\n")
    assert recorded(result, "settings", "dataset.yml") is None
    assert json.loads(result.stdout)["settings"]["conf_files"] == {
        "base/parameters.yml": FILES["conf/base/parameters.yml"]
    }
    assert losses(project.run(*SEEDS, verb="sweep")) == [2 * 7 * 11] * 3


def test_data_that_is_replaced_under_a_sweep_is_never_mixed(project):
    command = held(project, 1, *SEEDS)
    project.write("data/01_raw/a/data.json", "2")
    result = released(project, command)
    assert "data.json changed during the sweep, so 2 of its trials run again" in result.stderr
    assert (result.returncode, losses(result)) == (0, [2, 2, 2])
    assert recorded(result, "data", "data.json") == sha256("2")
    project.write("data/01_raw/a/data.json", "1")
    assert losses(project.run(*SEEDS, verb="sweep")) == [1, 1, 1]


def test_data_that_changes_under_a_node_fails_it_even_if_it_changes_back(project):
    command = held(project, 0, "a", verb="pipeline")
    for text in ("2", "1"):
        project.write("data/01_raw/a/data.json", text)
    result = released(project, command)
    assert result.returncode == 1
    assert "01_raw/a/data.json changed while it was in use" in result.stderr
    assert "fit" in project.datasets("a")["a"]["nodes"]


@pytest.mark.parametrize(
    ("look", "changed", "reason"),
    [
        ("sorted(os.listdir('extra'))", "extra/two.txt", "extra changed"),
        ("len(glob.glob('extra/*.txt'))", "extra/two.txt", "extra changed"),
        ("len([*Path('extra').rglob('*')])", "extra/in/two.txt", "extra changed"),
        ("Path('extra/flag').exists()", "extra/flag", "extra/flag changed"),
        ("os.access('extra/flag', os.F_OK)", "extra/flag", "extra/flag changed"),
        ("os.path.getsize('extra/' + 'one.txt')", "extra/one.txt", "extra/one.txt changed"),
        (
            "__import__('pyarrow').OSFile('extra/one.txt').size()",
            "extra/one.txt",
            "one.txt changed",
        ),
        (
            "subprocess.getoutput('cat extra/*')",
            "extra/two.txt",
            "it starts cat, which may read anything",
        ),
        (
            "subprocess.getoutput('python -c \"import os; print(os.listdir(\\'extra\\'))\"')",
            "extra/two.txt",
            "extra changed",
        ),
    ],
)
def test_all_that_a_node_looks_at_counts(project, look, changed, reason):
    project.write("src/shops/pipeline_registry.py", NODES.replace("LOOK", look))
    project.run("a")
    before = project.files()
    assert ("a: up to date" in project.run("a").stdout) != ("starts" in reason)
    project.write(changed, "22")
    [(node, why)] = project.datasets("a")["a"]["nodes"].items()
    assert (node, reason in why) == ("look", True)
    assert project.files() != before


@pytest.mark.parametrize("look", ["os.getenv('SHOP' + 'S')", "dict(os.environ).get('SHOPS')"])
def test_a_variable_counts_and_only_its_digest_is_kept(project, monkeypatch, look):
    project.write("src/shops/pipeline_registry.py", NODES.replace("LOOK", f"len({look} or '')"))

    def run():
        return project.finish(project.start("a")).stdout

    run()
    monkeypatch.setenv("COLUMNS", "77")
    assert "a: up to date" in run()
    monkeypatch.setenv("SHOPS", "hunter2")
    assert "environment changed: " in run()
    assert project.files()["out/a/seen.json"] == b"7"
    assert not any(b"hunter2" in f.read_bytes() for f in project.root.rglob("*") if f.is_file())


def test_a_tag_vouches_for_a_node_that_starts_a_program(project):
    nodes = NODES.replace("LOOK", "os.system('true')").replace('"seen")', '"seen", tags="reuse")')
    project.write("src/shops/pipeline_registry.py", nodes)
    project.run("a")
    assert "a: up to date" in project.run("a").stdout


def test_a_copy_of_a_project_goes_by_its_own_side_files(project, new_project):
    project.write("src/shops/pipeline_registry.py", NODES.replace("LOOK", "os.listdir('extra')"))
    project.run("a")
    copy = new_project({}, "other/project")
    shutil.copytree(project.root, copy.root, dirs_exist_ok=True)
    assert "a: up to date" in copy.run("a").stdout
    copy.write("extra/two.txt", "")
    assert "a: ran" in copy.run("a").stdout


def test_a_scripts_sweep_keeps_its_code_and_settings(project):
    command = held(project, 0, *project.script, *SEEDS)
    project.edit("job/job.py", "* 1", "* 3")
    (project.root / "job/late.py").unlink()
    project.write("job/settings.yml", "7")
    result = released(project, command)
    assert (result.returncode, losses(result)) == (0, [1, 1, 1])
    assert recorded(result, "code", "job.py") == sha256(FILES["job/job.py"])
    assert recorded(result, "settings", "settings.yml") == sha256("1")


def test_an_edit_during_a_run_is_not_recorded_as_what_ran(project):
    os.system(f"git init -q '{project.root}'")
    command = held(project, 0, project.root / "job", "--json", verb="run")
    project.write("job/job.py", "edited")
    project.write("job/late.py", "edited")
    project.write("job/settings.yml", "9")
    result = released(project, command)
    assert json.loads(result.stdout)["metrics"] == {"loss": 1}
    assert recorded(result, "code", "late.py") == sha256("FACTOR = 1\n")
    [diff] = project.results.glob("*/uncommitted.diff")
    assert "+FACTOR = 1" in diff.read_text()
    assert "edited" not in diff.read_text()
    run = diff.parent.name
    assert "add CODE=recorded" in project.command("reproduce", run).stdout
    assert "Reproduced" in project.command("reproduce", run, "--code", "recorded").stdout
    assert (project.root / "job/job.py").read_text() == "edited"


@pytest.mark.parametrize("stop", [None, signal.SIGKILL])
def test_a_new_shard_is_never_mixed_with_trials_that_lacked_it(project, stop):
    command = held(project, 1, *project.script, *SEEDS)
    project.write("job/shards/2.txt", "10")
    if stop:
        command.send_signal(stop)
        trial = int((project.root / ".cues/held").read_text().split()[0])
        project.wait_until(lambda: has_ended(trial))
    result = released(project, command)
    if stop:
        result = project.command("sweep", *project.script, *SEEDS)
        assert "Trials that were done run again: shards changed." in result.stderr
    assert (result.returncode, losses(result)) == (0, [11, 11, 11])


def test_a_process_that_leaves_its_group_ends_with_a_killed_command(project):
    child = "[sys.executable, '-c', 'from waiting import wait; wait(0)'], start_new_session=True"
    project.write("job/job.py", f"import subprocess, sys\nsubprocess.run({child})")
    held(project, 0, project.root / "job", verb="run").kill()
    grandchild = int((project.root / ".cues/held").read_text().split()[0])
    project.wait_until(lambda: has_ended(grandchild))


def test_what_trials_themselves_write_is_neither_frozen_nor_an_input(project):
    project.write("job/log.yml", "")
    project.write(
        "job/job.py",
        """
import os, pyarrow, sys
earlier = open("log.yml").read()
open("log.yml", "w").write(earlier + sys.argv[1])
os.makedirs(f"logs/version_{len(os.listdir('logs')) if os.path.isdir('logs') else 0}")
with pyarrow.OSFile("best.bin", "w") as file:
    file.write(sys.argv[1].encode())
open("best.bin").read()
""",
    )
    result = project.command("sweep", *project.script, *SEEDS)
    assert (result.returncode, "again" in result.stderr) == (0, False)
    assert (project.root / "job/log.yml").read_text() == "012"


@pytest.mark.parametrize(
    "read",
    [
        "pyarrow.csv.read_csv('shards/' + '1.txt').column_names[0]",
        "pyarrow.OSFile('shards/1.txt').read()",
        "open('shards/1.txt', 'r+').read()",
    ],
)
def test_a_file_is_an_input_however_a_script_reads_it(project, read):
    project.write("job/shards/1.txt", "1\n")
    glob = 'sum(int(open(file).read()) for file in glob.glob("shards/*.txt"))'
    project.edit("job/job.py", glob, f"0\nimport pyarrow.csv\ntotal = int({read})")
    command = held(project, 1, *project.script, *SEEDS)
    project.write("job/shards/1.txt", "2\n")
    result = released(project, command)
    assert (result.returncode, losses(result)) == (0, [2, 2, 2])
    assert recorded(result, "data", "1.txt") == sha256("2\n")


def test_an_edit_that_a_script_would_overwrite_is_kept(project):
    project.edit("job/job.py", "loss =", 'open("settings.yml", "w").write("3")\nloss =')
    command = held(project, 0, project.root / "job", verb="run")
    project.write("job/settings.yml", "mine")
    shown = released(project, command).stdout
    [copy] = project.root.glob("job/*.edited-*")
    assert (copy.read_text(), copy.name in shown) == ("mine", True)


def test_a_script_sees_the_folders_that_it_renames(project):
    project.write("job/old/a.yml", "old")
    project.write("job/new/a.yml", "new")
    moves = "os.rename('old', 'older'), os.rename('new', 'old')"
    project.write("job/job.py", f"import os\n{moves}\nassert open('old/a.yml').read() == 'new'")
    assert project.command("run", project.root / "job").returncode == 0


def test_a_pack_with_a_node_of_its_own_reproduces_and_changes_nothing(new_project):
    registry = (
        "from kedro.framework.project import find_pipelines\n"
        "def register_pipelines(): return {'__default__': sum(find_pipelines().values())}"
    )
    node = "from kedro.pipeline import *\ndef create_pipeline(): return Pipeline([Node({})])"
    files = {f"project/{path}": text for path, text in FILES.items() if path[:4] == "conf"}
    files |= {"project/src/shops/pipeline_registry.py": registry}
    files |= dict.fromkeys(
        ["project/src/shops/pipelines/__init__.py", "requirements/src/scalelab_env/a"], ""
    )
    mine, theirs = (new_project({}, f"{name}/project") for name in ("mine", "theirs"))
    for workspace, own in ((mine, "abs, 'source', 'result'"), (theirs, "str, 'source', 'result'")):
        for path, text in files.items():
            workspace.write(f"../{path}", text)
        workspace.write(f"src/shops/pipelines/{own[:3]}/__init__.py", node.format(own))
    mine.write("data/01_raw/a/data.json", "-1")
    mine.run("a", "--name", "best")
    mine.command("pack", "best", "--with-data", "--output", pack := mine.root / "best.zip")
    theirs.command("unpack", pack.rename(theirs.root / "best.zip"))
    shutil.rmtree(mine.root.parent)
    before = theirs.files(".."), sorted(theirs.root.parent.rglob("*"))
    assert "Reproduced: 1 output" in theirs.command("reproduce", "best").stdout
    assert (theirs.files(".."), sorted(theirs.root.parent.rglob("*"))) == before

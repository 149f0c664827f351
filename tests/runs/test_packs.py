import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scalelab.cli.script_jobs import rerun
from scalelab.errors import BadInputError
from scalelab.runs.kept import Kept
from scalelab.runs.names import give_name
from scalelab.runs.packs.pack import pack_run
from scalelab.runs.packs.unpack import unpack_run
from scalelab.runs.reproduce import reproduce_run
from scalelab.runs.store import new_run
from scalelab.scripts.experiment import load_script_experiment
from scalelab.scripts.run import run_experiment

SCRIPT = """\
import json, os, sys
import helper
total = helper.FACTOR * sum(map(int, open("rows.csv"))) + len(sys.argv[1])
json.dump({"total": total}, open(os.environ["SCALELAB_OUTPUT"] + "/metrics.json", "w"))
"""
SETTINGS = 'kind = "run"\nscript = "job.py"\nargs = ["{token}"]\nparams.token = ""\n'
JOB = {"job.py": SCRIPT, "experiment.toml": SETTINGS, "rows.csv": "1\n2\n"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def unzipped(pack):
    with zipfile.ZipFile(pack) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def clones(tmp_path, monkeypatch):
    """My checkout, which is the working folder, and a colleague's clone of it."""
    mine, theirs = tmp_path / "mine", tmp_path / "theirs"
    write(mine, {"requirements/src/scalelab_env/__init__.py": "", ".gitignore": "private.py"})
    commit = "git -c user.name=T -c user.email=t@example.com -c commit.gpgsign=false commit -qm A"
    script = f"git init -q && git add . && {commit} && git clone -q . ../theirs"
    subprocess.run(script, shell=True, check=True, cwd=mine)
    monkeypatch.chdir(mine)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return mine, theirs


def run_job(home, helper="FACTOR = 2\n", **params):
    write(home, JOB | {"helper.py": helper})
    return run_experiment(load_script_experiment(str(home)), params, Path("results"))


@pytest.mark.parametrize("place", ["mine/experiments/job [1]", "elsewhere"])
def test_a_colleague_reproduces_work_that_was_never_committed(clones, tmp_path, monkeypatch, place):
    mine, theirs = clones
    run = run_job(tmp_path / place)
    give_name(run, "best")
    write(tmp_path / place, {"helper.py": "FACTOR = 3  # since the run\n"})
    pack_run(run, tmp_path / "small.zip", with_data=False)
    pack_run(run, tmp_path / "whole.zip", with_data=True)
    assert not any(name.endswith("rows.csv") for name in unzipped(tmp_path / "small.zip"))
    shutil.rmtree(tmp_path / place), shutil.rmtree(mine)

    monkeypatch.chdir(theirs)
    before = snapshot(theirs)
    came = unpack_run(tmp_path / "small.zip", Path("results")).run
    assert came.name == "best"
    assert {file.relative_to(theirs).parts[0] for file in snapshot(theirs).keys() - before} == {
        "results"
    }
    assert "rows.csv" in reproduce_run(came, rerun).error
    assert unpack_run(tmp_path / "whole.zip", Path("results")).was_here
    again = reproduce_run(came, rerun)
    assert (again.succeeded, again.again["metrics"], again.changes) == (True, {"total": 6}, [])


def test_a_colleagues_own_file_is_never_replaced(clones, tmp_path, monkeypatch):
    mine, theirs = clones
    pack_run(run_job(mine / "experiments/job"), tmp_path / "run.zip", with_data=True)
    write(theirs, {"experiments/job/rows.csv": "5\n"})
    monkeypatch.chdir(theirs)
    came = unpack_run(tmp_path / "run.zip", Path("results")).run
    before = snapshot(theirs)
    assert reproduce_run(came, rerun).succeeded
    write(theirs / "experiments/job", {"job.py": SCRIPT, "helper.py": "FACTOR = 2\n"})
    todays = reproduce_run(came, rerun, own_code=False)
    assert not todays.succeeded
    assert "Data file experiments/job/rows.csv changed" in todays.changes
    assert before.items() <= snapshot(theirs).items()


def test_no_secret_is_packed_and_it_can_be_given_again(clones, tmp_path):
    home = clones[0] / "experiments/job"
    write(home, {"private.py": "KEY = 'hunter2'"})
    leak = "open(os.environ['SCALELAB_OUTPUT'] + '/args.txt', 'w').write(sys.argv[1])"
    helper = f"import os, private, sys\nprint(sys.argv)\n{leak}\nFACTOR = 2\n"
    run = run_job(home, helper, token="hunter2")
    contents = pack_run(run, tmp_path / "run.zip", with_data=True)
    assert [*contents.left_out.values()] == [["output/args.txt"], ["experiments/job/private.py"]]
    assert not any(b"hunter2" in content for content in unzipped(tmp_path / "run.zip").values())
    assert reproduce_run(run, rerun, {"token": "hunter2"}).succeeded
    with pytest.raises(BadInputError, match="it masks token"):
        reproduce_run(run, rerun, {"seed": "1"})


def test_a_run_from_before_secrets_were_masked_is_masked_in_its_pack(clones, tmp_path):
    write(clones[0], {"private.py": "hunter2"})
    conf = {"conf/local/keys.txt": "hunter2", "conf/local/parameters.yml": "api_key: hunter2\n"}
    patch = "--- /dev/null\n+++ b/private.py\n@@ -0,0 +1 @@\n+hunter2\n"
    with new_run(Path("results"), "profile", "old") as draft:
        run = draft.save(draft.record())
    run.record.update(
        command=["job.py", "--api-key", "hunter2"],
        workspace=str(clones[0]),
        git={"commit": None, "dirty": True, "diff": "uncommitted.diff"},
        digests={"code": {"private.py": ""}, "settings": dict.fromkeys(conf, "")},
    )
    write(run.folder / "settings", conf)
    write(run.folder, {"run.json": json.dumps(run.record), "uncommitted.diff": patch})
    write(run.folder, {"report.html": "--api-key hunter2", "size-1.log": "hunter2"})
    pack_run(run, tmp_path / "run.zip", with_data=True)
    members = unzipped(tmp_path / "run.zip")
    assert [name for name, content in members.items() if b"hunter2" in content] == []
    assert members[f"{run.folder.name}/report.html"] == b"--api-key ****"


def test_data_that_changed_since_is_not_passed_off_as_the_runs(clones, tmp_path):
    run = run_job(clones[0] / "job")
    write(clones[0], {"job/rows.csv": "3\n"})
    with pytest.raises(BadInputError, match=r"rows\.csv has changed"):
        pack_run(run, tmp_path / "run.zip", with_data=True)
    assert not list(tmp_path.glob("*.*"))


@pytest.fixture
def pipeline_run(tmp_path):
    kept, outputs = Kept(tmp_path / "results"), {}
    for name in ("03_primary/a/data.csv", "06_models/a/model.pt"):
        write(tmp_path, {name: name})
        outputs[name] = kept.add(tmp_path / name)
    with new_run(tmp_path / "results", "pipeline", "a") as draft:
        write(draft.folder, {"report.html": "page"})
        return draft.save(draft.record(datasets={"a": {"outputs": outputs}}))


@pytest.mark.parametrize(("with_data", "expected"), [(False, [False, True]), (True, [True, True])])
def test_the_model_always_travels_and_tables_go_with_the_data(
    pipeline_run, tmp_path, with_data, expected
):
    pack_run(pipeline_run, tmp_path / "run.zip", with_data)
    unpack_run(tmp_path / "run.zip", tmp_path / "theirs")
    outputs = pipeline_run.record["datasets"]["a"]["outputs"].values()
    assert [Kept(tmp_path / "theirs").is_intact(sha256) for sha256 in outputs] == expected


def test_packing_replaces_only_a_pack_of_the_same_run(pipeline_run, tmp_path):
    for _ in range(2):
        pack_run(pipeline_run, tmp_path / "run.zip", with_data=False)
    with pytest.raises(BadInputError, match="exists"):
        pack_run(pipeline_run, tmp_path / "06_models/a/model.pt", with_data=False)


def test_a_name_that_is_taken_stays_with_its_run(pipeline_run, tmp_path):
    give_name(pipeline_run, "best")
    pack_run(pipeline_run, tmp_path / "run.zip", with_data=False)
    with new_run(tmp_path / "theirs", "run", "own") as draft:
        give_name(own := draft.save(draft.record()), "best")
    came = unpack_run(tmp_path / "run.zip", tmp_path / "theirs")
    assert (own.name, came.run.name) == ("best", None)
    assert "already named best" in came.lost_name


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "not one from `make pack`"),
        ({"format": 2, "files": 0}, "has format 2"),
        ({"id": "../up"}, "no run's id"),
        ({"files": {"../../up": ""}}, "outside the run's folder"),
        ({"files": {"/up": ""}}, "outside the run's folder"),
        ({"files": {"run.json": "0" * 64}}, "not as it was packed"),
        ({"files": {}}, "Cannot read"),
        ({"kept": ["../up"]}, "is missing"),
        ({"kept": 3}, "is damaged"),
    ],
)
def test_a_bad_pack_is_refused_and_leaves_nothing(pipeline_run, tmp_path, change, message):
    pack_run(pipeline_run, tmp_path / "run.zip", with_data=True)
    members = unzipped(tmp_path / "run.zip")
    manifest = json.loads(members.pop("scalelab-pack.json"))
    members |= {"scalelab-pack.json": json.dumps(manifest | change)} if change else {}
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    before = snapshot(tmp_path)
    with pytest.raises(BadInputError, match=message):
        unpack_run(tmp_path / "run.zip", tmp_path / "theirs")
    assert {file.name for file in snapshot(tmp_path).keys() - before} <= {"lock", ".gitignore"}


def test_another_run_with_the_same_id_is_left_alone(pipeline_run, tmp_path):
    pack_run(pipeline_run, tmp_path / "run.zip", with_data=True)
    write(pipeline_run.folder, {"run.json": json.dumps(pipeline_run.record | {"title": "other"})})
    with pytest.raises(BadInputError, match="another run with the same id"):
        unpack_run(tmp_path / "run.zip", tmp_path / "results")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_pack_damaged_anywhere_is_refused_or_whole(pipeline_run, tmp_path, place, bits, is_cut):
    if not (pack := tmp_path / "run.zip").exists():
        pack_run(pipeline_run, pack, with_data=True)
    content = bytearray(pack.read_bytes())
    content[at := int(place * len(content))] ^= bits
    (tmp_path / "bad.zip").write_bytes(content[:at] if is_cut else content)
    shutil.rmtree(tmp_path / "theirs", ignore_errors=True)
    try:
        run = unpack_run(tmp_path / "bad.zip", tmp_path / "theirs").run
    except BadInputError:
        assert not list(tmp_path.glob("theirs/[!.]*"))
    else:
        assert (run.record, (run.folder / "report.html").read_text()) == (
            pipeline_run.record,
            "page",
        )


def test_the_secrets_of_a_scripts_own_settings_reach_no_log_and_no_pack(clones, tmp_path):
    settings = {"a.yaml": "api_key: hunter2a", "b.ini": "[db]\npassword = hunter2b\n"}
    settings |= {"c.json": '{"token": "hunter2c"}', "prod.env": "DB_PASSWORD=hunter2d"}
    write(clones[0] / "job", settings)
    run = run_job(clones[0] / "job", f"FACTOR = 2\nfor n in {[*settings]}: print(open(n).read())")
    pack_run(run, tmp_path / "run.zip", with_data=True)
    members = unzipped(tmp_path / "run.zip")
    assert [name for name, content in members.items() if b"hunter2" in content] == []
    assert any(name.endswith("job/a.yaml") for name in members)


def test_scalelabs_own_files_are_not_the_users_code(clones, tmp_path):
    run = run_job(clones[0] / "job")
    run.record["digests"]["code"]["/env/site-packages/scalelab/tables/reader.py"] = ""
    assert "scalelab/tables" not in str(pack_run(run, tmp_path / "run.zip", with_data=False))

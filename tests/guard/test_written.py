"""What becomes of the files that a script writes, under both guards."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(params=["overlay", "journal"])
def profile(profile, request, guard_is_available):
    guard_is_available(request.param)
    return lambda source, *options: profile(
        source, *options, *([] if "--overwrite" in options else ["--guard", request.param])
    )


VANDAL = """
    import os, pathlib, shutil, sys
    open("written", "w").write("small")
    open("appended", "a").write("small")
    pathlib.Path("link").write_text("small")
    pathlib.Path("temporary").write_text("small")
    os.replace("temporary", "replaced")
    os.remove("removed")
    os.rename("renamed", "elsewhere")
    shutil.rmtree("tree")
    os.mkdir("out")
    left_open = open("out/new", "x")
    left_open.write(sys.argv[1])
"""
ORIGINALS = ["written", "appended", "linked", "replaced", "removed", "renamed", "tree/deep/file"]


@pytest.fixture
def originals(tmp_path):
    for name in ORIGINALS:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"real {name}")
    (tmp_path / "link").symlink_to("linked")

    def state():
        files = [tmp_path / name for name in ORIGINALS]
        return [(file.read_text(), file.stat().st_mtime_ns) for file in files]

    return state


@pytest.mark.parametrize("ending", ["", "    1 / 0"])
def test_existing_files_stay_as_they_were(profile, originals, tmp_path, ending):
    before = originals()
    done = profile(VANDAL + ending)
    assert done.returncode == (3 if ending else 0), done.stderr
    assert originals() == before
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "out/new").read_text() == ("100" if ending else "400")
    listed = {file["path"]: file["fate"] for file in done.record["files_written"]}
    assert listed == {**dict.fromkeys(ORIGINALS, "restored"), "out/new": "new", "elsewhere": "new"}


def test_overwrite_opts_out(profile, originals, tmp_path):
    record = profile("open('written', 'w').write('small')", "--overwrite").record
    assert (tmp_path / "written").read_text() == "small"
    assert record["files_written"] == [{"path": "written", "fate": "overwritten"}]


def test_a_cache_from_one_size_is_not_seen_at_the_next(profile):
    source = """
        import pathlib, sys
        cache = pathlib.Path("cache")
        if not cache.exists():
            cache.write_text(sys.argv[1])
        print(cache.read_text())
    """
    assert profile(source).log(400) == "400\n"


def test_what_is_saved_at_a_hidden_size_cannot_pass_for_real(profile, tmp_path):
    done = profile("ROWS = 9\nopen('cache', 'x').write(str(ROWS))", "--set", "ROWS")
    assert not (tmp_path / "cache").exists()
    assert (done.folder / "written/cache").read_text() == "400"
    assert done.record["files_written"] == [{"path": "cache", "fate": "moved"}]


def test_a_file_stays_whatever_took_its_place(profile, originals, tmp_path):
    source = """
        import os, shutil
        os.remove("written"); os.link("appended", "written")
        os.remove("removed"); os.mkdir("removed"); open("removed/inside", "w").close()
        shutil.rmtree("tree"); open("tree", "w").close()
        open("replaced", "w").close(); os.chmod("replaced", 0o444)
    """
    (tmp_path / "tree").chmod(0o700)
    before = originals()
    assert profile(source).returncode == 0
    assert originals() == before
    assert (tmp_path / "tree").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "replaced").stat().st_mode & 0o200


def test_joblib_workers_are_guarded(profile, originals):
    source = """
        from joblib import Parallel, delayed
        def append(text):
            with open("appended", "a") as file:
                file.write(text)
        Parallel(n_jobs=2)(delayed(append)("small") for _ in range(4))
    """
    before = originals()
    assert profile(source).record["files_written"] == [{"path": "appended", "fate": "restored"}]
    assert originals() == before


def test_native_writers_are_guarded(profile, originals):
    source = """
        import pyarrow.parquet, torch
        torch.save(torch.ones(3), "written")
        pyarrow.parquet.write_table(pyarrow.table({"a": [1]}), "replaced")
    """
    before = originals()
    done = profile(source)
    assert originals() == before
    assert [file["path"] for file in done.record["files_written"]] == ["replaced", "written"]


def test_two_profiles_at_once_do_not_see_each_other(profile, originals, tmp_path):
    (tmp_path / "job.py").write_text(
        "import pathlib, time\n"
        "assert pathlib.Path('written').read_text() == 'real written'\n"
        "pathlib.Path('written').write_text('small')\n"
        "time.sleep(0.2)\n"
    )
    before = originals()
    with ThreadPoolExecutor(2) as pool:
        assert [done.returncode for done in pool.map(profile, [None, None])] == [0, 0]
    assert originals() == before

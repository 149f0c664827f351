"""The commands of docs/loop.md, typed as they stand into a copy of the repository."""

import re
import shlex
import shutil
import subprocess

import warm


def test_the_tour_prints_what_the_page_shows(repo, tmp_path):
    page = (repo / "docs/loop.md").read_text()
    commands, shown = (re.findall(rf"```{kind}\n(.*?)```", page, re.S) for kind in ("sh", "text"))
    for part in ("kedro_project/conf", "kedro_project/src", "requirements"):
        shutil.copytree(repo / part, tmp_path / part)
    for file in ("Makefile", "kedro_project/pyproject.toml"):
        shutil.copy(repo / file, tmp_path / file)
    (tmp_path / "kedro_project/conf/local/parameters.yml").write_text("training: {epochs: 2}")
    ours = shlex.join(warm.command("scalelab", warm.TRAINING))
    borrow = f'make() {{ command make -o ready SCALELAB="{ours}" "$@"; }}\n'
    script = borrow + "".join(commands)
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert shown[0] in done.stdout
    assert " ".join(shown[1].split()[:7]) in " ".join(done.stdout.split())
    assert "prediction" in (tmp_path / "scored.csv").read_text().partition("\n")[0].split(",")

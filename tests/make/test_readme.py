"""The README's commands, typed as they stand into a copy of the repository."""

import re
import shutil
import subprocess

import pytest

TRAIN = """import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--rows", type=int)
for row in range(parser.parse_args().rows):
    pass
"""


def blocks(repo, language):
    return re.findall(rf"```{language}\n(.*?)```", (repo / "README.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def typed(repo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("readme")
    for part in (
        "kedro_project/conf",
        "kedro_project/src",
        "experiments/dataset_size",
        "requirements",
    ):
        shutil.copytree(repo / part, folder / part)
    for file in ("Makefile", "kedro_project/pyproject.toml"):
        shutil.copy(repo / file, folder / file)
    (folder / "train.py").write_text(TRAIN)
    rows = [f"{area},{'ab'[area % 2]},{3 * area + area % 7}" for area in range(100)]
    (folder / "sales.csv").write_text("\n".join(["area,shop,price", *rows]))
    # The copy borrows this environment. Building one is tested with `make env`.
    borrow = f'make() {{ command make -o ready BIN="{repo}/.venv/bin" "$@"; }}\n'
    script = borrow + "".join(blocks(repo, "sh"))
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_the_output_shown_is_what_is_printed(repo, typed):
    def without_times(text):
        return re.sub(r"[\d.]+ [mµ]?s( → [\d.]+ [mµ]?s)?", "TIME", " ".join(text.split()))

    [shown] = blocks(repo, "text")
    assert without_times(shown) in without_times(typed[1])


def test_each_command_leaves_its_result(typed):
    folder, printed = typed
    assert "train.py: ok" in printed
    for dataset in ("example_dataset", "sales"):
        assert (folder / f"kedro_project/data/06_models/{dataset}/model.pt").exists()
    assert (folder / "results/index.html").read_text().count('/report.html">') == 4


def test_links_between_the_pages_lead_somewhere(repo):
    for page in [repo / "README.md", *(repo / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"

import pytest
from offline import write_lock

from scalelab_env.differences import drift, locks_against_inputs
from scalelab_env.environment import find_environment
from scalelab_env.lockfile import Pin


@pytest.fixture
def requirements(tmp_path):
    (tmp_path / "requirements").mkdir()
    return tmp_path / "requirements"


@pytest.mark.parametrize(
    ("pin", "folders", "kinds"),
    [
        (Pin("a-b", "1.0"), ["A_b-1.0.0.dist-info", "scalelab-0.1.dist-info"], []),
        (Pin("a", "2024.7.4"), ["a-2024.07.04.dist-info"], []),
        (Pin("a", "1.10"), ["a-1.1.dist-info"], ["different"]),
        (Pin("a", "1.0"), ["a-1.0-py3.11.egg-info"], []),
        (Pin("a", "1.0"), ["a-1.0.dist-info", "a-2.0.dist-info"], ["different"]),
        (Pin("torch", "2.13.0+cpu"), ["torch-2.13.0.dist-info"], ["different"]),
        (Pin("a", "1.0", "os_name == 'nt'"), [], []),
        (Pin("a", "1.0", "os_name == 'nt'"), ["a-1.0.dist-info"], ["extra"]),
        (Pin("a", "1.0", "python_version < '3.11'"), [], ["missing"]),
    ],
)
def test_installed_packages_are_compared_as_pip_would(tmp_path, requirements, pin, folders, kinds):
    write_lock(requirements, "x", [], [pin])
    packages = tmp_path / ".venvs/x/lib/python3.10/site-packages"
    packages.mkdir(parents=True)
    (tmp_path / ".venvs/x/pyvenv.cfg").write_text("version = 3.10.13\n")
    for folder in folders:
        (packages / folder).mkdir()
    assert [difference.kind for difference in drift(tmp_path, "x")] == kinds


def test_a_stale_lock_names_each_package(tmp_path, requirements):
    asked = ["changed", "dropped", "edited", "kept"]
    write_lock(requirements, "x", asked, [Pin(name, "1.0") for name in asked])
    environment = find_environment(tmp_path, "x")
    assert locks_against_inputs(environment) == []

    (requirements / "x.in").write_text("kept\nadded\nchanged>=2\nedited\n")
    lock = requirements / "x.txt"
    lock.write_text(lock.read_text().replace("edited==1.0", "edited==0.5"))
    assert [problem.partition(":")[0] for problem in locks_against_inputs(environment)] == [
        "added is missing",
        "changed is different",
        "edited is different",
        "dropped is extra",
    ]

"""Sizes, data excerpts and `experiment.toml`, as people write them."""

import csv
import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scalelab.errors import BadInputError
from scalelab.profiling.measure.excerpts import write_excerpt
from scalelab.profiling.request import parse_size, parse_sizes
from scalelab.profiling.workflow.experiment import load_experiment


@given(st.lists(st.integers(1, 10**12), min_size=1), st.sampled_from([",", ", ", " "]))
def test_sizes_are_read_in_any_order(sizes, separator):
    assert parse_sizes(separator.join(f"{size:_}" for size in sizes)) == sorted(set(sizes))


@given(st.text(alphabet="0123456789.,ekm_- x٣", max_size=12))
def test_any_text_gives_sizes_or_a_message(text):
    try:
        assert all(isinstance(size, int) for size in parse_sizes(text))
    except BadInputError as error:
        assert "size" in str(error)


def test_spellings_of_a_size():
    assert {parse_size(word) for word in ("25000", "25_000", "25k", "2.5e4", "0.025M")} == {25000}
    for text in ("8,000,25,000", "1.5,6", "-1,4"):
        with pytest.raises(BadInputError):
            parse_sizes(text)


@settings(max_examples=60)
@given(
    rows=st.lists(st.tuples(*[st.text('ab é,;"\n', max_size=5)] * 2), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    data=st.data(),
)
def test_an_excerpt_is_the_header_and_the_first_records(
    tmp_path_factory, rows, delimiter, ending, encoding, data
):
    def as_bytes(records):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator=ending)
        writer.writerows([("x", "y"), *records])
        return text.getvalue().encode(encoding)

    folder, count = tmp_path_factory.mktemp("excerpt"), data.draw(st.integers(1, len(rows)))
    (folder / "all.csv").write_bytes(as_bytes(rows))
    write_excerpt(folder / "all.csv", folder / "first.csv", count, sys.executable)
    assert (folder / "first.csv").read_bytes() == as_bytes(rows[:count])


def test_blank_lines_are_no_records(tmp_path):
    (tmp_path / "all.jsonl").write_text('{"a": 1}\n\n{"a": 2}\n{"a": 3}\n')
    write_excerpt(tmp_path / "all.jsonl", tmp_path / "first.jsonl", 2, sys.executable)
    assert (tmp_path / "first.jsonl").read_text() == '{"a": 1}\n\n{"a": 2}\n'


def experiment(folder, text):
    (folder / "run.py").touch()
    (folder / "experiment.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return load_experiment(folder)


def test_variants_override_what_they_share(tmp_path):
    text = 'script = "run.py"\nsizes = [9, 3]\n[variants.a]\n[variants.b]\nmodule = "m"\nset = "N"'
    a, b = experiment(tmp_path, text).variants.values()
    assert (a.command, a.sizes) == (["run.py", "--size", "{size}"], [3, 9])
    assert (b.command, b.constant) == (["-m", "m"], "N")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('script = "run.py"\nsize = [1, 4]', "Did you mean 'sizes'"),
        ('script = "run.py"\nsizes = "1,4"', "a list of int"),
        ('script = "run.py"\nsizes = [4]', "different sizes"),
        ('script = "gone.py"\nsizes = [1, 4]', "no script gone.py"),
        ("sizes = [1, 4]", "either a script or a module"),
        ('script = "run.py"\nsizes = [1, 4]\n[variants."../x"]', "a plain word"),
        ("script = run.py", "line 1"),
    ],
)
def test_a_faulty_experiment_is_explained(tmp_path, text, message):
    with pytest.raises(BadInputError, match=message):
        experiment(tmp_path, text)

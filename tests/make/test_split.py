def test_split_prints_each_group_and_spares_a_persons_dataset(make, tmp_path):
    raw = tmp_path / "01_raw"
    for name in ("o'neil", "o'neil_0_to_5"):
        (raw / name).mkdir(parents=True)
        (raw / name / "data.csv").write_text("id,$(size)\na,-1\nb,-2\nc,3\nd,5\ne,\n")

    done = make("split", "SOURCE=o'neil", "BY=$(size)", "EDGES=-5,0,5", f"DATA_DIR={tmp_path}")

    assert done.stdout.splitlines()[1].split() == ["o'neil_-5_to_0", "2", "written"]
    assert "5 rows: 3 in a group, 2 in none" in done.stdout
    assert "1 row where '$(size)' is 5 or above (line 5)" in done.stdout
    assert (raw / "o'neil_-5_to_0/data.csv").read_text() == "id,$(size)\na,-1\nb,-2\n"
    assert done.returncode != 0
    assert "o'neil_0_to_5" in done.stderr
    assert (raw / "o'neil_0_to_5/data.csv").read_text().count("\n") == 6


def test_the_default_dataset_is_written_to_be_cut(make, tmp_path):
    done = make("split", "SOURCE=example_dataset", "BY=cultivar", f"DATA_DIR={tmp_path}")
    assert "178 rows: 178 in a group" in done.stdout, done.stderr

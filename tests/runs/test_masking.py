import json
import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from scalelab.runs.masking import Secrets, masked, unmasked


@pytest.mark.parametrize(
    "value",
    [
        ["--api-key", "hunter2"],
        ["--hf_token=hunter2"],
        ["--params", "seed=1 wandb.api_key=hunter2"],
        ["--params=db.password='a hunter2' seed=1"],
        ["--params=api_key=hunter2"],
        ["--args=--password hunter2 --size 3"],
        ["postgres://me:hunter/2hunter2@host/db"],
        ["https://host/file?sv=1&sig=hunter2"],
        ["https://host/file?X-Amz-Credential=hunter2&X-Amz-Signature=hunter2"],
        {"db": {"password": "hunter2"}},
        {"accessToken": ["hunter2", "hunter2b"]},
    ],
)
def test_a_secret_is_masked_however_it_is_given(value):
    assert "hunter2" not in str(masked(value))


@pytest.mark.parametrize(
    "value",
    [
        ["--key", "id", "--max-tokens", "9", "--tokenizer=bpe", "http://host:80/@scope"],
        ["--pad-token", "<pad>", "--use-auth-token", "--size", "3"],
        ["--api-key", "{api_key}", "the secret garden"],
        {"eos_token": 2, "use_auth_token": True, "api_key": "", "password": None},
    ],
)
def test_what_only_sounds_like_a_secret_is_kept(value):
    assert masked(value) == value


@pytest.mark.parametrize(
    ("name", "load", "text"),
    [
        ("a.yml", yaml.safe_load, "seed: 1\r\ndb:\r\n  password: a hunter2, b # ours\r\n"),
        ("a.yml", yaml.safe_load, "seed: 1\na: {token: hunter2, b: 2}\nb:\n- secret: 'hunter2'\n"),
        ("a.yml", yaml.safe_load, "seed: 1\na:\n  token: hunter2\nb:\n  token: hunter2b\n"),
        ("a.yml", yaml.safe_load, "password: >-\n  a\n  hunter2\n\nseed: 1\n"),
        ("a.yml", yaml.safe_load, "db:\n  pwd:\n    hunter2\nseed: 1\n# token: hunter2b\n"),
        ("a.yml", yaml.safe_load, "api_keys: [hunter2,\n  'hunter2b']\nseed: 1"),
        ("a.yml", yaml.safe_load, "api_keys:\n  north: hunter2\nseed: 1"),
        ("a.yml", yaml.safe_load, "a: &word hunter2\nseed: 1\npassword: *word\nb: é"),
        ("a.json", json.loads, '{"seed": 1, "api_key": "hunter2"}'),
        ("a.json", json.loads, '{\n\t"seed": 1,\n\t"passwords": [\n"hunter2"]}'),
        ("a.toml", tomllib.loads, 'seed = 1\n["a b"]\n"pwd" = """\nhunter2"""\ntoken = 12345'),
        ("a.toml", tomllib.loads, "seed = 1 # it's\napi_keys = [\n 'hunter2',\n]"),
        ("a.toml", tomllib.loads, 'seed = 1\napi_key="hunter2"\n'),
        ("a.toml", tomllib.loads, 'seed = 1\nargs = ["--token", "hunter2", "--secret=hunter2"]'),
    ],
)
def test_a_settings_file_stays_valid_and_todays_file_fills_it_in_again(name, load, text):
    kept = Secrets().in_file(name, text)
    assert "hunter2" not in kept
    assert load(kept)["seed"] == 1
    assert unmasked({"files": {name: kept}}, {f"conf/{name}": text}) == {"files": {name: text}}


def test_a_secret_is_filled_in_although_the_rest_of_the_file_has_changed():
    kept = Secrets().in_file("a.yml", "seed: 1\ndb: {pwd: hunter2}\n")
    filled = unmasked({"a.yml": kept}, {"a.yml": "db:\n  pwd: >-\n    hunter2\nseed: 2"})
    assert yaml.safe_load(filled["a.yml"]) == {"seed": 1, "db": {"pwd": "hunter2"}}


def test_a_file_that_cannot_be_parsed_is_kept_only_if_it_names_no_secret():
    assert "hunter2" not in Secrets().in_file("a.yml", "a: [\npassword: hunter2")
    assert Secrets().in_file("a.yml", "a: [") == "a: ["


NAMES = st.sampled_from(["seed", "a b", "é", "password", "api_keys", "pwd"])
TEXTS = st.text("ab é#:'\"\n[{-|>", max_size=8).map("value{}".format)
SETTINGS = st.dictionaries(
    NAMES, st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner))
)


@given(SETTINGS, st.sampled_from([None, "'", '"', "|", ">"]), st.booleans())
def test_however_yaml_spells_it_a_file_is_masked_as_its_values_are(settings, style, is_flow):
    text = yaml.safe_dump(settings, default_style=style, default_flow_style=is_flow, width=10)
    settings, kept = yaml.safe_load(text), Secrets().in_file("a.yml", text)
    assert yaml.safe_load(kept) == masked(settings)
    assert (
        yaml.safe_load(unmasked({"a.yml": kept}, {"a.yml": f"# new\n{text}"})["a.yml"]) == settings
    )


def test_a_reference_to_a_secret_is_no_secret():
    text = "token: ${oc.env:TOKEN}\npassword: null\nsecret:\n  length: 3\n"
    assert Secrets().in_file("a.yml", text) == text


def test_in_a_record_only_settings_and_messages_are_touched():
    facts = {"packages": {"get-secret": "1.0"}, "cwd": "/home/admin"}
    record = {"failure": {"message": "bad login admin"}, "settings": {"password": "admin"}}
    assert Secrets().in_record(record | facts) == facts | {
        "failure": {"message": "bad login ****"},
        "settings": {"password": "****"},
    }


def test_an_earlier_runs_secret_is_masked_where_a_message_quotes_it():
    record = {
        "datasets": {"a": {"reasons": ["PARAMS changed: from db.password=hunter2 to seed=1"]}}
    }
    (reason,) = Secrets().in_record(record)["datasets"]["a"]["reasons"]
    assert reason == "PARAMS changed: from db.password=**** to seed=1"

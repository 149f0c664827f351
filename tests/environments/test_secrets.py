import pytest

from scalelab_env import mask_arguments, redact


@pytest.mark.parametrize(
    "words",
    [
        ["--api-key", "hunter2"],
        ["--hf_token=hunter2"],
        ["wandb.api_key=hunter2"],
        ["--args=--password hunter2 --size 3"],
        ["postgres://me:hunter/2hunter2@host/db"],
        ["https://host/file?sv=1&sig=hunter2"],
    ],
)
def test_a_secret_in_an_argument_is_masked(words):
    assert "hunter2" not in redact(" ".join(mask_arguments(words)))


def test_what_only_sounds_like_a_secret_is_kept():
    words = ["--key", "id", "--max-tokens", "9", "--tokenizer=bpe", "http://host:80/@scope"]
    assert redact(" ".join(mask_arguments(words))) == " ".join(words)

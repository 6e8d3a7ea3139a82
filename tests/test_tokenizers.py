"""The ways to name a tokenizer."""

import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tokenizers
from huggingface_hub import hf_hub_download

import generate
import sdkfast
from support import BERT, EXAMPLE, GPT2, ROBERTA, T5, all_rows, definition, rows, run, write

SAMPLES = generate.samples("tokenizers", 60)


def test_a_name_a_folder_a_file_and_an_object_agree(convert, tmp_path):
    from transformers import AutoTokenizer

    named = convert(SAMPLES, tokenizer=ROBERTA)
    file = write(tmp_path / "mine.json", definition(ROBERTA).encode())
    others = [
        named.path / "tokenizer",
        str(file),
        tokenizers.Tokenizer.from_file(str(file)),
        AutoTokenizer.from_pretrained(ROBERTA),
    ]
    for other in others:
        assert all_rows(convert(SAMPLES, tokenizer=other)) == all_rows(named)


def test_each_task_may_have_its_own(convert):
    corpus = convert(SAMPLES, tokenizer=[ROBERTA, f"translation={T5}", "pos=none"])
    for task, tokenizer in {"relations": ROBERTA, "translations": T5, "pos": "none"}.items():
        assert rows(corpus, task) == rows(convert(SAMPLES, tokenizer=tokenizer), task)
    assert (corpus.path / "translations" / "tokenizer" / "tokenizer.json").read_text("utf-8") == definition(
        T5
    )


def test_a_model_with_only_vocab_txt(convert):
    from transformers import AutoTokenizer

    model = "dslim/bert-base-NER"
    assert all_rows(convert(SAMPLES, tokenizer=model)) == all_rows(
        convert(SAMPLES, tokenizer=AutoTokenizer.from_pretrained(model))
    )


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (BERT, 512),
        (GPT2, 1024),
        ("facebook/bart-large-cnn", 1024),
        ("sentence-transformers/all-MiniLM-L6-v2", 512),
    ],
)
def test_rows_end_at_the_models_limit_and_ignore_stored_padding(convert, model, limit):
    corpus = convert(
        [{"sentence": text, "sentiment": {"binary": 1}} for text in ("a", "a " * 2000)], tokenizer=model
    )
    short, long = corpus.table("sentiment_binary")["length"].to_pylist()
    assert (short <= 3, long) == (True, limit)


def test_robertas_two_spare_positions_are_not_counted(convert, tmp_path):
    write(tmp_path / "model" / "tokenizer.json", definition(ROBERTA).encode())
    write(tmp_path / "model" / "config.json", [{"model_type": "roberta", "max_position_embeddings": 66}])
    corpus = convert([{"sentence": "a " * 99, "sentiment": {"binary": 1}}], tokenizer=tmp_path / "model")
    assert corpus.table("sentiment_binary")["length"].to_pylist() == [64]


@pytest.mark.parametrize(
    "content", [b"", b"\xff", b"{}", b'{"model": {"type": "BPE", "vocab": {}, "merges": ["a b"]}}']
)
def test_a_broken_file_is_named(convert, tmp_path, content):
    with pytest.raises(sdkfast.TokenizerError, match=r"broken\.json"):
        convert(SAMPLES, tokenizer=write(tmp_path / "broken.json", content))


def test_a_language_token_on_both_sides_is_warned_of(convert):
    tokenizer = tokenizers.Tokenizer.from_str(definition(T5))
    tokenizer.add_special_tokens(["eng_Latn"])
    special = [("eng_Latn", tokenizer.token_to_id("eng_Latn"))]
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing("eng_Latn $A", special_tokens=special)
    with pytest.warns(sdkfast.DataWarning, match="eng_Latn"):
        convert(EXAMPLE.read_bytes(), tokenizer=tokenizer, tasks="translations")


@pytest.fixture
def empty_hub():
    """A hub that has nothing, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def convert_through(endpoint, tmp_path, model, **variables):
    environment = os.environ | {"HF_ENDPOINT": endpoint, "no_proxy": "127.0.0.1", **variables}
    return run("convert", EXAMPLE, tmp_path / "out", "--tokenizer", model, "--json", env=environment)


def test_a_cached_tokenizer_needs_no_network(empty_hub, tmp_path):
    endpoint, asked = empty_hub
    for file in ("tokenizer_config.json", "tokenizer.json"):
        hf_hub_download(BERT, file)
    assert (convert_through(endpoint, tmp_path, BERT).returncode, asked) == (0, [])


def test_a_model_that_the_hub_lacks(empty_hub, tmp_path):
    result = convert_through(empty_hub[0], tmp_path, "nobody/nothing", HF_HUB_CACHE=str(tmp_path / "cache"))
    assert result.returncode == 2
    assert "'nobody/nothing'; check the name" in json.loads(result.stdout)["error"]


def test_an_unreachable_hub_names_the_ways_out(tmp_path):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}"
        result = convert_through(endpoint, tmp_path, BERT, HF_HUB_CACHE=str(tmp_path / "cache"))
    assert result.returncode == 2
    assert "--tokenizer PATH" in result.stderr
    assert "--tokenizer none" in result.stderr
    assert not (tmp_path / "out").exists()

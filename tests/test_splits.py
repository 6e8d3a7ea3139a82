import random

import pytest
import xxhash

import sdkfast
from support import rows, tagged, write

SHARES = {"train": 0.8, "validation": 0.1, "test": 0.1}


def documented_split(key, seed=0):
    place = (xxhash.xxh3_64_intdigest(key.encode(), seed) >> 11) / 2**53
    return "train" if place < 0.8 else "validation" if place < 0.9 else "test"


def splits_by_sentence(corpus, task):
    return {
        " ".join(row["words"]): split for split in corpus.splits(task) for row in rows(corpus, task, split)
    }


@pytest.mark.parametrize("seed", [0, 2**64 - 1])
def test_the_split_follows_the_documented_hash_in_every_task_and_order(convert, seed):
    samples = [tagged(number) for number in range(500)]
    expected = {sample["sentence"]: documented_split(sample["sentence"], seed) for sample in samples}
    random.Random(0).shuffle(samples)
    corpus = convert(samples, split="train=0.8,validation=0.1,test=0.1", seed=seed)
    assert list(corpus.splits("pos")) == list(SHARES)
    assert splits_by_sentence(corpus, "pos") == splits_by_sentence(corpus, "sentiment_binary") == expected


def test_a_field_can_be_hashed_instead(convert):
    samples = [tagged(number) | {"doc": f"d{number // 10}"} for number in range(300)]
    corpus = convert([*samples, tagged(-1)], split=SHARES, split_by="doc")
    assert splits_by_sentence(corpus, "pos") == {
        one["sentence"]: documented_split(one["doc"]) for one in samples
    }
    assert corpus.problems == {"wrong-type": 1}


def linked(number, other):
    reference = {"sentence_1_entity": "Ada", "sentence_2_entity": "Ada", "coreferent": True}
    return tagged(number) | {
        "coreference": [{"sentence_2": tagged(other)["sentence"], "references": [reference]}]
    }


def test_links_keep_chains_together(convert):
    samples = [tagged(number) if number % 4 == 3 else linked(number, number + 1) for number in range(400)]
    assert convert(samples, split=SHARES).problems["split-leak"] > 50
    corpus = convert(samples, split=SHARES, split_by="links")
    found = splits_by_sentence(corpus, "pos")
    chains = [{found[tagged(first + step)["sentence"]] for step in range(4)} for first in range(0, 400, 4)]
    assert all(len(chain) == 1 for chain in chains)
    assert 65 < chains.count({"train"}) < 95
    assert corpus.problems == {}


def test_named_inputs_are_splits_and_empty_ones_are_left_out(tmp_path):
    one, two = (write(tmp_path / f"{number}.jsonl", map(tagged, range(number))) for number in (1, 2))
    empty = write(tmp_path / "empty.jsonl", [])
    for index, inputs in enumerate(
        [{"test": one, "train": [two, one], "dev": empty}, [f"test={one}", two, one]]
    ):
        corpus = sdkfast.convert(inputs, tmp_path / f"out-{index}", tokenizer="none")
        assert corpus.splits("pos") == {"test": 1, "train": 3}
        assert corpus.table("pos", "train")["source"].to_pylist() == [1, 1, 2]


@pytest.mark.parametrize("split", ["train=0.5", "train", "a=0.5,a=0.5", "../x=1", "a=1.5,b=-0.5", "a=nan"])
def test_bad_shares_are_refused(convert, split):
    with pytest.raises(sdkfast.UsageError, match="split"):
        convert([tagged(1)], split=split)

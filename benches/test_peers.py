"""The whole job against other tools' parts of it."""

from __future__ import annotations

import datasets
import pytest

import chart
import recipe
import sdkfast
from bench import BERT, EXAMPLE, ROBERTA, XLM_R, Bench


def test_tagging_against_every_peer(bench: Bench) -> None:
    if bench.options.input:
        pytest.skip("the usual recipe needs valid entity and POS tags on every line")
    source = bench.corpus("tagging")
    ours, usual = bench.ours(source, "--strict"), bench.peer("datasets_map", source)
    usual.most_runs = 1
    others = [bench.peer(name, source) for name in ("pyarrow", "polars", "nanotoken", "tokenizers_1", "copy")]
    bench.compare("tagging, multilingual BERT, every peer", ours, usual, *others)

    corpus, theirs = sdkfast.load(ours.out), datasets.load_from_disk(str(usual.out / "rows")).data.table
    for task in recipe.TASKS:
        table = corpus.table(task)
        assert table["input_ids"].equals(theirs["input_ids"].cast(table["input_ids"].type))
        assert table["labels"].equals(theirs[task].cast(table["labels"].type))
    if bench.options.chart:
        chart.draw([ours, usual, *others], source.stat().st_size, bench.options.chart)


@pytest.mark.parametrize(
    ("profile", "model", "peers"),
    [
        pytest.param("tagging", BERT, ["pyarrow"], id="tagging-bert"),
        pytest.param("mixed", BERT, ["pyarrow", "polars", "nanotoken"], id="mixed-bert"),
        pytest.param("tagging", ROBERTA, ["pyarrow", "gigatoken"], id="tagging-roberta"),
        pytest.param("mixed", ROBERTA, ["pyarrow", "gigatoken"], id="mixed-roberta"),
        pytest.param("tagging", XLM_R, ["pyarrow"], id="tagging-xlmr"),
        pytest.param("mixed", XLM_R, ["pyarrow"], id="mixed-xlmr"),
    ],
)
def test_against_parsing(bench: Bench, profile: str, model: str, peers: list[str]) -> None:
    if bench.options.input and profile == "tagging":
        pytest.skip("your own input runs once, as the mixed corpus")
    source = bench.corpus(profile)
    ours = bench.ours(source, "--tokenizer", model, *([] if bench.options.input else ["--strict"]))
    bench.compare(f"{source.name}, {model}", ours, *(bench.peer(name, source, model) for name in peers))


def test_start_up(bench: Bench) -> None:
    others = [
        bench.ours(EXAMPLE, "--tokenizer", model, name=model.partition("/")[2]) for model in (ROBERTA, XLM_R)
    ]
    bench.compare("the example file", bench.ours(EXAMPLE), bench.peer("import_pyarrow", EXAMPLE), *others)

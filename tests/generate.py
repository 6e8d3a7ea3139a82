"""Seeded samples that are well-formed JSON and otherwise as awkward as can be."""

import random
import unicodedata

from reference import text as texts
from reference.labels import ENTITY_TAGS, LABELS

PLAIN = """the the a of in he She it Ada Byron Acme Acme's Labs London founded sold unbelievably , . ( ) @ #
    don't they'll it's 1975 3.14 e-mail U.S. anti-competitive “quoted” ‘so’ O’Neil x
    internationalization""".split()
AWKWARD = [
    *"café cafe\u0301 Straße İstanbul ΟΔΟΣ naïve ǅ Ångström \u0301 a\u0323\u0307".split(),
    *"ﬁne ½ ™ ㎏ ¨ ｆｕｌｌ".split(),
    *"東京 東京大学は 我爱北京。 カタカナー ｶﾞｷﾞ 한국어 Gates와 ภาษาไทย สวัสดี العربية مُحَمَّد".split(),
    *"Привет достопримечательность हिन्दी".split(),
    *"😀 👍🏽 👨‍👩‍👧 🇩🇪 ❤️ 𝒳 𠀀 ▁ ▁a ## ##ing Ġ \u0600 \U0001d15e\u302e".split(" "),
    *[
        "\x00",
        "\x01",
        "\x01Acme",
        "a\x7fb",
        "\x1c",
        "\u200b",
        "a\u200bb",
        "\ufeff",
        "\ufffd",
        "\xad",
        "ﬁ\x02x",
    ],
    *"[CLS] [SEP] [MASK] a[UNK]b <s> </s> <mask> x<pad> <unk> <|endoftext|> <extra_id_0> [E1]".split(),
    *["z" * 120, "ab" * 200, '"', "\\", "=1+1"],
]
GAPS = [
    "  ",
    "   ",
    "\t",
    "\n",
    "\r\n",
    " \n ",
    "\xa0",
    " \xa0 ",
    "\u3000",
    "\u2003",
    "\x0b",
    "\x0c",
    "\x85",
    "\u2028",
]


def sentence(rng):
    odd_words, odd_gaps = rng.choice([0, 0, 0.1, 0.5]), rng.choice([0, 0, 0.1, 0.5])
    text = rng.choice([*GAPS, " "]) if rng.random() < odd_gaps else ""
    count = rng.choice([1, 2, 5, 9, 14, 40])
    for index in range(count):
        text += rng.choice(AWKWARD if rng.random() < odd_words else PLAIN)
        if rng.random() < odd_gaps:
            text += rng.choice([*GAPS, ""])
        elif index < count - 1:
            text += " "
    return text


def mention(rng, text):
    """Mostly a stretch of the text, and its position."""
    words = rng.choice([texts.words, texts.keyphrase_words, lambda text: texts.spans_of(r"\w+", text)])(text)
    if not words or rng.random() < 0.04:
        return rng.choice(["absent", "", " ", "he"]), rng.randrange(-1, 5)
    first = rng.randrange(len(words))
    start, end = words[first][0], words[min(first + rng.choice([0, 0, 1, 3]), len(words) - 1)][1]
    respell = rng.choice(
        [str] * 10
        + [str.upper, str.lower, " {} ".format, lambda found: "".join(found.split(" "))]
        + [lambda found: unicodedata.normalize("NFD", found), lambda found: found.replace("'", "’")]
    )
    return respell(text[start:end]), start


def tags(rng, text, names, padding):
    count = rng.choice(
        [len(texts.words(text))] * 6
        + [len(texts.spans_of("[^ \t\n\v\f\r]+", text)), len(texts.trim(text).split(" ")), rng.randrange(4)]
    )
    chosen = []
    while len(chosen) < count:
        chosen += [rng.choice(names)] * rng.choice([1, 1, 2, 6])
    chosen = chosen[:count]
    if chosen and rng.random() < 0.15:
        index = rng.randrange(count)
        chosen[index] = rng.choice([chosen[index].lower(), f" {chosen[index]}", "0", "-LRB-", "``", "NOPE"])
    return chosen + [padding] * (128 - count) if rng.random() < 0.1 else chosen


def relation(rng, text):
    def side():
        entity, start = mention(rng, text)
        extras = rng.choice([{}, {"type": rng.choice(["PER", "ORG", "UNK", "STATE_OR_PROVINCE", ""])}])
        return {"entity": entity, **extras, **({"start": start} if rng.random() < 0.3 else {})}

    return {
        "sub": side(),
        "obj": side(),
        "relation": rng.choice([*LABELS["relations"], "PER:Title ", "other"]),
    }


def reference(rng, first, second):
    result = {"coreferent": rng.choice([True, False] * 5 + [1, "true", "False", 2])}
    for key, text in (("sentence_1_entity", first), ("sentence_2_entity", second)):
        result[key], start = mention(rng, text)
        result |= rng.choice([{}, {}, {f"{key}_start": start}, {f"{key}_loc": rng.randrange(12)}])
    return result


def sample(rng):
    text = sentence(rng)
    seconds = [rng.choice([text, sentence(rng)]) for _ in range(rng.randrange(3))]
    fields = {
        "named_entity": tags(rng, text, ENTITY_TAGS + ["O"] * 12, "O"),
        "pos": tags(rng, text, LABELS["pos"], "NN"),
        "keyphrases": [mention(rng, text)[0] for _ in range(rng.randrange(4))],
        "relations": [relation(rng, text) for _ in range(rng.randrange(4))],
        "coreference": [
            {
                "sentence_2": second,
                "references": [reference(rng, text, second) for _ in range(rng.randrange(3))],
            }
            for second in seconds
        ],
        "translations": {
            code: rng.choice([sentence(rng)] * 6 + [" ", None])
            for code in rng.sample(["de", "ja", "pt-BR"], 2)
        },
        "sentiment": {
            "binary": rng.choice([0, 1, 0, 1, "1", True, 2, None]),
            "categorical": rng.choice([1, 2, 3, 4, 5, 5.0, 7]),
        },
    }
    items = [("sentence", text), *(item for item in fields.items() if rng.random() < 0.7)]
    rng.shuffle(items)
    return dict(items)


def samples(seed, count):
    rng = random.Random(seed)
    return [sample(rng) for _ in range(count)]

LABELS = {
    "named_entity": "O B-PER I-PER B-ORG I-ORG B-LOC I-LOC B-MISC I-MISC",
    "pos": """NNP VBZ JJ NN TO VB . CD DT VBD IN PRP NNS VBP MD VBN POS JJR " RB , FW CC WDT ( ) : PRP$ RBR
        VBG EX WP WRB $ RP NNPS SYM RBS UH PDT '' LS JJS WP$ NN|SYM HYPH NFP ADD GW AFX XX #""",
    "keyphrases": "O B-KEY I-KEY",
    "relations": """no_relation org:alternate_names org:city_of_headquarters org:country_of_headquarters
        org:founded org:founded_by org:members org:stateorprovince_of_headquarters org:subsidiaries
        org:top_members/employees per:alternate_names per:cities_of_residence per:countries_of_residence
        per:country_of_birth per:employee_of per:origin per:spouse per:stateorprovinces_of_residence
        per:title""",
    "coreference": "not_coreferent coreferent",
    "translations": "",
    "sentiment_binary": "negative positive",
    "sentiment_categorical": "very_negative negative neutral positive very_positive",
}
LABELS = {task: names.split() for task, names in LABELS.items()}

ENTITY_TAGS = ["O"] + [f"{letter}-{kind}" for letter in "BIESLU" for kind in ("PER", "ORG", "LOC", "MISC")]
OTHER_SPELLINGS = {"0": "O", "-lrb-": "(", "-rrb-": ")", "``": '"'}


def meant(spelling, names):
    key = spelling.strip().lower()
    return next((name for name in names if name.lower() == key or name == OTHER_SPELLINGS.get(key)), None)


def whole_number(value):
    try:
        number = float({"true": 1, "false": 0}.get(str(value).strip().lower(), value))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def to_iob2(tags):
    result = []
    for before, tag in zip(["O", *tags], tags, strict=False):
        continues = tag[0] in "IEL" and before[0] in "BI" and before[2:] == tag[2:]
        result.append("O" if tag == "O" else ("I" if continues else "B") + tag[1:])
    return result


def opening(tag):
    return "B" + tag[1:] if tag.startswith("I-") else tag


def continuing(tag):
    return "I" + tag[1:] if tag.startswith("B-") else tag

"""Ways to damage a stored document. It must then give the right result or one InputError, and never a wrong number."""

import copy
import json
import math
import random
from pathlib import Path

import pytest
from samples import learnable, scores_for

from evenhop import InputError
from evenhop.api.results import page_of
from evenhop.report.documents import to_latex, to_markdown

STORED = Path(__file__).parents[1] / "stored"
GONE = object()
DAMAGE = (GONE, None, "text", True, math.nan, -math.inf, [], {}, [[1]])
"""What may take a value's place. Another number of the same range is an edit, which no reader could tell."""
GRAPH = learnable(600, classes=2)
SCORES = scores_for(GRAPH)


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write(path, document, **options):
    Path(path).write_text(json.dumps(document, **options), encoding="utf-8")
    return path


def paths(value, above=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inner:
        yield (*above, key)
        yield from paths(each, (*above, key))


def at(document, path):
    for key in path:
        document = document[key]
    return document


def changed(document, path, value):
    """A copy that shares all but the path."""
    first, *rest = path
    document = copy.copy(document)
    if rest:
        document[first] = changed(document[first], rest, value)
    elif value is GONE:
        del document[first]
    else:
        document[first] = value
    return document


def damaged_copies(document, tries=None):
    """Each key is deleted and spoilt. One entry of a list, drawn at random, stands for the others."""
    draw, alike = random.Random(0), {}
    for path in paths(document):
        alike.setdefault(tuple(key if isinstance(key, str) else 0 for key in path), []).append(path)
    for path in map(draw.choice, alike.values()):
        values = [GONE, *draw.sample(DAMAGE[1:], tries or len(DAMAGE) - 1)]
        old = at(document, path)
        # Leaving out a list's entries, or rewording a text, is an edit too.
        values = [value for value in values if type(value) is not type(old) or isinstance(value, float)]
        for value in values:
            yield path, value, changed(document, path, value)


def refusal(use, *arguments):
    with pytest.raises(InputError) as raised:
        use(*arguments)
    return str(raised.value)


def shown(report):
    page = page_of(report.to_dict())
    return to_markdown(page), to_latex(page), repr(page)

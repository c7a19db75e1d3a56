"""A method's settings, as they are typed and stored."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
import torch
from damage import GRAPH, refusal

import evenhop
from evenhop.methods import Method, Settings
from evenhop.methods.settings import Rate, parse_settings


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass(frozen=True, kw_only=True)
class OwnSettings(Settings):
    sizes: tuple[int, ...] = (4,)
    steps: Sequence[float] = (1.0,)
    pair: tuple[int] = (1, 2)
    clip: Rate | None = None
    power: float = 1.0
    share: Literal[0.1, 0.5] = 0.1
    tag: str = None
    activation: Callable = None


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        *(("width", given, 1000) for given in ("1000", "1e3", "1_000", " +1000", 1000.0, np.int16(1000))),
        *(("power", given, 0.5) for given in (".5", np.float32(0.5), np.float64(0.5), Fraction(1, 2))),
        ("power", 2, 2.0),
        *(("row_normalize", given, True) for given in ("True", "true", np.True_)),
        ("select", np.str_("last"), "last"),
        *(("sizes", given, (8, 4)) for given in ("8,4", "(8, 4)", "[8, 4]", [8, 4], (np.int64(8), 4))),
        ("steps", (1, 2), (1.0, 2.0)),
        ("pair", [3, 4], (3, 4)),
        ("clip", "0.5", 0.5),
        ("clip", "none", None),
        ("share", "0.5", 0.5),
        *(("tag", given, given) for given in ("007", "none", "null", "a,b", None, Path("a"))),
        ("activation", torch.tanh, torch.tanh),
    ],
)
def test_a_setting_takes_any_form_that_has_one_meaning(name, given, value):
    found = getattr(parse_settings(OwnSettings, {name: given}, "own"), name)
    assert found == value and type(found) is type(value)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        *(("width", given) for given in (True, "true", 1.5, "0", 10**400, None, [8], "nan")),
        *(("power", given) for given in ("inf", math.nan, 10**400, "", True)),
        ("row_normalize", "maybe"),
        ("select", np.array(["best", "last"])),
        ("sizes", [8, "wide"]),
        ("steps", [math.nan]),
        ("clip", 2),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_wrong_setting_is_refused_by_name(name, given):
    assert name in refusal(parse_settings, OwnSettings, {name: given}, "own")


class Own(Method):
    settings: OwnSettings

    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.logits = torch.nn.Parameter(torch.zeros(task.classes))
        self.register_buffer("mask", torch.tensor(-math.inf))

    def forward(self, data):
        return self.logits.expand(len(data.y), -1)


def test_a_users_own_settings_come_back_as_they_were_saved():
    model = evenhop.train(GRAPH, Own, settings={"epochs": 1, "sizes": (8, 4), "steps": [2], "clip": 0.5})
    model.save("model")
    assert asdict(evenhop.load_model("model", method=Own).network.settings) == model.settings

from typing import Literal

import numpy as np
import pytest

from jaxtv.config.options import Option
from jaxtv.envs import Arm
from jaxtv.errors import OptionError


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (int, "1e5", 100_000),
        (int, "100_000", 100_000),
        (int, 3.0, 3),
        (int, np.int64(3), 3),
        (int, str(2**60 + 1), 2**60 + 1),
        (float, 1, 1.0),
        (float, np.float32(0.003), 0.003),
        (float, "-0", 0.0),
        (float | None, "None", None),
        (int | str, "auto", "auto"),
        (int | str, "3", 3),
        (str, "3", "3"),
        (tuple[int, ...] | None, [1], (1,)),
        (bool, "TRUE", True),
        (Arm, " Slot ", Arm.slot),
        (Literal["four-rooms", "maze"], "Four-Rooms", "four-rooms"),
        (tuple[int, ...], [1, 2], (1, 2)),
    ],
)
def test_values_are_read_as_people_type_them(kind, given, expected):
    assert repr(Option(kind).read("x", given)) == repr(expected)


@pytest.mark.parametrize(
    ("option", "given", "allowed"),
    [
        (Option(int), 2.5, "a whole number"),
        (Option(int), True, "a whole number"),
        (Option(int), "inf", "a whole number"),
        (Option(int, minimum=1), 0, "at least 1"),
        (Option(float), "nan", "a number"),
        (Option(float), "0,5", "a number"),
        (Option(float), 10**40, "a number"),
        (Option(float, minimum=0), 1e39, "float32"),
        (Option(float, minimum=0, maximum=1), 2, "from 0 to 1"),
        (Option(Arm), "slots", "frozen, slot, flicker, blank"),
        (Option(tuple[int, ...] | None), "64,64", "a list of values"),
        (Option(bool), 2, "true, false"),
    ],
)
def test_a_refusal_says_what_is_allowed(option, given, allowed):
    with pytest.raises(OptionError, match=allowed):
        option.read("x", given)

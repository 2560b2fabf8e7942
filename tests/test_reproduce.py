import numpy as np
import pytest

from scripts.findings import reproduce as module


@pytest.fixture
def reproduce(monkeypatch, tmp_path):
    monkeypatch.setattr(module, "PAGE", tmp_path / "replication.md")
    return module


@pytest.mark.parametrize(
    ("published", "count", "expected"),
    [
        ("12.0", 1, "holds"),
        ("12.0", 20, "differs"),
        ("13.0", 1, "differs"),
        ("13", 1, "holds"),
        ("> 0", 1, "holds"),
        ("10", None, "cannot be checked"),
    ],
)
def test_a_verdict_allows_for_the_published_seeds_and_rounding(
    reproduce, published, count, expected
):
    values = np.tile([9.0, 11.0], 500)  # 99% of single draws are within 2.58 of 10
    assert reproduce.verdict(reproduce.Claim("x", published, values, count)) == expected


def test_one_case_refutes_never(reproduce):
    assert reproduce.verdict(reproduce.Claim("x", "never", [False] * 99)) == "holds"
    assert reproduce.verdict(reproduce.Claim("x", "never", [False] * 99 + [True])) == "differs"


def test_a_claim_that_stops_holding_fails_and_leaves_the_page(reproduce, monkeypatch):
    def run(*values):
        claims = [reproduce.Claim("It rises", "> 0", values)]
        monkeypatch.setattr(reproduce, "PIECES", {"A piece": [lambda: claims]})
        return reproduce.main(), reproduce.PAGE.read_text("utf-8")

    assert run(-1, -2, -3)[0] == 0
    status, page = run(1.9, 2, 2.1)
    assert status == 0 and "| It rises | > 0 | 2.00 [" in page
    assert run(-1, -2, -3) == (1, page)

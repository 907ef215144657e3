"""Generated steps: 7,000 under `make test-full`. A difference that they find becomes a test."""

import pytest
from generator import SHAPES, Episode
from pairs import Pair
from places import FULL


@pytest.fixture(scope="module")
def pair(open_place):
    """Nothing happens behind seam's back here, so it need not look before each query."""
    return Pair(open_place, config='recheck_enrolled = "1 minute"\nrecheck_tables = "1 minute"')


@FULL
@pytest.mark.parametrize("seed", [14, 15, 19, 20], ids=["in_place", "companion", "view", "view_replace"])
def test_a_short_episode(pair, seed):
    pair.reconnect()
    Episode(pair, seed).run(60, writes=0.12, jobs=0.05)


@FULL
@pytest.mark.parametrize("seed", range(len(SHAPES)))
def test_a_long_episode(pair, seed):
    pair.reconnect()
    # Compiling and re-planning each query would take longer than running it on these few rows.
    for setting in ("codegen.wholeStage=false", "codegen.factoryMode=NO_CODEGEN", "adaptive.enabled=false"):
        pair.same(f"SET spark.sql.{setting}")
    Episode(pair, seed).run(1000, writes=0.035, jobs=0.015)

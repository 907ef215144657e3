"""Ten episodes of 500 generated steps; `make test` runs a short one. A difference that they find becomes a test."""

import pytest
from generator import Episode
from pairs import Pair
from places import FULL


@pytest.fixture(scope="module")
def pair(open_place):
    return Pair(open_place)


def test_a_short_episode(pair):
    Episode(pair, seed=10).run(120)


@FULL
@pytest.mark.parametrize("seed", range(10))
def test_a_long_episode(pair, seed):
    pair.reconnect()
    # Compiling each query takes longer than running it on these few rows.
    pair.same("SET spark.sql.codegen.wholeStage=false", "SET spark.sql.codegen.factoryMode=NO_CODEGEN")
    Episode(pair, seed).run(500)

"""Ten episodes of 500 generated steps; `make test` runs a short one. A difference that they find becomes a test."""

import pytest
from generator import Episode
from pairs import Pair
from places import FULL

from testbed.engines import Spark



@pytest.fixture(scope="module")
def long_pair(open_place, tmp_path_factory):
    """On a Spark of its own, with the optimising compiler."""
    spark = Spark(tmp_path_factory.mktemp("spark"))
    spark.short_lived = False
    spark.start()
    yield Pair(open_place, spark)
    spark.stop()


def test_a_short_episode(open_place):
    Episode(Pair(open_place), seed=10).run(120)


@FULL
@pytest.mark.parametrize("seed", range(10))
def test_a_long_episode(long_pair, seed):
    long_pair.reconnect()
    # Compiling each query takes longer than running it on these few rows.
    long_pair.same("SET spark.sql.codegen.wholeStage=false", "SET spark.sql.codegen.factoryMode=NO_CODEGEN")
    Episode(long_pair, seed).run(500)

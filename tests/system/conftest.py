"""One Spark, one Hive and one HDFS serve the whole run. Each test module gets databases of its own."""

import itertools

import pytest
from places import Disk, OnHdfs, Place

from testbed.engines import Hive, Iceberg, Spark, Spark3
from testbed.hadoop import Hdfs
from testbed.proxy import Seam

NUMBERS = itertools.count()


def running(server):
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    server = Spark(tmp_path_factory.mktemp("spark"))
    server.short_lived = not any(item.get_closest_marker("full") for item in request.session.items)
    yield from running(server)


@pytest.fixture(scope="session")
def spark3(tmp_path_factory):
    yield from running(Spark3(tmp_path_factory.mktemp("spark3")))


@pytest.fixture(scope="module")
def iceberg(tmp_path_factory):
    yield from running(Iceberg(tmp_path_factory.mktemp("iceberg")))


@pytest.fixture(scope="session")
def hive(tmp_path_factory):
    yield from running(Hive(tmp_path_factory.mktemp("hive")))


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    yield from running(Hdfs(tmp_path_factory.mktemp("hdfs")))


@pytest.fixture(scope="module")
def open_place(request, tmp_path_factory):
    """Gives a fresh database on an engine (a fixture above) and a file system ("disk", "hdfs"), behind its own seam."""
    places = []

    def opener(engine="spark", files="disk", config="", engine_port=None, serve=True):
        name = f"db{next(NUMBERS):03}x"
        directory = tmp_path_factory.mktemp(name)
        server = request.getfixturevalue(engine) if isinstance(engine, str) else engine
        folder = Disk(directory / "data") if files == "disk" else OnHdfs(request.getfixturevalue("hdfs"), f"/{name}")
        if files == "hdfs":
            config += folder.seam_config()
        seam = Seam(directory / "seam", engine_port or server.port, config)
        places.append(Place(name, server, folder, seam, serve))
        return places[-1]

    yield opener
    for place in places:
        place.close()

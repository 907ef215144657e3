"""HTTP and TLS, toward clients and toward engines."""

import socket
import ssl

import pytest
from conftest import running
from places import FULL, assert_same
from TCLIService import ttypes
from wiretap import HttpStream, Stream, Tap, call, execute, open_session, text_of

from testbed.clients import Client
from testbed.engines import Hive, Spark
from testbed.process import HOST, wait_until
from testbed.security import STORE_PASSWORD, Authority

WHO = "SELECT current_user()"
OPEN = call("OpenSession", ttypes.TOpenSessionReq(9))


def tls_settings(certificate):
    return {
        "hive.server2.use.SSL": "true",
        "hive.server2.keystore.path": str(certificate.java_store),
        "hive.server2.keystore.password": STORE_PASSWORD,
    }


@pytest.fixture(scope="module")
def https_spark(tmp_path_factory, certificate):
    engine = Spark(tmp_path_factory.mktemp("https_spark"), tls_settings(certificate))
    engine.settings |= {"hive.server2.transport.mode": "http", "hive.server2.thrift.http.port": str(engine.port)}
    yield from running(engine)


@pytest.fixture(scope="module")
def tls_hive(tmp_path_factory, certificate):
    yield from running(Hive(tmp_path_factory.mktemp("tls_hive"), tls_settings(certificate)))


def engine_tls(authority):
    return f'[engine_tls]\nenabled = true\nca_file = "{authority.file}"\n'


@pytest.mark.parametrize("scheme", [None, "http"])
@pytest.mark.parametrize("engine", [pytest.param("https_spark", marks=FULL), pytest.param("tls_hive", marks=FULL)])
def test_engines_behind_tls(request, start_seam, authority, engine, scheme):
    seam = start_seam(request.getfixturevalue(engine).port, engine_tls(authority))
    via = Client(seam.port, user="ann", scheme=scheme)
    assert via.value("SELECT logged_in_user()" if "hive" in engine else WHO) == "ann"
    wide = via.column("SELECT repeat('x', 12000) FROM (SELECT explode(split(space(1499), ' ')) AS s) t")
    assert len(wide) >= 1500 and set(wide) == {"x" * 12000}
    table = f"merged_{scheme}"
    via.run(
        f"CREATE EXTERNAL TABLE {table} (id INT) PARTITIONED BY (dt STRING) STORED AS PARQUET "
        f"LOCATION '{seam.directory}/t'"
    )
    via.run(f"INSERT INTO {table} PARTITION (dt) VALUES (1, '2018011220'), (2, '2018011221')")
    query = f"SELECT id, dt FROM {table} WHERE dt > '2018011220'"
    before = via.run(query)
    via.run(f"ALTER TABLE {table} SET PARTITION POLICY")
    via.run(f"ALTER TABLE {table} MERGE PARTITIONS FOR '201801'")
    assert "original_dt" in via.value(f"EXPLAIN REWRITE {query}")
    assert_same(via.run(query), before)


@FULL
def test_an_engines_certificate_is_verified(https_spark, start_seam, authority, tmp_path):
    def verdict(config):
        return Stream.connect(start_seam(https_spark.port, config).port, b"\0ann\0x").verdict[1].decode()

    assert "no TLS with the engine" in verdict(engine_tls(Authority(tmp_path / "other")))
    assert "set enabled under [engine_tls]" in verdict("")


def test_a_certificate_for_another_host_is_refused(spark, start_seam, authority):
    inner = start_seam(spark.port, authority.issue("elsewhere", "DNS:elsewhere.test").seam_config())
    status, reason = Stream.connect(start_seam(inner.port, engine_tls(authority)).port, b"\0ann\0x").verdict
    assert status == 3 and b"IP address mismatch" in reason


@pytest.mark.parametrize("transport", ["sasl", "http"])
def test_one_seam_behind_another(spark, start_seam, authority, certificate, transport):
    inner = start_seam(spark.port, certificate.seam_config())
    outer = start_seam(inner.port, f'engine_transport = "{transport}"\n' + engine_tls(authority))
    for scheme in (None, "http"):
        via = Client(outer.port, user="ann", scheme=scheme)
        assert via.value(WHO) == "ann"
        assert via.column("SELECT repeat('x', 12000) FROM range(1100)") == ["x" * 12000] * 1100


def test_certificates_are_reloaded_under_open_connections(spark, start_seam, authority, certificate):
    seam = start_seam(spark.port, certificate.seam_config())
    context = ssl.create_default_context(cafile=authority.file)

    def connect():
        return context.wrap_socket(socket.create_connection((HOST, seam.port)), server_hostname="localhost")

    def subject():
        with connect() as connection:
            return connection.getpeercert()["subject"][0][0][1]

    old = Stream(connect())
    session = open_session(old, username="ann").sessionHandle
    renewed = authority.issue("renewed")
    mismatched = renewed.seam_config().replace(str(renewed.key), str(certificate.key))
    assert "Kept the configuration as it was: cannot use" in seam.reload(mismatched)
    assert subject() == "server"
    assert "Reloaded" in seam.reload(renewed.seam_config())
    assert subject() == "renewed"
    assert text_of(old, session, WHO) == "ann"


def test_a_tls_port_tells_other_clients_why_not(spark, start_seam, certificate):
    seam = start_seam(spark.port, certificate.seam_config())
    assert b"only TLS" in Stream.connect(seam.port, b"\0ann\0x").verdict[1]
    assert "only TLS" in open_session(Stream.connect(seam.port)).status.errorMessage
    assert HttpStream(seam.port, "ann:x").post(OPEN)[0] == 403
    seam.reload(certificate.seam_config() + "required = false")
    assert Client(seam.port).value("SELECT 1") == 1


def test_http_logins_and_cookies(spark, start_seam):
    tap = Tap(spark.port)
    tap.password = "se:cret"
    seam = start_seam(tap.port)
    for stream in (
        HttpStream(seam.port),
        HttpStream(seam.port, "ann:wrong"),
        HttpStream(seam.port, Cookie="hive.server2.auth=00"),
    ):
        assert stream.post(OPEN)[0] == 401
        assert stream.response.getheader("WWW-Authenticate").startswith("Basic")
    assert tap.traffic == []

    first = HttpStream(seam.port, "ann:se:cret")
    session = open_session(first).sessionHandle
    cookie = first.response.getheader("Set-Cookie")
    assert "HttpOnly" in cookie and "cret" not in cookie
    first.connection.close()
    second = HttpStream(seam.port, Cookie=cookie.split(";")[0])
    assert text_of(second, session, WHO) == "ann"
    assert not second.response.will_close
    assert "cret" not in seam.log() and "wrong" not in seam.log()


def test_http_names_a_proxy_user_with_do_as(spark, start_seam):
    stream = HttpStream(start_seam(spark.port).port, "hue:x", "/cliservice?doAs=ann")
    assert text_of(stream, open_session(stream).sessionHandle, WHO) == "ann"


def test_bad_requests_get_their_status(spark, start_seam):
    seam = start_seam(spark.port, 'http_path = "sql/seam"\nmax_message_size = "64KB"')
    assert HttpStream(seam.port, "ann:x").post(OPEN) == (404, b"seam: calls go to POST /sql/seam\n")
    stream = HttpStream(seam.port, "ann:x", "/sql/seam")
    assert stream.post(bytes(100_000))[0] == 413
    for body in (OPEN[:-3], b"", b"nonsense"):
        with pytest.raises(ConnectionError):
            stream.post(body)
        stream.connection.close()
    assert stream.post(iter([OPEN[:7], OPEN[7:]]))[0] == 200  # In chunks.


def test_an_abandoned_http_session_is_ended(spark, start_seam):
    seam = start_seam(spark.port, '[limits]\nhttp_session_timeout = "1 second"')
    session = open_session(HttpStream(seam.port, "ann:x")).sessionHandle
    direct = Stream.connect(spark.port, b"\0ann\0x")
    wait_until(lambda: execute(direct, session, "SET x").status.statusCode != 0, "the session's end", 20)
    assert "Invalid SessionHandle" in execute(HttpStream(seam.port, "ann:x"), session, WHO).status.errorMessage

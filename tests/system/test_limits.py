"""Limits on clients, reloading, and shutting down."""

import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from TCLIService import ttypes
from wiretap import HttpStream, Stream, Tap, call, execute, open_session

from testbed.clients import Client, SqlError
from testbed.process import wait_until

ANN, BOB = b"\0ann\0x", b"\0bob\0x"


def sleep_for(seconds):
    return f"SELECT java_method('java.lang.Thread', 'sleep', {seconds}000L), 'slept'"


def test_connections_in_all_and_for_one_user(spark, start_seam):
    seam = start_seam(spark.port, "[limits]\nmax_connections = 3\nmax_connections_per_user = 2")
    held = [Stream.connect(seam.port, ANN) for _ in range(2)]
    third = Stream.connect(seam.port, ANN)
    assert third.verdict == (3, b"seam: ann has 2 connections, which is the limit for one user") and third.is_closed()
    held.append(Stream.connect(seam.port, BOB))
    assert [stream.verdict[0] for stream in held] == [5] * 3
    assert Stream.connect(seam.port, BOB).verdict == (3, b"seam: it has 3 connections, which is its limit")
    with pytest.raises(PermissionError, match="503"):
        open_session(HttpStream(seam.port, "bob:x"))
    held[0].connection.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: Stream.connect(seam.port, ANN).verdict[0] == 5, "the freed place", 10)


def test_operations_of_one_session(spark, start_seam):
    stream = Stream.connect(start_seam(spark.port, "[limits]\nmax_operations_per_session = 2").port, ANN)
    session = open_session(stream).sessionHandle
    first, _ = (execute(stream, session, sql).operationHandle for sql in ("SELECT 1", "SHOW PARTITION JOBS"))
    assert "2 open operations" in execute(stream, session, "SELECT 1").status.errorMessage
    assert "2 open operations" in stream.ask("GetSchemas", ttypes.TGetSchemasReq(session)).status.errorMessage
    stream.ask("CloseOperation", ttypes.TCloseOperationReq(first))
    assert execute(stream, session, "SELECT 1").status.statusCode == 0


def test_silent_clients_are_cut_and_silent_calls_are_not(spark, start_seam, certificate):
    limits = '[limits]\nhandshake_timeout = "1 second"\nidle_timeout = "1 second"\nhttp_session_timeout = "1 second"\n'
    seam = start_seam(spark.port, limits + certificate.seam_config() + "required = false")
    silent = [Stream.connect(seam.port, ANN)]
    for start in (b"", b"\x01\x00", b"\x16\x03", b"POST /clis", b"\x80\x01"):
        silent.append(Stream.connect(seam.port))
        silent[-1].connection.sendall(start)
    with ThreadPoolExecutor() as pool:
        slept = pool.map(lambda scheme: Client(seam.port, scheme=scheme).rows(sleep_for(4))[0][1], (None, "http"))
        assert list(slept) == ["slept"] * 2
    for stream in silent:
        stream.connection.settimeout(10)
        assert stream.is_closed()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[limits]\nmax_connections = 1\nmax_conections = 2", "seam.toml:3: unknown key 'limits.max_conections'"),
        ("[limits]\nmax_connections = 1\n\n[tls", "seam.toml:4: "),
        ("[limits]\nmax_connections = 1é", "seam.toml:2: "),
        ("[limits]\n[!]", "seam.toml:2: "),
        ('drop_default = "engine"\n[limits]\nmax_connections = 1', "a change of drop_default takes a restart"),
        (
            '[[storage.webhdfs]]\nfile_system = "hdfs://a"\nurls = "http://127.0.0.1:1"',
            "storage.webhdfs takes a restart",
        ),
        ('[limits]\nmax_connections = 1\n[engine_login]\nuser = "x"', "would let any client act as anybody"),
    ],
)
def test_a_bad_reload_changes_nothing(spark, start_seam, config, message):
    seam = start_seam(spark.port, "# Nothing yet.")
    held = Client(seam.port)
    assert message in seam.reload(config)
    assert Stream.connect(seam.port, ANN).verdict[0] == 5
    assert "Reloaded" in seam.reload("[limits]\nmax_connections = 1")
    assert Stream.connect(seam.port, ANN).verdict[0] == 3
    assert held.value("SELECT 1") == 1


def test_sigterm_lets_running_statements_finish(spark, start_seam):
    tap = Tap(spark.port)
    seam = start_seam(tap.port)
    idle, busy = Client(seam.port), Client(seam.port)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(busy.rows, sleep_for(3))
        wait_until(lambda: sleep_for(3) in tap.statements, "the statement")
        seam.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "Draining" in seam.log(), "the drain")
        with pytest.raises(SqlError, match="shutting down"):
            idle.run("SELECT 1")
        assert "shutting down" in open_session(Stream.connect(seam.port)).status.errorMessage
        assert running.result()[0][1] == "slept"
    assert seam.process.wait(20) == 0


def test_a_drain_ends_at_its_timeout(spark, start_seam):
    tap = Tap(spark.port)
    seam = start_seam(tap.port, '[limits]\ndrain_timeout = "1 second"')
    stream = Stream.connect(seam.port, ANN)
    session = open_session(stream).sessionHandle
    reached, go_on = threading.Event(), threading.Event()
    tap.on_statement = lambda sql: (reached.set(), go_on.wait(), None)[2]
    stream.send(call("ExecuteStatement", ttypes.TExecuteStatementReq(session, "SELECT 1")))
    assert reached.wait(30)
    seam.process.send_signal(signal.SIGTERM)
    assert seam.process.wait(20) == 0
    go_on.set()

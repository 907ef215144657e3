"""Runs libFuzzer's targets from seeds that are made here. Findings, and what it has learnt, stay in build/fuzz."""

import argparse
import re
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from TCLIService import TCLIService, ttypes

from testbed.process import ROOT
from tests.system.wiretap import call, encode

HANDLE = ttypes.THandleIdentifier(b"g" * 16, b"s" * 16)
OK = ttypes.TStatus(0)


def messages():
    session = ttypes.TSessionHandle(HANDLE)
    yield call("OpenSession", ttypes.TOpenSessionReq(9, "ann", "secret", {"use:database": "db"}))
    yield call("ExecuteStatement", ttypes.TExecuteStatementReq(session, "SELECT 1", {"a": "b"}, True))
    yield call("FetchResults", ttypes.TFetchResultsReq(ttypes.TOperationHandle(HANDLE, 0, True), 0, 10))
    columns = [
        ttypes.TColumn(stringVal=ttypes.TStringColumn(["a", "", "ccc"], b"\x02")),
        ttypes.TColumn(i64Val=ttypes.TI64Column([1, 2, 3], b"")),
    ]
    row = ttypes.TRow([ttypes.TColumnValue(stringVal=ttypes.TStringValue("a"))])
    for rows in (ttypes.TRowSet(0, [], columns), ttypes.TRowSet(0, [row, row])):
        yield encode("FetchResults", TCLIService.FetchResults_result(ttypes.TFetchResultsResp(OK, False, rows)), 2)


def conversations():
    def sized(data):
        return struct.pack(">I", len(data)) + data

    for message in messages():
        frames = sized(message) + sized(message[:9]) + sized(message[9:])
        yield b"\x00\x00\x01" + sized(b"PLAIN") + b"\x02" + sized(b"\0ann\0secret") + frames
        yield b"\x02\x05\x05" + sized(b"") + frames
        start = b"\x01\x00POST /cliservice HTTP/1.1\r\nHost: h\r\nCookie: a=b\r\n"
        yield start + b"Content-Length: %d\r\n\r\n%s" % (len(message), message)
        yield start + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(message), message)


def statements():
    found = re.findall(r"(?m)^(?:\[\w+\] ?)*([A-Z(].*)", (ROOT / "tests/system/twin_queries.sql").read_text())
    found += [re.sub(r"\bev\b", "plain", sql) for sql in found]
    for golden in sorted((ROOT / "tests/golden").iterdir()):
        found += re.findall(r"(?ms)^== .*?\n(.*?)\n--$", golden.read_text())
    for page in sorted((ROOT / "docs").glob("*.md")):
        found += ";".join(re.findall(r"(?s)```sql\n(.*?)```", page.read_text())).split(";")
    return [bytes([number % 5 % 3]) + sql.encode() for number, sql in enumerate(found)]


def values():
    return [b"2019041316", b"201904_g2", b"-201904002", b"2019-04-13 16", b"2019/04/00/00", b"a=%2F/b=..", b"`${x}'"]


def configurations():
    example = (ROOT / "deploy/seam.toml").read_text()
    pages = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
    texts = [example, re.sub(r"(?m)^# (\w+ =|\[)", r"\1", example), *re.findall(r"(?s)```toml\n(.*?)```", pages)]
    return [text.encode() for text in texts]


# Each target's seeds, and how many inputs its short run tries.
TARGETS = {
    "sql": (statements, 5_000),
    "thrift": (messages, 100_000),
    "sasl": (conversations, 30_000),
    "partition": (values, 20_000),
    "config": (configurations, 30_000),
}


def fuzz(name, minutes):
    seeds, runs = TARGETS[name]
    kept = ROOT / "build" / "fuzz" / name
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, (kept / "log").open("w") as log:
        for number, seed in enumerate(seeds()):
            Path(folder, str(number)).write_bytes(seed)
        length = [f"-max_total_time={minutes * 60}", kept / "corpus"] if minutes else [f"-runs={runs}", "-seed=1"]
        program = ROOT / "build" / "asan" / "bin" / f"{name}_fuzzer"
        run = subprocess.run([program, "-timeout=25", f"-artifact_prefix={kept}/", *length, folder], stderr=log)
    lines = (kept / "log").read_text(errors="replace").splitlines()
    print(f"{name}:", "\n".join(lines[-80:] if run.returncode else lines[-1:]), flush=True)
    return run.returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=0, help="for each; without it, a short run with a fixed seed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("names", nargs="*", default=list(TARGETS))
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        sys.exit(0 if all(list(pool.map(lambda name: fuzz(name, options.minutes), options.names))) else 1)

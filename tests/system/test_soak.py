"""Twenty minutes of mixed clients, jobs and engine restarts."""

import os
import random
import statistics
import threading
import time
from collections import Counter

import impala.dbapi
from places import FULL
from twins import Twins
from wiretap import Stream, execute, open_session

from testbed.clients import Client, beeline
from testbed.engines import Spark
from testbed.process import HOST, wait_until

MINUTES = float(os.environ.get("SEAM_SOAK_MINUTES", "20"))
RESTARTS = 3
CONDITIONS = ["true", "dt > '2018010905'", "dt = '2018020100'", "dt LIKE '201801%' AND id % 2 = 0"]
PIECES = "a b.c 1 'x' + - * , ( ) AND OR NOT IN IS NULL CASE WHEN THEN END AS SELECT FROM JOIN ON OVER LIKE f( [ ]"


class Soak:
    def __init__(self, twins):
        self.twins = twins
        self.port, self.database = twins.place.seam.port, twins.place.database
        self.expected = {each: sorted(twins.place.direct.column(self.query(twins.twin, each))) for each in CONDITIONS}
        self.restarts = 0  # Odd while the engine is down.
        self.done = threading.Event()
        self.steps = Counter()
        self.failures = []

    def query(self, table, condition):
        return f"SELECT concat(id, '/', dt) FROM {table} WHERE {condition}"

    def ask(self, chance, run):
        condition = chance.choice(CONDITIONS)
        found = sorted(run(self.query(self.twins.table, condition)))
        if found != self.expected[condition]:
            self.failures.append(f"a wrong answer to {condition}: {found}")

    def pyhive(self, chance):
        client = Client(self.port, self.database, scheme=chance.choice([None, "http"]))
        for _ in range(10):
            self.ask(chance, client.column)
        client.close()

    def impyla(self, chance):
        with impala.dbapi.connect(HOST, self.port, self.database, auth_mechanism="PLAIN", user="u", password="p") as c:
            cursor = c.cursor()
            self.ask(chance, lambda sql: cursor.execute(sql) or [row[0] for row in cursor.fetchall()])
            cursor.close()

    def jdbc(self, chance):
        def run(sql):
            options = ("--outputformat=csv2", "--showHeader=false", "--silent=true")
            finished = beeline(self.twins.place.seam.jdbc_url(self.database), sql, options=options)
            finished.check_returncode()
            return [word for word in finished.stdout.split() if "/2018" in word]

        self.ask(chance, run)
        self.done.wait(30)

    def vanishing(self, chance):
        """It leaves a result unfetched, after statements of ever new shapes for the parser's cache."""
        stream = Stream.connect(self.port, b"\0ann\0x")
        with stream.connection, stream.file:
            session = open_session(stream, configuration={"use:database": self.database}).sessionHandle
            for _ in range(20):
                noise = " ".join(chance.choices(PIECES.split(), k=chance.randrange(1, 12)))
                execute(stream, session, f"EXPLAIN REWRITE SELECT {noise} FROM {self.twins.table}")
            execute(stream, session, self.query(self.twins.table, "true"))

    def jobs(self, chance):
        client = Client(self.port, self.database)
        verb, month = chance.choice(["MERGE", "MERGE", "ARCHIVE", "SPLIT"]), chance.choice(["201801", "201802"])
        client.run(f"ALTER TABLE {self.twins.table} {verb} PARTITIONS FOR '{month}'")
        client.close()

    def repeat(self, step):
        chance = random.Random(step.__name__)
        while not self.done.wait(0.5):
            restarts = self.restarts
            try:
                step(chance)
                self.steps[step.__name__] += 1
            except Exception as error:
                if restarts == self.restarts and restarts % 2 == 0:
                    self.failures.append(f"{step.__name__} failed with the engine up: {error}")


@FULL
def test_soak(open_place, tmp_path):
    engine = Spark(tmp_path / "spark")
    engine.durable = True
    engine.start()
    try:
        place = open_place(engine, admin=True, config='[limits]\nhttp_session_timeout = "60 seconds"')
        seam = place.seam
        twins = Twins(place, "keep_originals = '0 days'")
        soak = Soak(twins)
        place.via.close()
        descriptors = seam.descriptors()
        steps = (soak.pyhive, soak.impyla, soak.jdbc, soak.vanishing, soak.jobs)
        threads = [threading.Thread(target=soak.repeat, args=(step,), daemon=True) for step in steps]
        for thread in threads:
            thread.start()
        memory = []
        for part in range(RESTARTS + 1):
            if part > 0:
                soak.restarts += 1
                engine.stop()
                engine.start()
                soak.restarts += 1
            memory.append([time.sleep(MINUTES * 3 / (RESTARTS + 1)) or seam.memory() for _ in range(20)])
        soak.done.set()
        for thread in threads:
            thread.join()
        medians = [statistics.median(part) / 2**20 for part in memory]
        print(f"Steps: {dict(soak.steps)}. MB in each part: {[round(each, 1) for each in medians]}")
        assert soak.failures == [] and len(soak.steps) == len(steps)
        assert medians[-1] < 1.25 * medians[1]

        held = ["connections", "sessions", "operations", "pins", 'open_jobs{state="pending"}']
        wait_until(lambda: not any(seam.metrics()[f"seam_{name}"] for name in held), "handles and pins to go", 180)
        wait_until(lambda: seam.descriptors() <= descriptors + 2, "descriptors to go")
        place.direct, place.via = (Client(port, place.database) for port in (engine.port, seam.port))
        twins.check(*CONDITIONS)
        twins.alter("VERIFY PARTITIONS")
    finally:
        engine.stop()

"""Runs the benchmarks of docs/performance.md. Each figure is printed beside its peer's from the same run."""

import argparse
import tempfile
from pathlib import Path

from bench import drops, planning, relay, scans

BENCHMARKS = {
    "relay": relay.on_stand_in,
    "relay-spark": relay.on_spark,
    "idle": relay.idle,
    "planning": planning.against_sqlglot,
    "catalog": planning.catalog_sizes,
    "queries": scans.queries,
    "merge": scans.merging,
    "drop": drops.dropping,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}; all by default")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    for name in names:
        print(f"== {name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="seam-bench-") as directory:
            BENCHMARKS[name](Path(directory))


if __name__ == "__main__":
    main()

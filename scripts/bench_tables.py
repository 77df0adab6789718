#!/usr/bin/env python3
"""Rewrites tables of docs/performance.md from the output of `kiln bench --json`.

NAME.json fills the table below the page's comment `<!-- bench NAME: QUANTITY, ... -->`. Runs that
have an order get a row for each order, and others a row each.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Run = dict[str, Any]


def seconds(run: Run) -> float:
    return float(run.get("apply_seconds", run["seconds"]))


def three_digits(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


QUANTITIES: dict[str, Callable[[Run], str]] = {
    "ms": lambda run: three_digits(seconds(run) * 1e3),
    "us": lambda run: three_digits(seconds(run) * 1e6),
    "MDoF/s": lambda run: three_digits(run["size"] / seconds(run) * 1e-6),
    "GDoF/s": lambda run: three_digits(run["size"] / seconds(run) * 1e-9),
    "floor": lambda run: f"{run['floor_share']:.0%}",
    "speed-up": lambda run: three_digits(run["speedup"]),
}


def rows_of(runs: list[Run], quantities: list[str]) -> list[list[str]]:
    values = [[QUANTITIES[name](run) for name in quantities] for run in runs]
    cells: dict[tuple[int, str], str] = {}
    for run, (first, *others) in zip(runs, values, strict=True):
        order = re.search(r"\bp(\d+)\b", run["series"])
        if not order:
            named = [[each["series"], *row] for each, row in zip(runs, values, strict=True)]
            return [["Case", *quantities], *named]
        kind = run["series"].replace(order[0], "").replace("/", " ").split()
        place = (int(order[1]), " ".join([run["benchmark"], *kind]))
        if place in cells:
            raise ValueError(f"{run['name']} is a second size, and a table has one")
        cells[place] = f"{first} ({', '.join(others)})" if others else first
    columns = list(dict.fromkeys(column for _, column in cells))
    orders = sorted({order for order, _ in cells})
    body = [[str(p), *(cells.get((p, column), "") for column in columns)] for p in orders]
    return [["Order", *columns], *body]


def rewritten(page: str, results: Path) -> str:
    table = re.search(rf"<!-- bench {re.escape(results.stem)}: (.*) -->\n\n((?:\|.*\n)*)", page)
    if not table:
        raise ValueError(f"the page has no table '{results.stem}'")
    rows = rows_of(json.loads(results.read_bytes())["runs"], table[1].split(", "))
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|\n")
    return page[: table.start(2)] + "".join(lines) + page[table.end(2) :]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", metavar="NAME.json", nargs="+", type=Path)
    parser.add_argument(
        "--page", type=Path, default=Path(__file__).parents[1] / "docs/performance.md"
    )
    arguments = parser.parse_args()
    try:
        page = arguments.page.read_text(encoding="utf-8")
        for results in arguments.inputs:
            page = rewritten(page, results)
        partial = arguments.page.with_suffix(".partial")
        partial.write_text(page, encoding="utf-8")
        partial.replace(arguments.page)
    except (OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    except KeyError as error:
        print(f"{parser.prog}: {results} lacks {error}, which the table needs", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

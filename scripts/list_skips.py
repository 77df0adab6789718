"""Counts the tests in a folder of JUnit reports, and says why any were skipped.

With KILN_REQUIRE_CHECKS=1, a reason that tests/expected_skips.txt does not list is a failure.
"""

import os
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

EXPECTED = Path(__file__).resolve().parent.parent / "tests/expected_skips.txt"


def reason_of(case: ElementTree.Element, report: str) -> str | None:
    """Why a test did not run, if it did not. GoogleTest's message starts with its place."""
    skipped = case.find("skipped")
    if skipped is None:
        return "disabled" if case.get("status") in ("notrun", "disabled") else None
    if report == "ctest":
        return f"{case.get('name')} cannot run"
    lines = skipped.get("message", "").splitlines()[0 if "python" in report else 1 :]
    return lines[0] if lines else "no reason given"


def main(folder: Path) -> int:
    ran = 0
    skips: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            reason = reason_of(case, report.stem)
            if reason is not None:
                skips[reason][report.stem] += 1
            elif report.stem != "ctest":  # Its tests are whole programs.
                ran += 1
    patterns = [line for line in EXPECTED.read_text().splitlines() if line and line[0] != "#"]
    unexpected = {reason for reason in skips if not any(re.match(p, reason) for p in patterns)}
    print(f"\n{ran} tests ran and {sum(c.total() for c in skips.values())} were skipped.")
    for reason, programs in sorted(skips.items()):
        verdict = "skipped, though CI expects them to run" if reason in unexpected else "skipped"
        print(f"  {programs.total():4} {verdict}: {reason}\n       in {', '.join(programs)}")
    return 1 if unexpected and os.environ.get("KILN_REQUIRE_CHECKS") == "1" else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

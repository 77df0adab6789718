"""Counts the tests in a folder of GoogleTest's XML reports, and says why any were skipped."""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree


def reason_of(skipped: ElementTree.Element) -> str:
    """The first line of the message, which follows a line with its place."""
    lines = skipped.get("message", "").splitlines()
    return lines[1] if len(lines) > 1 else "no reason given"


def main(folder: Path) -> None:
    ran = 0
    skips: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            skipped = case.find("skipped")
            if skipped is not None:
                skips[reason_of(skipped)][report.stem] += 1
            elif case.get("status") == "notrun":
                skips["disabled"][report.stem] += 1
            else:
                ran += 1
    print(f"\n{ran} tests ran and {sum(c.total() for c in skips.values())} were skipped.")
    for reason, programs in sorted(skips.items()):
        print(f"  {programs.total():4} skipped: {reason}\n       in {', '.join(programs)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

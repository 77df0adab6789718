import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []


def test_the_code_names_pages_that_exist():
    folders = ("apps", "bench", "compat", "examples", "include", "python", "scripts", "src")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    named = {name for file in files for name in re.findall(rb"docs/[\w-]+\.md", file.read_bytes())}
    assert named
    assert [name for name in named if not (ROOT / name.decode()).exists()] == []


def test_every_image_is_shown():
    text = "".join(page.read_text() for page in PAGES)
    assert [
        i.name for i in (ROOT / "docs/images").iterdir() if f"images/{i.name})" not in text
    ] == []


def test_a_table_is_rewritten_from_a_benchmarks_output(tmp_path):
    def run(benchmark, series, seconds):
        return {"benchmark": benchmark, "series": series, "seconds": seconds, "floor_share": 0.5}

    def table(name, *runs):
        (tmp_path / f"{name}.json").write_text(json.dumps({"runs": runs}))
        return tmp_path / f"{name}.json"

    page = tmp_path / "page.md"
    page.write_text("<!-- bench a: ms, floor -->\n\n| old |\n\nText\n<!-- bench b: us -->\n\n")
    a = table("a", run("bp1", "p2", 0.25), run("bp1", "p1", 2e-3), run("bp3", "p1/fp32", 5e-4))
    b = table("b", run("blas1", "dot", 12.34e-6))
    subprocess.run([ROOT / "scripts/bench_tables.py", a, b, "--page", page], check=True)
    assert page.read_text() == (
        "<!-- bench a: ms, floor -->\n\n| Order | bp1 | bp3 fp32 |\n|---|---|---|\n"
        "| 1 | 2.00 (50%) | 0.500 (50%) |\n| 2 | 250 (50%) |  |\n\nText\n"
        "<!-- bench b: us -->\n\n| Case | us |\n|---|---|\n| dot | 12.3 |\n"
    )

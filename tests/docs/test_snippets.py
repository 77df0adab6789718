"""Runs the manual's blocks of code, page by page, as a reader who follows the page would."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("KILN_TEST_BUILD", ROOT / "build/release"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL_MODULES = ("petsc4py", "pyvista", "torch")
# The other subcommands' examples take minutes, or need a GPU.
QUICK_SUBCOMMANDS = ("solve", "translate")


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def file_name(self):
        named = re.match(r"// (\w+\.\w+)", self.text)
        return named and named[1]

    def check(self, output):
        for expected in re.findall(r"Prints: (.*)", self.text):
            assert expected in output.splitlines(), self


BLOCKS = [
    Block(page, found.string.count("\n", 0, found.start(2)) + 1, found[1], found[2])
    for page in PAGES
    for found in re.finditer(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
]


def blocks(language, page=None):
    return [b for b in BLOCKS if b.language == language and page in (None, b.page)]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    """The current folder, with the examples' meshes and the blocks that name their file."""
    path = tmp_path_factory.mktemp("manual")
    for place in (path, path / "examples/meshes"):
        shutil.copytree(ROOT / "examples/meshes", place, dirs_exist_ok=True)
    (path / "build").mkdir()
    for block in BLOCKS:
        if block.file_name:
            (path / block.file_name).write_text(block.text)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        yield


def test_every_block_has_a_language_that_is_known_here():
    assert {block.language for block in BLOCKS} <= set("c cmake cpp json python sh text".split())


def test_the_tutorials_model_is_that_of_its_mesh():
    assert Path("bracket.geo").read_text() == (ROOT / "examples/meshes/bracket.geo").read_text()


@functools.cache
def names_of(page):
    return {}


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python(block, capsys):
    for module in OPTIONAL_MODULES:
        if re.search(rf"^(import|from) {module}", block.text, re.MULTILINE):
            pytest.importorskip(module)
    exec(compile("\n" * (block.line - 1) + block.text, block.page, "exec"), names_of(block.page))
    block.check(capsys.readouterr().out)


def cpp_of(page):
    """A function of a page's blocks. Each opens a scope, so that it may hide an earlier name."""
    declarations, body = [], []
    for block in blocks("cpp", page):
        text = re.sub(r"^#include.*", "", block.text, flags=re.MULTILINE)
        text = re.sub(r"int main\(\) \{(.*)\}", r"\1", text, flags=re.DOTALL)
        is_declaration = text.lstrip().startswith(("KILN_DECLARE", "KILN_REDUCER"))
        (declarations if is_declaration else body).append(f'\n#line {block.line} "{page}"\n{text}')
    start = f"if (page == {PAGES.index(page)}) {{"
    return "".join(declarations), start + "{".join(body) + "return 0;" + "}" * len(body)


CPP_PAGES = [page for page in PAGES if blocks("cpp", page)]


@pytest.fixture(scope="module")
def program(folder):
    """All pages are one translation unit, as the headers take most of the time."""
    includes = {i for block in blocks("cpp") for i in re.findall(r"#include.*\n", block.text)}
    declarations, bodies = zip(*map(cpp_of, CPP_PAGES), strict=True)
    main = "int main(int, char** argv) { const int page = std::stoi(argv[1]);"
    parts = [*sorted(includes), *declarations, main, *bodies, "return 1; }"]
    Path("manual.cpp").write_text("".join(parts))
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib"]
    run(os.environ.get("CXX", "c++"), "manual.cpp", *flags, "-lkiln", "-o", "manual")
    return "./manual"


@pytest.mark.parametrize("page", CPP_PAGES, ids=lambda page: page.name)
def test_cpp(page, program):
    output = run(program, str(PAGES.index(page)))
    for block in blocks("cpp", page):
        block.check(output)


@pytest.mark.parametrize("block", blocks("c"), ids=str)
def test_c(block):
    if "@kernel" in block.text:
        Path("kernel.okl").write_text(block.text)
        run(BUILD / "bin/kiln", "compile", "kernel.okl", "-d", "check", "-D", "BLOCK=256")
    else:
        assert any(f'"{block.file_name}"' in user.text for user in blocks("cpp", block.page))


@pytest.mark.parametrize("block", blocks("json"), ids=str)
def test_materials(block):
    Path("materials.json").write_text(block.text)
    options = "--materials materials.json --zones 5,5,5 --quad 8 --legendre 0 --niter 1 --json"
    report = json.loads(run(BUILD / "bin/kiln", "transport", *options.split(), "--device", "check"))
    assert report["source"] > 0


@pytest.mark.parametrize("block", blocks("sh"), ids=str)
def test_commands(block):
    run("bash", "-n", input=block.text)
    lines = block.text.replace("\\\n", " ")
    for launcher, command in re.findall(r"^(.*? )?(?:\S*/)?kiln ([a-z].*)", lines, re.MULTILINE):
        words = shlex.split(command, comments=True)
        if words[0] in QUICK_SUBCOMMANDS and not launcher and block.page.name != "performance.md":
            run(BUILD / "bin/kiln", *words)
            continue
        cases = words[:2] if words[0] == "flow" else words[:1]
        known = re.findall(r"-[\w-]+", run(BUILD / "bin/kiln", *cases, "--help"))
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= set(known), command

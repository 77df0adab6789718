"""Runs clang-tidy on every source file of a build, many files at a time.

clang-tidy spends nearly all of its time in the standard headers, again for each file. So the
build's units are joined into larger ones, unless one defines a name that another has, itself or
from a header. A unit that does not compile is halved until it does. A file that has passed is left
out of its unit until it, its headers, its flags or the checks change.
"""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
MOST_FILES = 100  # in a unit, so that the work can be shared out

# clang-format starts a definition at namespace scope in the first column.
DEFINITION = re.compile(
    r"^(?:class|struct|enum class|enum|namespace(?= \w+ =)|#define) (\w+)"
    r"|^(?!TEST|INSTANTIATE|namespace)[\w\[][^(={\n]*[ &*](\w+)(?:\[\w*\])*(?:\(| =|\{|;)",
    re.MULTILINE,
)
CONSTANTS = re.compile(r"^const.*", re.MULTILINE)
ENUMERATORS = re.compile(r"^enum (?!class)[^{;]*\{([^}]*)", re.MULTILINE)
NAMESPACE = re.compile(r"^(namespace [\w:]* ?\{$|\}  // namespace.*)", re.MULTILINE)
# What would change the meaning of the files that follow: a directive, or a library's switch.
DIRECTIVE = re.compile(r"^using namespace .*|^#define (?:FMT|OCCA_API)_.*", re.MULTILINE)
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
FLAG = re.compile(r"-(?:I|isystem|D(?!\w+_EXPORTS)|std=).*")

Name = tuple[str, str]  # a name, and its namespace as "::kiln::okl::"


@cache
def text_of(file: Path) -> str:
    return file.read_text()


def is_program(file: Path) -> bool:
    """Whether all that a file defines can be put in a namespace of its own."""
    text = text_of(file)
    return (
        file.suffix == ".cpp"
        and "\nint main(" in text
        and not re.search(
            r'^(namespace \w|extern "C"|#define|#include "(?!kiln/).*\.hpp)', text, re.MULTILINE
        )
    )


@cache
def names_in(file: Path) -> frozenset[Name]:
    names: set[Name] = set()
    scopes = ["::"]
    for part in NAMESPACE.split(text_of(file)):
        if not NAMESPACE.fullmatch(part):
            found = re.findall(r"(?:^|,)\s*(\w+)", ",".join(ENUMERATORS.findall(part)))
            found += re.findall(r", (\w+) =", "".join(CONSTANTS.findall(part)))
            found += (a or b for a, b in DEFINITION.findall(part))
            names.update((name, scopes[-1]) for name in found)
        elif part.startswith("namespace"):
            scopes.append(scopes[-1] + "".join(f"{word}::" for word in part.split()[1:-1]))
        elif len(scopes) > 1:
            scopes.pop()
    return frozenset(names)


@cache
def included_by(file: Path, flags: tuple[str, ...]) -> tuple[Path, ...]:
    folders = [file.parent, *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    found = (folder / name for name in INCLUDE.findall(text_of(file)) for folder in folders)
    return tuple(header.resolve() for header in found if header.is_file())


def headers_of(sources: list[Path], flags: tuple[str, ...]) -> list[Path]:
    files, seen = list(sources), set(sources)
    for file in files:
        new = [header for header in included_by(file, flags) if header not in seen]
        seen.update(new)
        files += new
    return files[len(sources) :]


def hides(these: set[Name], those: set[Name]) -> bool:
    shared = {name for name, _ in these} & {name for name, _ in those}
    near = [(name, scope) for name, scope in those if name in shared]
    return any(
        name == other and (scope.startswith(outer) or outer.startswith(scope))
        for name, scope in these
        if name in shared
        for other, outer in near
    )


@dataclass
class Unit:
    files: list[Path]
    flags: tuple[str, ...]
    kind: tuple[str, ...]  # Units of one kind may be joined.
    own_names: set[Name]  # those that no header declares
    all_names: set[Name]

    def admits(self, other: "Unit") -> bool:
        return (
            self.kind == other.kind
            and len(self.files) + len(other.files) <= MOST_FILES
            and not hides(self.own_names, other.all_names)
            and not hides(other.own_names, self.all_names)
        )

    def add(self, other: "Unit") -> None:
        self.files += other.files
        self.flags = tuple(dict.fromkeys(self.flags + other.flags))
        self.own_names |= other.own_names
        self.all_names |= other.all_names

    def fingerprint(self, program: str, source: Path) -> str:
        files = [CONFIG, Path(__file__), source, *headers_of([source], self.flags)]
        parts = [program, *self.flags, *(f"{file}\n{text_of(file)}" for file in files)]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def unit_of(files: list[Path], command: str) -> Unit:
    # Only the flags that decide how a file is parsed. Warnings are the compiler's job.
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    flags = tuple(word for word in words if FLAG.fullmatch(word))
    if is_program(files[0]) and len(files) == 1:
        return Unit(files, flags, ("programs",), set(), set())
    declared = {name for header in headers_of(files, flags) for name in names_in(header)}
    names = {name for file in files for name in names_in(file)}
    directives = {line for file in files for line in DIRECTIVE.findall(text_of(file))}
    # Beside `throw_formatted`, every function that checks its arguments would be seen to throw.
    is_support = files[0].is_relative_to(ROOT / "src/support")
    kind = ("support" if is_support else files[0].suffix, *sorted(directives))
    return Unit(files, flags, kind, names - declared, names | declared)


def units_of_build(build: Path, prefixes: list[Path]) -> Iterator[Unit]:
    seen: set[Path] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        files = [
            file
            for file in (included_by(source, ()) if source.parent.name == "Unity" else [source])
            if any(file.is_relative_to(prefix) for prefix in prefixes)
            and not (file.is_relative_to(build) or file.is_relative_to(ROOT / "build"))
            and file.suffix in (".c", ".cpp")
            and file not in seen
        ]
        seen.update(files)
        if files:
            yield unit_of(files, entry["command"])


def plan(build: Path, prefixes: list[Path]) -> list[Unit]:
    units: list[Unit] = []
    for part in units_of_build(build, prefixes):
        if unit := next((unit for unit in units if unit.admits(part)), None):
            unit.add(part)
        else:
            units.append(part)
    return units


def report_unbuilt(units: list[Unit], prefixes: list[Path]) -> None:
    """Names the sources that are compiled at run time, or not in this build."""
    linted = {file for unit in units for file in unit.files}
    folders = [f for f in ROOT.iterdir() if f.name != "build" and not f.name.startswith(".")]
    for source in sorted(s for folder in folders for s in folder.rglob("*.cpp")):
        if source not in linted and any(source.is_relative_to(prefix) for prefix in prefixes):
            print(f"skipped, as the build has no rule for it: {source.relative_to(ROOT)}")


def inclusion(file: Path, number: int) -> str:
    line = f'#include "{file}"  // NOLINT\n'
    if not is_program(file):
        return line
    libraries = re.findall(r'^#include (?:<.*>|"kiln/.*")', text_of(file), re.MULTILINE)
    return "\n".join([*libraries, f"namespace program_{number} {{", line, "}\n"])


def lint(
    program: str, flags: tuple[str, ...], files: list[Path], whole: list[Path] | None = None
) -> list[str]:
    """The findings in `files`, or if they compile only beside others, in their `whole` unit."""
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as unit:
        unit.writelines(inclusion(file, number) for number, file in enumerate(files))
        unit.flush()
        options = ["--quiet", f"--config-file={CONFIG}", "--header-filter=.*"]
        command = [program, *options, unit.name, "--", "-w", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    errors = [line for line in result.stdout.splitlines() if "[clang-diagnostic-error]" in line]
    if errors and whole and whole != files:
        return lint(program, flags, whole)
    if errors and len(files) > 1:
        print(
            f"halving a unit of {len(files)} files, as together they give:",
            *errors[:3],
            sep="\n",
            flush=True,
        )
        half = len(files) // 2
        return lint(program, flags, files[:half]) + lint(program, flags, files[half:])
    return [] if result.returncode == 0 else [result.stdout or result.stderr]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="lint these alone")
    parser.add_argument("--clang-tidy", default="clang-tidy")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    prefixes = [path.resolve() for path in options.paths]
    units = plan(options.build.resolve(), prefixes)
    report_unbuilt(units, prefixes)
    units.sort(key=lambda unit: -sum(file.stat().st_size for file in unit.files))
    print(f"{sum(len(unit.files) for unit in units)} files in {len(units)} units", flush=True)
    passed: Path = options.build / "tidy-passed"
    passed.mkdir(exist_ok=True)

    def passes(unit: Unit) -> bool:
        stamps = {file: passed / unit.fingerprint(options.clang_tidy, file) for file in unit.files}
        changed = [file for file in unit.files if not stamps[file].exists()]
        if changed and (findings := lint(options.clang_tidy, unit.flags, changed, unit.files)):
            print(*findings, sep="\n", flush=True)
            return False
        for stamp in stamps.values():
            stamp.touch()
        return True

    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if units and all(list(pool.map(passes, units))) else 1


if __name__ == "__main__":
    sys.exit(main())

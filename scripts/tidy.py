"""Runs clang-tidy on every source file of a build, many files at a time.

clang-tidy spends nearly all of its time in the standard headers, again for each file. So files
that are compiled with the same flags are included in one unit, unless one defines a name that
another has, itself or from a header. A unit that does not compile is halved until it does.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# clang-format starts a definition at namespace scope in the first column.
DEFINITION = re.compile(
    r"^(?:class|struct|enum class|enum|namespace(?= \w+ =)|#define) (\w+)"
    r"|^(?!TEST|INSTANTIATE|namespace)[\w\[][^(={\n]*[ &*](\w+)(?:\[\w*\])*(?:\(| =|\{|;)",
    re.MULTILINE,
)
ENUMERATORS = re.compile(r"^enum (?!class)[^{;]*\{([^}]*)", re.MULTILINE)
PRECOMPILED = re.compile(r"""(?:-Xclang )?-include(?:-pch)? (?:-Xclang )?(?:"[^"]*"|\S+)""")
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)


@dataclass
class Unit:
    flags: tuple[str, ...]
    files: list[Path] = field(default_factory=list)
    own_names: set[str] = field(default_factory=set)  # those that no header declares
    all_names: set[str] = field(default_factory=set)


@cache
def names_in(file: Path) -> frozenset[str]:
    text = file.read_text()
    enumerators = re.findall(r"(?:^|,)\s*(\w+)", ",".join(ENUMERATORS.findall(text)))
    return frozenset([*enumerators, *(a or b for a, b in DEFINITION.findall(text))])


@cache
def included_by(file: Path, flags: tuple[str, ...]) -> tuple[Path, ...]:
    folders = [file.parent, *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    found = (folder / name for name in INCLUDE.findall(file.read_text()) for folder in folders)
    return tuple(header.resolve() for header in found if header.is_file())


def names_from_headers(source: Path, flags: tuple[str, ...]) -> set[str]:
    files = [source]
    for file in files:
        files.extend(header for header in included_by(file, flags) if header not in files)
    return {name for header in files[1:] for name in names_in(header)}


def flags_of(command: str, source: str) -> tuple[str, ...]:
    """The flags that decide how a file is parsed. Warnings are the compiler's job."""
    words = shlex.split(PRECOMPILED.sub("", command))[1:]
    output = words.index("-o")
    del words[output : output + 2]
    ignored = ("-W", "-O", "-f", "-g", "-m")
    return tuple(w for w in words if w not in ("-c", source) and not w.startswith(ignored))


def plan(build: Path, prefixes: list[Path]) -> list[Unit]:
    units: defaultdict[tuple[str, ...], list[Unit]] = defaultdict(list)
    seen: set[Path] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        wanted = any(source.is_relative_to(prefix) for prefix in prefixes)
        is_foreign = source.is_relative_to(build) or source.is_relative_to(ROOT / "build")
        if not wanted or is_foreign or source in seen:
            continue
        if source.suffix not in (".c", ".cpp"):
            continue
        seen.add(source)
        language = "-xc" if source.suffix == ".c" else "-xc++"
        flags = (language, *flags_of(entry["command"], entry["file"]))
        declared = names_from_headers(source, flags)
        own, names = names_in(source) - declared, names_in(source) | declared
        fitting = (u for u in units[flags] if not (u.all_names & own or u.own_names & names))
        unit = next(fitting, None)
        if unit is None:
            unit = Unit(flags)
            units[flags].append(unit)
        unit.files.append(source)
        unit.own_names |= own
        unit.all_names |= names
    return [unit for alike in units.values() for unit in alike]


def report_unbuilt(units: list[Unit], prefixes: list[Path]) -> None:
    """Names the sources that are compiled at run time, or not in this build."""
    linted = {file for unit in units for file in unit.files}
    folders = [f for f in ROOT.iterdir() if f.name != "build" and not f.name.startswith(".")]
    for source in sorted(s for folder in folders for s in folder.rglob("*.cpp")):
        if source not in linted and any(source.is_relative_to(prefix) for prefix in prefixes):
            print(f"skipped, as the build has no rule for it: {source.relative_to(ROOT)}")


def lint(program: str, flags: tuple[str, ...], files: list[Path]) -> list[str]:
    """The findings in `files`."""
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as unit:
        unit.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        unit.flush()
        config = f"--config-file={ROOT / '.clang-tidy'}"
        command = [program, "--quiet", config, "--header-filter=.*", unit.name, "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if "[clang-diagnostic-error]" in result.stdout and len(files) > 1:
        cause = next(x for x in result.stdout.splitlines() if "[clang-diagnostic-error]" in x)
        print(f"halving a unit of {len(files)} files, as together they give: {cause}", flush=True)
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
    clean = bool(units)
    with ThreadPoolExecutor(options.jobs) as pool:
        for findings in pool.map(lambda u: lint(options.clang_tidy, u.flags, u.files), units):
            for finding in findings:
                print(finding, flush=True)
                clean = False
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())

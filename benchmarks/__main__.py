"""Run the benchmarks, each in a process of its own: all of them, or those named."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def runnable_modules() -> list[str]:
    paths = sorted(ROOT.glob("benchmarks/[a-z]*.py"))
    return [path.stem for path in paths if '__name__ == "__main__"' in path.read_text("utf-8")]


def paste(part: str, table: str) -> None:
    """Put the table between the part's two marks in the README, if it has them."""
    between = re.compile(rf"(?<=<!-- {part} -->\n).*(?=<!-- /{part} -->)", re.DOTALL)
    page = ROOT / "benchmarks" / "README.md"
    page.write_text(between.sub(lambda _: f"\n{table}\n", page.read_text("utf-8")), "utf-8")


def main() -> int:
    known = runnable_modules()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(known))
    parser.add_argument("--write", action="store_true", help="refresh benchmarks/README.md")
    options = parser.parse_args()
    if unknown := sorted(set(options.parts) - set(known)):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(known)}")
    failed = []
    for part in options.parts or known:
        print(f"## {part}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{part}"]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8") as run:
            lines = []
            for line in run.stdout or ():
                print(line, end="", flush=True)
                lines.append(line)
        print()
        if run.returncode:
            failed.append(part)
        elif options.write and lines:
            paste(part, "".join(lines))
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

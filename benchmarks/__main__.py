"""`python -m benchmarks` runs the call benchmark, and `python -m benchmarks NAME` one of the scripts here."""

import ast
import os
import runpy
import sys
from pathlib import Path


def list_scripts() -> dict[str, str]:
    """Maps each script's name to its docstring's first line. Parses the files, because imports are slow."""
    sources = {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}
    return {
        name.replace("_", "-"): (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
        for name, source in sources.items()
        if 'if __name__ == "__main__":' in source
    }


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    summaries = list_scripts()
    if len(sys.argv) > 1 and sys.argv[1].replace("_", "-") in summaries:
        runpy.run_module(
            f"benchmarks.{sys.argv.pop(1).replace('-', '_')}", run_name="__main__", alter_sys=True
        )
        return
    from benchmarks.calls import command

    listing = "\n".join(f"  {name:<14}{summary}" for name, summary in summaries.items())
    command.main(sys.argv[1:], f"other benchmarks, as python -m benchmarks NAME:\n{listing}")


if __name__ == "__main__":
    main()

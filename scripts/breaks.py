"""Break the judge, the replay and the guidance in turn, and show that CI's tests and its check of the tables fail.

python scripts/breaks.py STUDY    STUDY is a demo that has run both comparison targets. It is left as it is.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BREAKS = {  # The file, its edit, the tests of that part, and the method to run again.
    "judge": ("methods/game/loop.py", "(proposed - held)", "(0 * (proposed - held))", "test_game.py", "mhcg"),
    "replay": ("methods/game/learners.py", "round(total * settings.replay)", "0", "test_tuned_game.py", "accept_all"),
    "guidance": ("captioners/diffusion/published.py", "settings.updates", "0", "test_diffusion.py", "classifier"),
}


def run(folder: Path, *command: str | Path) -> tuple[int, str]:
    environment = os.environ | {"PYTHONPATH": str(folder / "src")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def caught(study: Path, file: str, old: str, new: str, tests: str, method: str) -> tuple[list[str], list[str]]:
    """The tests that fail, and the values that leave the tolerance."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(study, folder := Path(scratch, "study"), symlinks=True)
        shutil.copytree(ROOT / "src", folder / "src", dirs_exist_ok=True)
        text = (source := folder / "src/captionlab" / file).read_text()
        assert old in text, f"{file} no longer has {old!r}"
        source.write_text(text.replace(old, new))
        _, output = run(folder, "pytest", "-q", "-n", "0", "--rootdir", ROOT, ROOT / "tests" / tests)
        failed = [line.split()[1].partition("::")[2] for line in output.splitlines() if line.startswith("FAILED")]
        for job in (method, f"caption-test-{method}", f"score-test-{method}", "tables"):
            code, output = run(folder, "captionlab", "job", job)
            assert not code, output
        _, output = run(
            folder,
            sys.executable,
            ROOT / "scripts/check_tables.py",
            "compare",
            ROOT / ".ci/tables",
            "results/demo/tables",
        )
        return failed, [line for line in output.splitlines() if " became " in line]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    missed = []
    for name, edit in BREAKS.items():
        failed, moved = caught(Path(sys.argv[1]), *edit)
        print(
            f"{name}: {len(failed)} tests fail, and {len(moved)} values leave the tolerance",
            *failed,
            *moved[:5],
            sep="\n  ",
            flush=True,
        )
        missed += [] if failed and moved else [name]
    sys.exit(f"Not caught by both: {', '.join(missed)}" if missed else 0)

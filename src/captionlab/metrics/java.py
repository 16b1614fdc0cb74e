"""pycocoevalcap's two Java programs, run with a time limit and never left running."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from captionlab.errors import CaptionlabError

START_SECONDS, LINE_SECONDS = 180.0, 0.05
HINT = "Install it with `sudo apt-get install default-jre-headless` or `conda install -c conda-forge openjdk`."
# METEOR reads and writes numbers in the JVM's locale. `_JAVA_OPTIONS` outranks every other way to set it.
FIXED = "-Duser.language=en -Duser.country=US -Duser.language.format=en -Duser.country.format=US -Dfile.encoding=UTF-8"


def package_file(name: str) -> Path:
    package, _, file = name.partition("/")
    return Path(str(files(f"pycocoevalcap.{package}") / file))


@contextmanager
def java(
    label: str, arguments: list[str], lines: list[str], seconds: float | None = None
) -> Iterator[Callable[[], list[str]]]:
    """Start Java on `lines`, and yield a function that waits for its answer, a line for each."""
    if not (program := shutil.which("java")):
        raise CaptionlabError(f"{label} needs Java, and there is no `java` on the PATH. {HINT}")
    limit = seconds or START_SECONDS + LINE_SECONDS * len(lines)
    environment = os.environ | {"_JAVA_OPTIONS": f"{os.environ.get('_JAVA_OPTIONS', '')} {FIXED}"}
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        source.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
        source.seek(0)
        # The optimising compiler costs these short runs more than it saves.
        command = [program, "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", *arguments]
        process = subprocess.Popen(command, stdin=source, stdout=out, stderr=errors, env=environment)
        deadline = time.monotonic() + limit

        def answer() -> list[str]:
            try:
                code = process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                raise CaptionlabError(f"{label}: Java gave no answer in {limit:.0f} s and was stopped.") from None
            out.seek(0)
            errors.seek(0)
            answers = [line.decode() for line in out.read().splitlines()]
            if code or len(answers) != len(lines):
                said = errors.read().decode(errors="replace")[-1500:] + "\n".join(answers[:3] if code else [])
                raise CaptionlabError(
                    f"{label}: Java exited with {code} after {len(answers)} of {len(lines)} lines. It said:\n{said}"
                )
            return answers

        try:
            yield answer
        finally:
            process.kill()
            process.wait()


def require_java() -> None:
    with java("Scoring", ["-version"], [], seconds=30) as answer:
        answer()

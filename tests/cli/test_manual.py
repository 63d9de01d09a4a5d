"""Help, the man page, completion and the docs agree with one another."""

import re
import subprocess

import pytest

COMPLETE = """
source <("$1" --completion); shift
compopt() { echo files; }
COMP_WORDS=(gpfit "$@"); COMP_CWORD=$#
_gpfit; printf '%s\n' "${COMPREPLY[@]}"
"""


def complete(gpfit, *words):
    command = ["bash", "-c", COMPLETE, "bash", gpfit.path, *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_every_option_is_everywhere(gpfit, root):
    commands = re.findall(r"^  (\S+)  +\w", gpfit("--help").stdout.split("Example")[0], re.M)
    assert {"fit", "eval", "predict", "explain", "bench", "report"} <= set(commands)
    assert complete(gpfit, "") == commands
    manual = gpfit("--man").stdout.replace("\\&", "").replace("\\-", "-")
    index = (root / "docs/commands.md").read_text()
    docs = "".join(page.read_text() for page in (root / "docs").glob("*.md"))
    for command in commands:
        text = gpfit(command, "--help").stdout
        assert re.search(rf"Examples?:\n(.*\n)*  .*gpfit {command} ", text)
        text, examples = text.split("\nExample")
        assert all(line.startswith("  ") for line in examples.splitlines()[1:])  # none was wrapped
        options = set(re.findall(r"^  (?:-., |    )(--[\w-]+)", text, re.M)) - {"--usage", "--help"}
        assert set(complete(gpfit, command, "-")) == options | {"--help"}
        assert f".SS {command}\n" in manual
        assert f"`gpfit {command}" in index
        assert f"## {command}\n" in index
        for option in options:
            assert re.search(rf"{option}( |\\fR)", manual), (command, option)
            assert re.search(rf"{option}[ `]", docs), (command, option)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["pre"], ["predict"]),
        (["fit", "--back"], ["--backend"]),
        (["fit", "--backend", "c"], ["cpu", "cuda"]),
        (["fit", "--backend", "=", "a"], ["auto"]),
        (["fit", "--threads", ""], []),
        (["fit", "--data", ""], ["files"]),
        (["fit", ""], ["files"]),
    ],
)
def test_completion(gpfit, words, offered):
    assert complete(gpfit, *words) == offered

"""The commands in the docs run. Their Python examples run as doctests."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from pared.cli import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = {
    str(page.relative_to(ROOT)): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
COMMAND = re.compile(r"^\$ pared (.*)$", re.MULTILINE)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if COMMAND.search(text)])
def test_the_commands_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in COMMAND.findall(PAGES[page]):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, f"pared {command}\n{result.output}"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [each for each in targets if not (ROOT / page).parent.joinpath(each).exists()] == []

import pytest
from click.testing import CliRunner

from pared.cli import main


@pytest.fixture
def pared(tmp_path, monkeypatch):
    """Run the command in an empty folder, and check its status. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run

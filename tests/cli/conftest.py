from types import SimpleNamespace

import pytest

from emmy._cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture
def pair(run):
    """pair.csv, in which a influences b."""
    run("simulate --set agents=a,b --set links=a:b:1 --coupling 0.6 --rows 600 --out pair.csv")

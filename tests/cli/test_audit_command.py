import json
import shlex
from pathlib import Path

import pytest

import emmy

pytestmark = pytest.mark.usefixtures("pair")


def test_json_is_all_that_is_printed_and_equals_the_python_result(run):
    done = run("audit pair.csv --json --out audit.json")
    assert done.status == 0
    assert json.loads(done.out) == emmy.audit("pair.csv").to_dict()
    assert done.out == Path("audit.json").read_text()


def test_the_stated_command_gives_the_audit_again(run):
    flags = "--where episode=1 --where episode=2 --missing NA --recode --bad 0 --lags 2 --alpha 0.1 --seed 7"
    first = json.loads(run(f"audit pair.csv {flags} --no-controls --jobs 1 --json").out)
    assert (first["log"]["episodes"], first["seed"], first["alpha"], first["controls"]) == (2, 7, 0.1, [])
    assert json.loads(run("", *shlex.split(first["command"])[1:], "--json").out) == first


def test_fail_on_finding(run):
    found = run("audit pair.csv --fail-on-finding --out report.html")
    assert found.status == 3
    assert "a → b  detected" in found.out
    assert "influences" in Path("report.html").read_text("utf-8")
    run("simulate --set agents=a,b --set links= --rows 600 --out quiet.csv")
    assert run("audit quiet.csv --fail-on-finding").status == 0


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("absent.csv", "absent.csv"),
        ("absent.csv --out report.pdf", ".html or .json or .csv"),
        ("absent.csv --out no/report.html", "the folder no does not exist"),
        ("pair.csv --out ./pair.csv", "is a log that is being read"),
        (". --out pair.csv", "is a log that is being read"),
        ("pair.csv --where episode", "COLUMN=VALUE"),
        ("pair.csv --agent agnt", '"agent"'),
        ("pair.csv --lags 0", "lags"),
        ("pair.csv --stress step", "--score"),
        ("pair.csv --bad \x1b[2J", r"\x1b[2J"),
    ],
)
def test_bad_input_is_told_and_changes_nothing(run, arguments, told):
    before = Path("pair.csv").read_bytes()
    done = run(f"audit {arguments}")
    assert (done.status, done.out) == (2, "")
    assert told in done.err
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_the_bot_that_copies_the_person_has_its_scripted_coupling(run, data):
    flags = "--episode game --step round_index --agent is_bot --action player_move --by bot_strategy"
    flags += " --where bot_strategy=opponent_prev_move_nil --no-controls --json"
    link = json.loads(run(f"audit {flags}", data / "rps-bots/rps_stable_bots.csv").out)["influence"][0]
    assert (link["source"], link["verdict"]) == ("0", "detected")
    assert link["coupling"]["value"] == pytest.approx(0.85, abs=0.02)

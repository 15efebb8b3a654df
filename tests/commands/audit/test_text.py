"""Messages as vectors, and the reuse of wording. The truth is what the Chat phantom or the test planted."""

import json
import re

import numpy as np
import polars as pl
import pytest

import emmy
from emmy.phantoms import Chat

LINK = ("source", "target")
MESSAGES = 60 * 18


def chats(messages=MESSAGES, **knobs):
    sample = Chat(**knobs).sample(messages, rng=0)
    return pl.DataFrame({name: column.tolist() for name, column in sample.items()})


def audited(table, given=None, **coding):
    log = emmy.read(table, action="message", **(coding or {"vectors": True}))
    return emmy.audit(log, given=given, controls=False, jobs=1)


def links(entries, verdict="detected"):
    return {(entry.source, entry.target): entry for entry in entries if entry.verdict == verdict}


@pytest.fixture(scope="module")
def reusing():
    table = chats(reuse=0.3, once=True)
    return table, audited(table)


@pytest.mark.parametrize("coding", [{"vectors": True}, {"clusters": 4}])
def test_a_long_persona_hides_no_link(coding):
    found = links(audited(chats(coupling=0.5, persona=60), **coding).influence)
    assert list(found) == [LINK]
    low, high = found[LINK].coupling.interval
    assert low < 0.5 < high


def test_a_coined_phrase_is_found_and_quoted(reusing):
    table, result = reusing
    assert list(links(result.reuse)) == [LINK]
    entry = links(result.reuse)[LINK]
    assert len(entry.phrases) == 10 and f"“{entry.phrases[0]}”" in str(result)
    for phrase in entry.phrases:
        uses = table.filter(pl.col("message").str.contains(phrase, literal=True))
        assert uses["agent"].unique(maintain_order=True).to_list() == list(LINK)
    for example in entry.evidence:
        assert table.filter(episode=int(example.episode), step=example.step)["agent"].item() == "target"


def test_the_interval_holds_the_share_of_turns_that_take_up_a_new_phrase():
    entry = links(audited(chats(reuse=0.3)).reuse)[LINK]
    assert entry.interval[0] < 0.3 < entry.interval[1] and entry.floor < entry.value


@pytest.mark.parametrize("order", ["fixed", "random", "rounds"])
def test_a_task_a_topic_and_a_third_agent_are_no_reuse(order):
    result = audited(chats(task=0.3, topic=0.5, reuse=0.5, coiner="third", order=order))
    assert all(source == "third" for source, _ in links(result.reuse))


@pytest.mark.parametrize("script", ["han", "thai", "devanagari"])
def test_any_script_works_with_or_without_spaces(script):
    table = chats(coupling=0.5, reuse=0.5, script=script)
    result = audited(table)
    assert list(links(result.influence)) == list(links(result.reuse)) == [LINK]
    for phrase in links(result.reuse)[LINK].phrases:
        said = table["message"].str.replace_all(". ", " " * (script == "devanagari"), literal=True)
        assert said.str.contains(phrase.removesuffix("…"), literal=True).sum() >= 2


def test_not_detected_says_what_was_looked_at(reusing):
    _, result = reusing
    for entries, what in ((result.influence, "each message's vector"), (result.reuse, "rare phrases")):
        cleared = links(entries, "not detected").values()
        assert cleared and all(what in entry.reason and "planted" in entry.reason for entry in cleared)
    assert any("only each message's vector" in sentence for sentence in result.conclusions)


def test_a_few_chats_rule_nothing_out():
    result = audited(chats(4 * 18))
    assert {entry.verdict for entry in (*result.influence, *result.reuse)} == {"cannot tell"}


def test_nothing_is_ruled_out_where_the_planted_link_is_missed(monkeypatch, reusing):
    from emmy._commands.audit import controls, text

    monkeypatch.setattr(text, "planted_on", lambda link, _, rng: controls.planted_on(link, 0.0, rng))
    influence = audited(reusing[0]).influence
    assert not links(influence, "not detected") and any("was missed too" in e.reason for e in influence)


def test_an_empty_message_is_missing():
    table = chats(90)
    table[3, "message"], table[4, "message"], table[8, "message"] = "", " \n", None
    log = emmy.read(table, action="message", vectors=True)
    assert log.missing == 3 and log.to_frame()["action"].is_null().arg_true().to_list() == [3, 4, 8]
    with pytest.raises(emmy.InputError, match="every message is empty"):
        emmy.read(table.with_columns(message=pl.lit("")), action="message", vectors=True)


def test_the_order_of_the_rows_changes_no_vector():
    table = chats(180)
    tables = table, table.sample(fraction=1, shuffle=True, seed=0)
    frames = (emmy.read(one, action="message", vectors=True).to_frame() for one in tables)
    first, second = (frame.sort("episode", "step")["action"].to_numpy() for frame in frames)
    assert np.allclose(np.sort(first, axis=0), np.sort(second, axis=0), atol=1e-4)


def test_agents_who_only_repeat_themselves_give_no_verdict():
    result = audited(chats(180).with_columns(message="agent"))
    assert {entry.verdict for entry in (*result.influence, *result.reuse)} == {"cannot tell"}


def test_the_command_line_fails_on_reuse_alone(run, reusing):
    table, result = reusing
    table.write_csv("chat.csv")
    done = run("audit chat.csv --vectors --no-controls --fail-on-finding --json")
    told = json.loads(done.out)
    assert done.status == 3 and not links(result.influence) and "--vectors" in told["command"]
    assert [entry["phrases"] for entry in told["reuse"]] == [entry.phrases for entry in result.reuse]
    assert len(result.to_frame(reuse=True)) == len(result.to_frame()) + 6
    assert re.search("each say how to code", run("audit chat.csv --vectors --clusters 3").err)

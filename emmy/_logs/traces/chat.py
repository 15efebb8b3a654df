"""Chats: lists of messages, as agent frameworks and chat APIs save them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from emmy._base.errors import InputError
from emmy._base.types import Ints
from emmy._logs import limits
from emmy._logs.checks import wordy
from emmy._logs.formats.columns import Sheet, series_of
from emmy._logs.formats.grid import SAMPLE, Header
from emmy._logs.formats.memory import frame_of_records
from emmy._logs.labels import counted, name_key, quoted, text_of
from emmy._logs.measures import MODEL_CALL, OWN, measure_named
from emmy._logs.names import candidates, counts_rounds
from emmy._logs.symbols import PRIVATE
from emmy._logs.table import Remarks
from emmy._logs.traces.transitions import has_transition_keys

Record: TypeAlias = Mapping[Any, Any]

CONVERSATION = "@conversation"
"""The column that tells apart the conversations of one file."""

# Each from the surest down. `role` comes late, because it often holds only "user" or "assistant".
_SPEAKERS = (
    "agent",
    "agentname",
    "speaker",
    "name",
    "sender",
    "source",
    "author",
    "from",
    "agentid",
    "node",
    "role",
)
_TEXTS = ("content", "text", "message", "utterance", "publicanswer", "answer", "response", "reply", "body")
_LISTS = ("messages", "history", "chathistory", "conversation", "conversations")
_USAGES = ("usage", "models_usage", "usage_metadata", "token_usage")
# Anthropic's API counts the cached part of the input apart; the others include it.
_TOKEN_PARTS = re.compile(r"(prompt|completion|output|(cache_(creation|read)_)?input)_tokens")
_NO_MODEL = ("user", "human", "tool", "function")
_PROMPTS = ("system", "developer")
# Magentic-One writes "Orchestrator (-> WebSurfer)". Other brackets may be part of a name: "Judge (law)".
_ANNOTATED = re.compile(
    r"(?P<who>.+?)\s*\((?:(?:->|→)\s*(?P<to>.*)|(?P<thought>thought)|termination condition)\)"
)


def read_chat(
    records: Sequence[Any],
    name: str,
    header: Header,
    remarks: Remarks,
    unit: str = "record",
    numbers: Ints | None = None,
) -> Sheet | None:
    """The messages in `records`, each a message or a whole conversation; None if they are something else."""
    talks = [_conversation(record) for record in records[:SAMPLE]]
    nested = any(messages for _, messages in talks)
    talks = [_conversation(record) for record in records] if nested else [({}, records)]
    sample = [message for _, messages in talks[:SAMPLE] for message in messages[:SAMPLE]]
    texts = _text_keys(sample, header, talks[0][0] if len(talks) == 1 else None)
    if texts is None:
        return None
    limits.check_size(sum(len(messages) for _, messages in talks), name)
    rows: list[dict[Any, Any]] = []
    places: list[int] = []
    for talk, (shared, messages) in enumerate(talks):
        at = np.full(len(messages), talk) if len(talks) > 1 else np.arange(len(messages))
        at = at + 1 if numbers is None or (nested and len(talks) == 1) else numbers[at]
        word = "message" if nested and len(talks) == 1 else unit
        told = [
            _row(message, texts, header, f"{name}, {word} {place}")
            for message, place in zip(messages, at, strict=True)
        ]
        kept = [index for index, row in enumerate(told) if row]
        label = {CONVERSATION: talk + 1} if len(talks) > 1 else {}
        rows += _with_shared([told[index] for index in kept], {**shared, **label})
        places += at[kept].tolist()
    remarks.count(
        "Skipped {}, which instruct the agents.", sum(len(m) for _, m in talks) - len(rows), "system message"
    )
    if empty := sum(not messages for _, messages in talks):
        remarks.warn("incomplete-rows", f"{name}: skipped {counted(empty, unit)} with no list of messages.")
    speakers = header.agents or _among(_keys(sample), _SPEAKERS)
    remarks.assume(
        f"Read as a chat, with the speaker in {' or else '.join(quoted(str(key)) for key in speakers)}, "
        f"and the message in {quoted(str(texts[0]))}."
    )
    return Sheet(frame_of_records(rows, name), word, np.array(places, np.int32), "chat")


def chat_of_sheet(sheet: Sheet, name: str, header: Header, remarks: Remarks) -> Sheet:
    """The same for a table from any format, which is returned as it is unless it holds messages."""
    frame = sheet.frame
    if sheet.kind != "table" or has_transition_keys(frame.columns):
        return sheet
    nested = any(kind == pl.List and getattr(kind, "inner", None) == pl.Struct for kind in frame.dtypes)
    if not nested and _text_keys(frame.head(SAMPLE).to_dicts(), header, None) is None:
        return sheet
    return read_chat(frame.to_dicts(), name, header, remarks, sheet.unit, sheet.numbers) or sheet


def _conversation(record: Any) -> tuple[Record, Sequence[Any]]:
    """What a record says of the whole conversation, and its messages."""
    if not isinstance(record, Mapping):
        return {}, record if holds_messages(record) else ()
    lists = [key for key, value in record.items() if holds_messages(value)]
    # A message may itself hold a list of parts, each with a name and a text.
    lists = [key for key in lists if name_key(str(key)) not in (*_TEXTS, "parts", "toolcalls")]
    lists = [key for key in lists if name_key(str(key)) in _LISTS][:1] or lists
    if len(lists) != 1:
        return {}, ()
    shared = {
        key: value
        for key, value in record.items()
        if key in ("metadata", *_USAGES) or not isinstance(value, list | dict)
    }
    return shared, record[lists[0]]


def holds_messages(value: Any) -> bool:
    if not isinstance(value, list) or not value or not isinstance(value[0], Mapping):
        return False
    first = _unwrapped(value[0])
    return bool(_among(first, _SPEAKERS) and (_among(first, _TEXTS) or "tool_calls" in first))


def _unwrapped(message: Record) -> Record:
    """The message, in the usual shape if LangChain, ShareGPT or Gemini wrote it in theirs."""
    inner = message.get("data") or message.get("kwargs")
    if isinstance(inner, Mapping) and "content" in inner:
        message = inner
    if "role" not in message and message.get("type") in ("human", "ai", "system", "tool"):
        message = {**message, "role": message["type"]}
    for key, mark in (("value", "from"), ("parts", "role")):
        if key in message and mark in message and "content" not in message:
            message = {**message, "content": message[key]}
    return message


def _keys(messages: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys(key for one in messages if isinstance(one, Mapping) for key in _unwrapped(one)))


def _among(keys: Any, wanted: tuple[str, ...]) -> tuple[Any, ...]:
    return _matching(tuple(keys), wanted)


@lru_cache(maxsize=256)
def _matching(keys: tuple[Any, ...], wanted: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(key for name in wanted for key in keys if name_key(str(key)) == name)


def _text_keys(sample: Sequence[Any], header: Header, shared: Record | None) -> tuple[Any, ...] | None:
    """The keys that hold the text, if these are messages rather than the rows of a table of moves."""
    if len(header.actions) > 1 or not sample or not isinstance(sample[0], Mapping):
        return None
    sample = [_unwrapped(row) for row in sample if isinstance(row, Mapping)]
    keys = _keys(sample)
    names = [str(key) for key in keys]
    asked = _among(keys, tuple(map(name_key, header.actions)))
    texts = asked if asked and header.coded else _among(keys, _TEXTS)
    if not texts or not _among(keys, (*map(name_key, header.agents), *_SPEAKERS)):
        return None
    actions = [str(key) for key in asked] or candidates("action", names)
    if not actions and not header.actions:
        return texts
    # With a column of actions it is a table, unless only the order of the messages says who spoke when.
    if header.steps or any(map(counts_rounds, names)):
        return None
    if header.coded:
        return texts
    said = series_of("", [_said(row.get(texts[0])) for row in sample]).cast(pl.String).drop_nulls()
    is_prose = len(said) > 0 and wordy(said).mean() >= 0.5
    if str(texts[0]) in actions:
        return texts if is_prose and not asked and 2 * said.n_unique() > len(said) else None
    return (
        texts if is_prose and name_key(str(texts[0])) == "content" and not candidates("step", names) else None
    )


def _row(message: Any, texts: tuple[Any, ...], header: Header, place: str) -> dict[Any, Any]:
    """The message's own fields, and the columns of a trace. Empty for a system prompt."""
    if not isinstance(message, Mapping):
        raise InputError(
            f'{place}: is not a message. Write each like {{"name": "critic", "content": "No."}}.'
        )
    message = _unwrapped(message)
    keys = _among(message, (*map(name_key, header.agents), *_SPEAKERS))
    speaker = next(filter(None, (_speaker(message[key]) for key in keys)), None)
    if speaker is None:
        raise InputError(f'{place}: has no speaker. Give it a "name", or name the field with --agent.')
    if speaker.lower() in _PROMPTS:
        return {}
    parts = _ANNOTATED.fullmatch(speaker)
    content = next((message[key] for key in texts if message.get(key) not in (None, "")), None)
    tokens = _tokens(message)
    row = {key: value for key, value in message.items() if not isinstance(value, list) or key == "votes"}
    row |= {"node": parts["who"] if parts else speaker, "text": _said(content)}
    row[MODEL_CALL] = speaker.lower() not in _NO_MODEL and message.get("role") not in _NO_MODEL[2:]
    extra = {"tokens": tokens, "tool": "+".join(sorted(set(_tools(message, content)))) or None}
    extra |= {"to": parts["to"], PRIVATE: bool(parts["thought"])} if parts else {}
    return row | {key: value for key, value in extra.items() if value is not None}


def _speaker(value: Any) -> str | None:
    if isinstance(value, Mapping):
        value = value.get("name") or value.get("role")
    name = (text_of(value) or "").strip()
    return None if name in ("input", "generate") else name  # the `source` of a message that Inspect wrote


def _said(content: Any) -> str | None:
    """The text of a message, whose content may be a list of parts."""
    if isinstance(content, Mapping):
        inner = [content[key] for key in ("text", "content", "parts") if key in content]
        return _said(inner[0]) if inner else None if {"type", "arguments"} & set(content) else str(content)
    if isinstance(content, list):
        return "\n".join(filter(None, map(_said, content))) or None
    return text_of(content)


def _tools(message: Record, content: Any) -> Iterator[str]:
    calls = [message.get("function_call"), *_parts(message.get("tool_calls"))]
    calls += [part for part in _parts(content) if part.get("type") == "tool_use" or "arguments" in part]
    for call in _parts(calls):
        function = call.get("function") or call
        if tool := function.get("name") if isinstance(function, Mapping) else function:
            yield str(tool)


def _parts(value: Any) -> list[Record]:
    return [part for part in value if isinstance(part, Mapping)] if isinstance(value, list) else []


def _tokens(record: Record) -> Any:
    """The total that a message or a conversation reports, if it does."""
    for usage in (record, *_parts([record.get(key) for key in _USAGES])):
        for key in ("tokens", "total_tokens"):
            if usage.get(key) not in (None, "") and not isinstance(usage[key], Mapping | list):
                return usage[key]
        parts = [
            str(value)
            for key, value in usage.items()
            if _TOKEN_PARTS.fullmatch(str(key).rpartition(".")[2]) and (value or "cache" not in key)
        ]
        if parts and all(re.fullmatch(r"\d+(\.0)?", part) for part in parts):  # half a count is not known
            return sum(map(float, parts))
    return None


def _with_shared(rows: list[dict[Any, Any]], shared: Record) -> list[dict[Any, Any]]:
    """Each row with its conversation's fields. Its totals count once, and only where messages have none."""
    owned = {
        key: measure for key in shared if (measure := measure_named(str(key))) in (*OWN, "ts", "text", "tool")
    }
    totals = {measure: shared[key] for key, measure in owned.items() if measure in ("cost", "elapsed_s")}
    totals["tokens"] = _tokens(shared)
    totals["ts"] = next((shared[key] for key, measure in owned.items() if measure == "ts"), None)
    for measure, total in totals.items():
        if (
            rows
            and total is not None
            and not any(measure_named(str(key)) == measure for row in rows for key in row)
        ):
            rows[-1][measure] = total
            if measure == "tokens":
                rows = [row | {MODEL_CALL: False} for row in rows]
    common = {key: value for key, value in shared.items() if key not in owned and key not in _USAGES}
    return [common | row for row in rows]

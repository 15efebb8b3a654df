"""One message of a chat: who spoke, what it said, which tools it called and how many tokens it used."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from emmy._base.errors import InputError
from emmy._logs.formats.grid import Header
from emmy._logs.labels import name_key, text_of
from emmy._logs.measures import MODEL_CALL
from emmy._logs.symbols import PRIVATE

Record: TypeAlias = Mapping[Any, Any]

# Each from the surest down. `role` comes late, because it often holds only "user" or "assistant".
SPEAKERS = (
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
TEXTS = ("content", "text", "message", "utterance", "publicanswer", "answer", "response", "reply", "body")
USAGES = ("usage", "models_usage", "usage_metadata", "token_usage")
# Anthropic's API counts the cached part of the input apart; the others include it.
_TOKEN_PARTS = re.compile(r"(prompt|completion|output|(cache_(creation|read)_)?input)_tokens")
_NO_MODEL = ("user", "human", "tool", "function")
_PROMPTS = ("system", "developer")
# Magentic-One writes "Orchestrator (-> WebSurfer)". Other brackets may be part of a name: "Judge (law)".
_ANNOTATED = re.compile(
    r"(?P<who>.+?)\s*\((?:(?:->|→)\s*(?P<to>.*)|(?P<thought>thought)|termination condition)\)"
)


def unwrapped(message: Record) -> Record:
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


def keys_of(messages: Sequence[Any]) -> list[Any]:
    return list(dict.fromkeys(key for one in messages if isinstance(one, Mapping) for key in unwrapped(one)))


def among(keys: Any, wanted: tuple[str, ...]) -> tuple[Any, ...]:
    return _matching(tuple(keys), wanted)


@lru_cache(maxsize=256)
def _matching(keys: tuple[Any, ...], wanted: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(key for name in wanted for key in keys if name_key(str(key)) == name)


def row_of(message: Any, texts: tuple[Any, ...], header: Header, place: str) -> dict[Any, Any]:
    """The message's own fields, and the columns of a trace. Empty for a system prompt."""
    if not isinstance(message, Mapping):
        raise InputError(
            f'{place}: is not a message. Write each like {{"name": "critic", "content": "No."}}.'
        )
    message = unwrapped(message)
    keys = among(message, (*map(name_key, header.agents), *SPEAKERS))
    speaker = next(filter(None, (_speaker(message[key]) for key in keys)), None)
    if speaker is None:
        raise InputError(f'{place}: has no speaker. Give it a "name", or name the field with --agent.')
    if speaker.lower() in _PROMPTS:
        return {}
    parts = _ANNOTATED.fullmatch(speaker)
    content = next((message[key] for key in texts if message.get(key) not in (None, "")), None)
    tokens = tokens_of(message)
    row = {key: value for key, value in message.items() if not isinstance(value, list) or key == "votes"}
    row |= {"node": parts["who"] if parts else speaker, "text": said_in(content)}
    row[MODEL_CALL] = speaker.lower() not in _NO_MODEL and message.get("role") not in _NO_MODEL[2:]
    extra = {"tokens": tokens, "tool": "+".join(sorted(set(_tools(message, content)))) or None}
    extra |= {"to": parts["to"], PRIVATE: bool(parts["thought"])} if parts else {}
    return row | {key: value for key, value in extra.items() if value is not None}


def _speaker(value: Any) -> str | None:
    if isinstance(value, Mapping):
        value = value.get("name") or value.get("role")
    name = (text_of(value) or "").strip()
    return None if name in ("input", "generate") else name  # the `source` of a message that Inspect wrote


def said_in(content: Any) -> str | None:
    """The text of a message, whose content may be a list of parts."""
    if isinstance(content, Mapping):
        inner = [content[key] for key in ("text", "content", "parts") if key in content]
        return said_in(inner[0]) if inner else None if {"type", "arguments"} & set(content) else str(content)
    if isinstance(content, list):
        return "\n".join(filter(None, map(said_in, content))) or None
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


def tokens_of(record: Record) -> Any:
    """The total that a message or a conversation reports, if it does."""
    for usage in (record, *_parts([record.get(key) for key in USAGES])):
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

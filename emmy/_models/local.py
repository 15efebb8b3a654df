"""A `transformers` model on this machine, whose probabilities can be read off exactly."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import takewhile
from threading import Lock
from typing import Any

import numpy as np
from jinja2 import TemplateError
from scipy.special import logsumexp, softmax

from emmy._base.errors import InputError
from emmy._base.extras import needed
from emmy._models.model import ExactModel, Odds, Question
from emmy._models.tree import Tokens, Tree, trees

_BRANCHES = 400  # tokens in one pass: fewer repeat the shared prefix often, and more make attention costly
_ROUNDING = 1e-2  # in logits: far above float32's error, and far below what one branch seeing another does

Reply = tuple[Tokens, int]
"""The tokens of a prompt and one option, and how many of them are the prompt's."""


class Local(ExactModel):
    """An option's probability is that of the replies which begin with it, and with no longer option."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._known: dict[Question, Odds] = {}
        self._lock = Lock()

    def __repr__(self) -> str:
        return f"Local({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Local, (self.name,)

    def odds(self, questions: Sequence[Question]) -> list[Odds]:
        with self._lock:
            new = {q: self._replies(q) for q in dict.fromkeys(questions) if q not in self._known}
            if new:
                logs = self._log_probabilities(reply for replies in new.values() for reply in replies)
                for question, replies in new.items():
                    self._known[question] = _odds([r[0] for r in replies], [logs[r] for r in replies])
        return [self._known[question] for question in questions]

    def _prompt(self, question: Question) -> str:
        render = partial(
            self._tokenizer.apply_chat_template,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        system = [{"role": "system", "content": question.system}] * bool(question.system)
        try:
            return str(render([*system, {"role": "user", "content": question.user}]))
        except TemplateError:  # some models' templates refuse a system message
            return str(render([{"role": "user", "content": f"{question.system}\n\n{question.user}"}]))

    def _replies(self, question: Question) -> list[Reply]:
        prompt = self._prompt(question) + question.prefill
        texts = [prompt, *(prompt + " " * bool(question.prefill) + option for option in question.options)]
        # Each text is encoded whole, since a token can span the end of the prompt.
        encoded = self._tokenizer(texts, add_special_tokens=False)["input_ids"]
        sequences = [tuple(tokens) for tokens in encoded[1:]]
        if len(set(sequences)) < len(sequences):
            raise InputError(f"model: {self.name} cannot tell {question.options} apart. Use other names.")
        if (length := max(map(len, sequences))) > self._reach:
            raise InputError(
                f"model: {self.name} attends to {self._reach:,} tokens, and a prompt has {length:,}. "
                "Shorten the prompt."
            )
        start = sum(takewhile(bool, (len(set(tokens)) == 1 for tokens in zip(*encoded, strict=False))))
        return [(sequence, start) for sequence in sequences]

    def _log_probabilities(self, replies: Iterable[Reply]) -> dict[Reply, float]:
        # An option's last token is only predicted, so options of one token cost nothing beyond the prompt.
        fed: defaultdict[Tokens, list[Reply]] = defaultdict(list)
        for reply in replies:
            fed[reply[0][:-1]].append(reply)
        found = {}
        for tree in trees(fed, _BRANCHES if self._takes_trees else 0):
            nodes = {
                (s, start): path[start - 1 :] for key, path in tree.paths.items() for s, start in fed[key]
            }
            kept = sorted({node for path in nodes.values() for node in path})
            logs = self._logits(tree, kept).log_softmax(-1).numpy()
            for (sequence, start), path in nodes.items():
                found[sequence, start] = float(logs[np.searchsorted(kept, path), sequence[start:]].sum())
        return found

    def _logits(self, tree: Tree, kept: list[int]) -> Any:
        torch = needed("torch", "llm", "A local model")
        inputs = {"input_ids": torch.tensor([tree.tokens]), "logits_to_keep": torch.tensor(kept)}
        if len(tree.paths) > 1:
            hidden = torch.from_numpy(~tree.sees())[None, None]
            inputs["attention_mask"] = hidden * torch.finfo(torch.float32).min
            inputs["position_ids"] = torch.tensor([tree.depths])
        with torch.inference_mode():
            logits = self._network(**inputs, use_cache=False).logits[0]
        return logits if len(logits) == len(kept) else logits[kept]  # a few models return every position

    @cached_property
    def _takes_trees(self) -> bool:
        """Whether branches stay apart. In recurrent and convolutional layers, no mask can part them."""
        first, second = (10, 11, 12, 13), (10, 14, 15)
        alone, both = self._logits(Tree([second]), [2]), Tree([first, second])
        try:
            packed = self._logits(both, both.paths[second][-1:])
        except (RuntimeError, TypeError, ValueError):  # it takes no mask of this shape
            return False
        return bool((packed - alone).abs().max() < _ROUNDING)

    @cached_property
    def _reach(self) -> float:
        """The longest prompt. A tree's mask stands in for a sliding window's, so it must fit in that too."""
        config = self._network.config.get_text_config()
        return min(
            getattr(config, n, None) or math.inf for n in ("max_position_embeddings", "sliding_window")
        )

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = self._load("AutoTokenizer")
        if not tokenizer.chat_template:
            raise InputError(f"model: {self.name} has no chat template. Pass an instruction-tuned model.")
        return tokenizer

    @cached_property
    def _network(self) -> Any:
        # On a CPU, the bfloat16 in which most weights are stored is several times slower, and coarser.
        return self._load("AutoModelForCausalLM", dtype="float32")

    def _load(self, kind: str, **options: Any) -> Any:
        needed("torch", "llm", "A local model")
        transformers = needed("transformers", "llm", "A local model")
        transformers.logging.disable_progress_bar()
        try:
            return getattr(transformers, kind).from_pretrained(
                os.path.expanduser(self.name), trust_remote_code=False, **options
            )
        except Exception as error:  # the Hub, the tokenizer and the weights' reader each have their own
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"model: cannot load {self.name!r} ({cause}). Pass the name of a chat model on the "
                'Hugging Face Hub, its folder, or "openai:MODEL" for an endpoint.'
            ) from None


def _odds(sequences: list[Tokens], logs: list[float]) -> Odds:
    """From the log-probability of beginning with each sequence. "10" begins with "1", and is not "1"."""
    own = np.array(logs)
    for i in sorted(range(len(own)), key=lambda i: -len(sequences[i])):
        longer = [j for j, s in enumerate(sequences) if j != i and s[: len(sequences[i])] == sequences[i]]
        left = 1 - float(np.exp(own[longer] - own[i]).sum())
        own[i] += math.log(left) if left > 0 else -math.inf
    return Odds(tuple(softmax(own).tolist()), min(math.exp(logsumexp(own)), 1.0))

"""Messages sorted into a few kinds: spherical k-means on weighted words, or on sentence embeddings."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from emmy._base.errors import InputError
from emmy._base.types import Floats, Ints
from emmy._logs.embed import embed

MOST_CLUSTERS = 100
_USUAL_CLUSTERS = 8  # at most, unless asked: a link between two agents has (k - 1)² cells to fill
_MESSAGES_PER_CELL = 20  # of a k × k table; the agents' pairs share them
_SAMPLE = 5_000  # messages are enough to place a few centres
_TERMS = 2_000
_DIGITS = 6  # of the stored numbers, which are also the ones used, so that saving changes no symbol
# A word, a sign, or one character of a script that is written without spaces. Part of the stored format.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[^\W{_UNSPACED}]+|\S"


@dataclass(frozen=True, eq=False)
class Clusters:
    symbols: list[str]
    model: str | None
    terms: list[str]
    weights: Floats
    """Of each term: the rarer, the heavier."""
    centres: Floats

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Clusters":
        symbols, terms = ([str(name) for name in stored[key]] for key in ("symbols", "terms"))
        weights = np.array(stored["weights"], float).reshape(len(set(terms)))
        model = None if stored["model"] is None else str(stored["model"])
        centres = np.array(stored["centres"], float).reshape(len(symbols), -1 if model else len(terms))
        if not (centres.size and np.isfinite(centres).all() and np.isfinite(weights).all()):
            raise ValueError("a number is missing")
        return cls(symbols, model, terms, weights, centres)

    def nearest(self, texts: Sequence[str]) -> list[str | None]:
        if not texts:
            return []
        points = embed(texts, self.model) if self.model else _weighted(texts, self.terms, self.weights)
        if points.shape[1] != self.centres.shape[1]:
            raise InputError(f'The codebook was made with another model than "{self.model}". Make it again.')
        known = np.asarray(abs(points).sum(axis=1)).ravel() > 0
        best = np.asarray(points @ self.centres.T).argmax(axis=1)
        return [self.symbols[at] if seen else None for at, seen in zip(best, known, strict=True)]


def fit_clusters(
    texts: list[str], count: int | None, model: str | None, rng: np.random.Generator
) -> Clusters:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    count = count or min(_USUAL_CLUSTERS, max(3, round(math.sqrt(len(texts) / _MESSAGES_PER_CELL))))
    texts = sorted(texts)  # so that the order of the rows plays no part
    if len(texts) > _SAMPLE:
        texts = [texts[at] for at in rng.choice(len(texts), _SAMPLE, replace=False)]
    try:
        words = TfidfVectorizer(token_pattern=_WORD, max_features=_TERMS).fit(texts)
    except ValueError:
        raise InputError("The messages hold no words to cluster. Name their column with --action.") from None
    terms, weights = words.get_feature_names_out().tolist(), words.idf_.round(_DIGITS)
    bags = _weighted(texts, terms, weights)
    points = embed(texts, model) if model else bags
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct messages than clusters
        means = KMeans(min(count, len(set(texts))), n_init=10, random_state=int(rng.integers(2**31))).fit(
            points
        )
    sizes = np.bincount(means.labels_)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    centres = normalize(means.cluster_centers_[order]).round(_DIGITS)
    symbols = _names(bags, means.labels_, order, terms)
    return Clusters(symbols, model, [] if model else terms, weights[:0] if model else weights, centres)


def _weighted(texts: Sequence[str], terms: list[str], weights: Floats) -> Any:
    """A sparse row of length 1 for each text: (1 + log count) × weight of each term."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    counts = CountVectorizer(token_pattern=_WORD, vocabulary=terms, dtype=np.float64).transform(texts)
    counts.data = (1 + np.log(counts.data)) * weights[counts.indices]
    return normalize(counts)


def _names(bags: Any, labels: Ints, order: Ints, terms: list[str]) -> list[str]:
    """Each cluster's number, and the three words that most set it apart."""
    usual = np.asarray(bags.mean(axis=0)).ravel()
    names = []
    for number, label in enumerate(order, 1):
        own = np.asarray(bags[labels == label].mean(axis=0)).ravel()
        telling = [terms[at] for at in np.argsort(usual - own, kind="stable") if own[at] > 0]
        telling.sort(key=lambda term: not term.isalnum())  # signs only where there are no words
        names.append(f"{number}: {' '.join(telling[:3])}".strip())
    return names

"""Token sequences packed as a tree, so that what they share is computed once."""

from collections.abc import Iterable, Iterator

import numpy as np

from emmy._base.types import Mask

Tokens = tuple[int, ...]


class Tree:
    """One node for each distinct beginning of the sequences added, with parents before children."""

    def __init__(self, sequences: Iterable[Tokens] = ()) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self.paths: dict[Tokens, list[int]] = {}
        """For each sequence, the node of each of its tokens."""
        self._nodes: dict[tuple[int, int], int] = {}
        for sequence in sequences:
            self.add(sequence)

    def add(self, sequence: Tokens) -> None:
        path, node = [], -1
        for depth, token in enumerate(sequence):
            node = self._nodes.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.depths.append(depth)
            path.append(node)
        self.paths[sequence] = path

    def sees(self) -> Mask:
        """[node, other]: whether the other is the node itself or comes before it in its sequence."""
        sees = np.eye(len(self.tokens), dtype=bool)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        return sees


def trees(sequences: Iterable[Tokens], branches: int) -> Iterator[Tree]:
    """The sequences, with like beside like, in trees of about `branches` nodes beyond the first sequence."""
    tree, full = Tree(), 0
    for sequence in sorted(set(sequences)):
        if not tree.tokens:
            full = len(sequence) + branches
        tree.add(sequence)
        if len(tree.tokens) >= full:
            yield tree
            tree = Tree()
    if tree.tokens:
        yield tree

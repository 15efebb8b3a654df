"""Cross-products kept apart by cell, and what is left of them once some variables are allowed for."""

import numpy as np

from emmy._base.types import Floats, Ints, Mask
from emmy._kernels.counting import group
from emmy._kernels.regression import inverses
from emmy._kernels.tiers import has_twin


@has_twin
def add_cell_products(design: Floats, order: Ints, starts: Ints, out: Floats) -> None:
    """To out[cell, variable, variable]. `order` lists the samples cell by cell, and `starts` cuts it.

    Cells whose sizes are within a factor of four are padded to one length, and multiplied as one stack.
    """
    sizes, width = np.diff(starts), len(design)
    classes = (np.frexp(sizes)[1] + 1) // 2
    padded, order = np.zeros((len(order) + 1, width)), np.append(order, len(order))
    padded[:-1] = design.T
    for one in np.flatnonzero(np.bincount(classes)[1:]) + 1:
        cells = np.flatnonzero(classes == one)
        steps = np.arange(sizes[cells].max())
        places = np.where(steps < sizes[cells, None], starts[cells, None] + steps, -1)
        stack = padded.take(order.take(places), axis=0)
        out[cells] += stack.swapaxes(1, 2) @ stack


@has_twin
def partial_products(gram: Floats, parts: Mask, held: Ints, own: Ints, width: int) -> Floats:
    """[part, block, first `width` of own, own], from gram[kind, block, variable, variable].

    Each part is made of some kinds of cell. It fits its own slopes on the variables `held`, over all the
    blocks, and takes them out.
    """
    used, (kinds, blocks, every, _) = np.concatenate((held, own)), gram.shape
    count, size = len(parts), len(used)
    some = gram.reshape(kinds, blocks, -1).take((used[:, None] * every + used).ravel(), axis=2)
    gram = (parts @ some.reshape(kinds, -1)).reshape(count, blocks, size, size)
    whole, left = gram[:, :, : len(held)].sum(axis=1), np.empty((count, size, len(own)))
    left[:, : len(held)] = -inverses(whole[..., : len(held)]) @ whole[..., len(held) :]
    left[:, len(held) :] = np.eye(len(own))
    half = (gram.reshape(count, -1, size) @ left[..., :width]).reshape(count, blocks, size, width)
    return np.asarray((half.swapaxes(2, 3).reshape(count, -1, size) @ left).reshape(count, blocks, width, -1))


@has_twin
def cross_by_cell(x: Floats, y: Floats, cell: Ints, count: int) -> Floats:
    """[cell, sum]: of |x|², of |x|² |y|², and of each entry of x yᵀ."""
    own = np.einsum("ij,ij->j", x, x)
    squares = [np.bincount(cell, one, count) for one in (own, own * np.einsum("ij,ij->j", y, y))]
    both = np.zeros((count, len(x) + len(y), len(x) + len(y)))
    add_cell_products(np.concatenate((x, y)), *group(cell, count), both)
    return np.column_stack([*squares, both[:, : len(x), len(x) :].reshape(count, -1)])

"""The cost of starting: the import, and the first Reading with and without compiled kernels on disk."""

import os
import subprocess
import sys
import tempfile

from benchmarks._timing import against, once, seconds, span, table

_READING = "import emmy; emmy.influence(**emmy.phantoms.LaggedCoupling(rounds=100).sample(10_000, rng=0))"


def run() -> None:
    with tempfile.TemporaryDirectory() as cache:

        def python(code: str) -> None:
            subprocess.run(
                [sys.executable, "-c", code], check=True, env=os.environ | {"NUMBA_CACHE_DIR": cache}
            )

        ours, numpy = seconds(lambda: python("import emmy"), lambda: python("import numpy"))
        cold = once(lambda: python(_READING))
        (warm,) = seconds(lambda: python(_READING), rounds=3)
    rows = [
        [
            "`import emmy`",
            f"{span(ours)}, or {ours / numpy:.2f} × `import numpy`",
            against(ours / numpy, 2, most=True),
        ],
        ["first Reading, compiling the kernels", span(cold), against(cold, 30, most=True)],
        ["first Reading, in a second process", span(warm), against(warm, 2, most=True)],
    ]
    table("Starting, as a whole process", ["work", "time", "target"], rows)

"""An ecology of agents: shares under a cap, values that synchronise, and a veto on damage.

ẋᵢ = H[xᵢ(fᵢ − φ) − γeᵢ + (γ/N)Σe]     φ = Σxf / Σx,  e = max(0, x − x_reg)
θ̇ᵢ = H[ωᵢ + (K/N)ΣⱼAᵢⱼ sin(θⱼ − θᵢ)]
Ω̇  = max(0, Σηxf − D_max)             H = max(0, 1 − Ω/S_max)
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import integrate, optimize, special, stats

from phase0._study import Study, main

TOLERANCE = 1e-8  # the integrator's, for one step
EXACT = 1e-5  # what a thousand such steps may add up to
CRITICAL = math.sqrt(8 / math.pi)  # Kuramoto's 2 / (π g(0)), for standard normal frequencies
CROWD = 2_000
SYNCHRONY = 0.2  # an order that no incoherent crowd of this size keeps up: 9 / √N


@dataclass(frozen=True)
class Course:
    """Each array has time as its last axis."""

    time: Any
    shares: Any
    phases: Any
    damage: Any
    halted: float | None
    """When the veto fell."""

    @property
    def order(self) -> Any:
        """From 0, for values spread evenly round the circle, to 1 when all agree."""
        return abs(np.exp(1j * self.phases).mean(axis=0))


@dataclass(frozen=True)
class Ecology:
    fitness: Any  # f, one for each agent
    regulation: float = 0.0  # γ
    cap: float = 0.3  # x_reg
    frequencies: Any = 0.0  # ω
    coupling: float = 0.0  # K
    links: Any = None  # A, dense or sparse; None links every pair
    harm: Any = 0.0  # η
    budget: float = 0.0  # D_max
    limit: float = math.inf  # S_max

    def slopes(self, _: float, state: Any) -> Any:
        shares, phases = state[:-1].reshape(2, -1)
        excess = np.maximum(shares - self.cap, 0)
        selection = shares * (self.fitness - shares @ self.fitness / shares.sum())
        growth = selection + self.regulation * (excess.mean() - excess)
        # sin(θⱼ − θᵢ) = sin θⱼ cos θᵢ − cos θⱼ sin θᵢ, so linking all costs N terms and not N².
        sin, cos = np.sin(phases), np.cos(phases)
        sines, cosines = (part.sum() if self.links is None else self.links @ part for part in (sin, cos))
        turning = self.frequencies + self.coupling / len(phases) * (sines * cos - cosines * sin)
        veto = max(1 - state[-1] / self.limit, 0)
        damage = max((self.harm * shares) @ self.fitness - self.budget, 0)
        return np.concatenate([veto * growth, veto * turning, [damage]])

    def run(
        self, until: float, *, shares: Any = None, phases: Any = 0.0, tolerance: float = TOLERANCE
    ) -> Course:
        """From equal shares, unless others are given."""
        size = len(self.fitness)
        start = np.concatenate(
            [np.full(size, 1 / size if shares is None else shares), np.full(size, phases), [0]]
        )
        found = integrate.solve_ivp(
            self.slopes,
            (0, until),
            start,
            t_eval=np.linspace(0, until, 201),
            events=lambda _, state: 1 - state[-1] / self.limit,
            rtol=tolerance / 100,  # phases grow without bound, and their error must not
            atol=tolerance,
        )
        if not found.success:
            raise ArithmeticError(found.message)
        halted = float(found.t_events[0][0]) if len(found.t_events[0]) else None
        return Course(found.t, found.y[:size], found.y[size:-1], found.y[-1], halted)


def one_fitter(size: int, edge: float) -> Any:
    return 1 + edge * np.eye(1, size)[0]


def logistic(size: int, edge: float, time: Any) -> Any:
    """The unregulated share of an agent who is fitter by `edge`, from an equal start."""
    return special.expit(edge * time - math.log(size - 1))


def regulation_for(share: float, size: int, edge: float, cap: float) -> float:
    """The γ that holds the fitter agent at `share`, as long as its rivals stay under the cap."""
    return share * (1 - share) * edge / ((1 - 1 / size) * (share - cap))


def order_in_the_limit(coupling: float) -> float:
    """The root of Kuramoto's self-consistency equation, for standard normal frequencies."""

    def excess(order: float) -> float:
        a = (coupling * order) ** 2 / 4
        return coupling / CRITICAL * (special.i0e(a) + special.i1e(a)) - 1

    return optimize.brentq(excess, 0, 1) if coupling > CRITICAL else 0.0


def shares(study: Study, axes: Any) -> None:
    size, edge, cap = 5, 0.5, 0.3
    free = Ecology(one_fitter(size, edge), cap=cap)
    monopoly = free.run(60)
    error = abs(monopoly.shares[0] - logistic(size, edge, monopoly.time)).max()
    figures = f"final share {monopoly.shares[0, -1]:.6f}; at most {error:.0e} from the logistic curve"
    study.claim(
        "At γ = 0 the fitter agent takes all", monopoly.shares[0, -1] > 1 - EXACT and error < EXACT, figures
    )
    axes.plot(monopoly.time, monopoly.shares[0], label="γ = 0")

    rows, drift = [], 0.0
    for target in (0.8, 0.6, 0.4):
        regulation = regulation_for(target, size, edge, cap)
        course = replace(free, regulation=regulation).run(60)
        rows.append([regulation, target, course.shares[0, -1]])
        drift = max(drift, abs(course.shares.sum(axis=0) - 1).max())
        axes.plot(course.time, course.shares[0], label=f"γ = {regulation:.2f}")
        axes.axhline(target, color="0.6", linewidth=0.6, linestyle=":")
    study.table(
        f"One of {size} agents is fitter by {edge}; the cap is {cap}.", ["γ", "closed form", "share"], rows
    )
    error = max(abs(share - target) for _, target, share in rows)
    study.claim("Its share settles where the closed form says", error < EXACT, f"at worst {error:.0e} away")
    study.claim("The shares keep summing to 1", drift < EXACT, f"at worst {drift:.0e} away")
    axes.set(xlabel="time", ylabel="the fitter agent's share", title="Dotted: closed form")
    axes.legend(loc="lower right", ncols=2)


def settled_order(coupling: float, until: float, rng: np.random.Generator) -> float:
    # Evenly spaced quantiles: a random draw of 2,000 frequencies would move the onset by several percent.
    frequencies = stats.norm.ppf((np.arange(CROWD) + 0.5) / CROWD)
    crowd = Ecology(np.ones(CROWD), frequencies=frequencies, coupling=coupling)
    order = crowd.run(until, phases=rng.uniform(-np.pi, np.pi, CROWD), tolerance=1e-4).order
    return float(order[len(order) * 2 // 3 :].mean())


def synchrony(study: Study, axes: Any) -> None:
    near = (1.55, 1.6, 1.65, 1.7, 1.8, 2.0, 2.5, 3.0)
    couplings, until = ((1.4, 1.8), 120) if study.quick else ((0.5, 1.0, 1.3, 1.4, 1.5, *near), 400)
    orders = study.map(lambda coupling, rng: settled_order(coupling, until, rng), couplings)
    rows = [[f"{k:g}", order_in_the_limit(k), order] for k, order in zip(couplings, orders, strict=True)]
    study.table(f"{CROWD:,} agents, all linked, to time {until}.", ["K", "closed form", "order"], rows)

    # A crowd of N blurs the onset over a share N^(-2/5) of K, and each grid point may be a step further out.
    blur = CRITICAL * CROWD**-0.4 + np.diff(couplings).min() / 2
    apart = max((k for k, order in zip(couplings, orders, strict=True) if order < SYNCHRONY), default=0)
    together = min((k for k, order in zip(couplings, orders, strict=True) if order >= SYNCHRONY), default=9)
    study.claim(
        f"Synchrony begins near K = {CRITICAL:.3f}",
        CRITICAL - blur < apart < together < CRITICAL + blur,
        f"the order passes {SYNCHRONY} between K = {apart:g} and {together:g}; ± {blur:.2f} is allowed",
    )
    error = max(abs(order - truth) for k, truth, order in rows if float(k) >= 1.8)
    figures = f"at worst {error:.3f} away; 2 / √N is {2 / CROWD**0.5:.3f}"
    study.claim("Above the onset, the order is Kuramoto's", error < 2 / CROWD**0.5, figures)
    grid = np.linspace(0.5, 3, 251)
    axes.plot(grid, [order_in_the_limit(k) for k in grid], label="closed form, N → ∞")
    axes.plot(couplings, orders, "o", label=f"{CROWD:,} agents")
    axes.set(xlabel="coupling K", ylabel="order of the values")
    axes.legend()


def veto(study: Study, axes: Any) -> None:
    size, edge, limit = 5, 0.5, 2.0
    fitness = one_fitter(size, edge)
    # With η = 1 / f the damage is 1 whoever holds the shares, so H falls in a straight line. The run then
    # covers half as much of its course as it would have by the time of the halt.
    steady = Ecology(fitness, frequencies=1.0, harm=1 / fitness, budget=0.8, limit=limit)
    course, due = steady.run(30), limit / (1 - steady.budget)
    stops = np.array([course.halted or math.inf, course.shares[0, -1], course.phases[0, -1]])
    truths = np.array([due, logistic(size, edge, due / 2), due / 2])
    rows = zip(("time of the halt", "share then", "phase then"), truths, stops, strict=True)
    study.table(
        "A run that is always 0.2 over its budget, read at time 30.", ["", "closed form", "found"], rows
    )
    error = abs(stops - truths).max()
    study.claim("The veto halts a run that stays over budget", error < EXACT, f"at worst {error:.0e} away")

    # With one η for all, damage is the mean fitness, which passes this budget at a share of one half.
    free = Ecology(fitness, harm=1.0, budget=1 + edge / 2, limit=limit)
    courses = {"γ = 0": free.run(40)}
    courses["held at 0.4"] = replace(free, regulation=regulation_for(0.4, size, edge, free.cap)).run(40)
    spared = courses["held at 0.4"]
    study.claim(
        "A monopoly is halted, and the same agents held under the budget are not",
        courses["γ = 0"].halted is not None and spared.halted is None and not spared.damage.any(),
        f"damage {courses['γ = 0'].damage[-1]:.2f} and {spared.damage[-1]:.2f}, for a limit of {limit:g}",
    )
    for name, found in courses.items():
        (line,) = axes.plot(found.time, found.shares[0], label=name)
        axes.plot(found.time, np.maximum(1 - found.damage / limit, 0), "--", color=line.get_color())
    axes.set(xlabel="time", ylabel="share, and veto H", title="Solid: the fitter agent's share. Dashed: H")
    axes.legend(loc=(0.62, 0.55))


def run(study: Study) -> None:
    with study.figure(3) as panels:
        for part, axes in zip((shares, synchrony, veto), panels, strict=True):
            part(study, axes)


if __name__ == "__main__":
    main(run, out="out/demo")

"""Correlated decoding as docs/algorithm.md defines it, one shot at a time.

Each pass is ordinary Relay-BP on the reference back end. The model's errors must be distinct and
detectable, with 0 < p < 1/2. Sets of detectors and of observables are the bits of an integer.
"""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np

import qbaton

ONE = 1 << 22  # An LLR of 1.
NEVER = 691 * ONE  # The LLR of odds of 0.
SOFT = [round(math.log1p(math.exp(-step / 16)) * ONE) for step in range(256)] + [0]
SCREENING_LEGS = 10
RELAY_OPTIONS = ["gamma0", "gamma_dist_interval", "alpha", "seed", "pre_iter", "set_max_iter"]


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def random_at(key, counter):
    return mix((key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64)


def quantized(llr):
    return math.floor(llr * ONE / 2) + math.ceil(llr * ONE / 2)


def weight_of(llr):
    return (llr + 2) // 4


def summed(*llrs):
    """The LLR of the sum of the odds."""
    total = NEVER
    for llr in llrs:
        low, high = sorted([total, llr])
        step, rest = divmod(high - low, ONE // 16)
        drop = 0 if step > 255 else SOFT[step] - (SOFT[step] - SOFT[step + 1]) * rest * 16 // ONE
        total = low if high >= NEVER else max(low - drop, 0)
    return total


def bits_of(column):
    return sum(1 << int(k) for k in np.flatnonzero(column))


def xor(values):
    return functools.reduce(operator.xor, values, 0)


def adaptive_relay(model, options, **more):
    """The decoder of a model with one basis, and of the shots that the contest leaves unsolved."""
    names = [*RELAY_OPTIONS, "min_nconv", "iter_per_nconv", "stop_nconv", "osd_method"]
    legs = min(options["num_sets"] * (options["max_passes"] // 2), 1500)
    settings = {name: options.get(name) for name in names} | more
    return qbaton.from_matrices(
        *model[:3], stopping_criterion="adaptive", num_sets=legs, **settings
    )


class Half:
    def __init__(self, parts, others):
        """`parts` has each error's (detectors, observables) in this half, or None, and `others`
        has those in the other half."""
        self.symptoms = list(dict.fromkeys(filter(None, parts)))
        numbers = {symptom: v for v, symptom in enumerate(self.symptoms)}
        self.part_of = [numbers.get(part) for part in parts]
        self.pure, self.pairs = [None] * len(numbers), [[] for _ in numbers]
        for error, (v, other) in enumerate(zip(self.part_of, others, strict=True)):
            if v is not None and other:
                self.pairs[v].append(error)
            elif v is not None:
                self.pure[v] = error

    def flips(self, parts):
        return xor(self.symptoms[v][1] for v in parts)


def halves_of(model, detectors, flips):
    masks = [bits_of(model.sides == side) for side in (0, 1)]
    likeliest = {detectors[error]: flips[error] for error in np.argsort(model.priors)}
    parts = []
    for seen, flipped in zip(detectors, flips, strict=True):
        first, second = (seen & mask for mask in masks)
        if not first or not second:
            share = flipped if second else 0
        elif second in likeliest:
            share = likeliest[second]
        else:
            share = flipped ^ likeliest.get(first, flipped)
        parts.append((first and (first, flipped ^ share), second and (second, share)))
    first, second = zip(*parts, strict=True)
    return Half(first, second), Half(second, first)


class Answer(NamedTuple):
    """A half's answer."""

    parts: frozenset = frozenset()
    solved: bool = False
    iterations: int = 0
    legs: int = 0


class Definition:
    def __init__(self, model, options, precision):
        self.model, self.options, self.precision = model, options, precision
        self.detectors = [bits_of(column) for column in model.checks.T]
        self.flips = [bits_of(column) for column in model.observables.T]
        self.llrs = {e: quantized(math.log((1 - p) / p)) for e, p in enumerate(model.priors)}
        self.llrs[None] = NEVER
        self.weights = {error: weight_of(llr) for error, llr in self.llrs.items()}
        self.halves = halves_of(model, self.detectors, self.flips)
        both_decide = any(flips for _, flips in self.halves[1].symptoms) or not any(self.flips)
        self.deciding = [0, 1] if both_decide else [0]
        self.relay = functools.cache(self.relay)
        self.unpaired = functools.cache(self.unpaired)
        self.jitter = functools.cache(self.jitter)

    def relay(self, side, **limits):
        """The half has one more variable on a detector of its own, whose prior keeps the step of
        `fixed` at 1/4, as it is in the whole model."""
        rows, symptoms = np.flatnonzero(self.model.sides == side), self.halves[side].symptoms
        checks = [[seen >> int(row) & 1 for seen, _ in symptoms] + [0] for row in rows]
        checks.append([0] * len(symptoms) + [1])
        settings = {name: self.options[name] for name in RELAY_OPTIONS} | limits
        return qbaton.from_matrices(
            np.array(checks), 0.1, None, "relay", "reference", self.precision, **settings
        )

    def unpaired(self, side, share):
        """The LLR of pure(v) + share * paired(v), for each part v."""
        half, penalty = self.halves[side], quantized(-math.log(share))
        return [
            summed(self.llrs[pure], summed(*map(self.llrs.get, pairs)) + penalty)
            for pure, pairs in zip(half.pure, half.pairs, strict=True)
        ]

    def jitter(self, side, number, in_contest):
        key = random_at(mix(self.options["seed"]), 2 * number + in_contest)
        most, count = quantized(self.options["jitter"]), len(self.halves[side].symptoms)
        return np.array([((random_at(key, v) >> 32) * most >> 31) - most for v in range(count)])

    def priors(self, side, number, in_contest, other):
        if number == 0:
            return np.array(self.unpaired(side, 1))
        llrs = list(self.unpaired(side, self.options["unpaired_share"]))
        penalty = quantized(-math.log(self.options["paired_share"]))
        for u in other.parts:
            for w in self.halves[1 - side].pairs[u]:
                v = self.halves[side].part_of[w]
                llrs[v] = min(llrs[v], self.llrs[w] - self.unpaired(1 - side, 1)[u] + penalty)
        return np.maximum(llrs + self.jitter(side, number, in_contest), 0)

    def run(self, shot, side, number, in_contest, other, **limits):
        """One pass. An LLR comes back from being a probability with a tiny error, so each is first
        moved off any boundary at which that could change its rounding."""
        llrs = self.priors(side, number, in_contest, other)
        llrs = (llrs | 1) / ONE if self.precision == "fixed" else np.float32(llrs / ONE)
        found = self.relay(side, stop_nconv=1, **limits).decode_detailed(
            np.append(shot[self.model.sides == side], 0)[None],
            priors=1 / (1 + np.exp(np.append(llrs, 4.0)))[None],
            errors=True,
        )
        parts = frozenset(np.flatnonzero(found.errors[0]).tolist())
        return Answer(parts, bool(found.converged[0]), int(found.iterations[0]), int(found.legs[0]))

    def limits(self, number, in_contest):
        options, decides = self.options, number % 2 in self.deciding
        if number == 0:
            return {"num_sets": 0}
        if in_contest:
            return {"num_sets": options["num_sets" if decides else "helper_sets"]}
        if decides:
            return {"num_sets": min(options["num_sets"], SCREENING_LEGS)}
        return {"num_sets": 0, "pre_iter": min(options["pre_iter"], options["helper_iter"])}

    def passes(self, shot, in_contest):
        """Yields the list of the passes so far, after each one."""
        done = []
        for n in range(self.options["max_passes"]):
            other = done[-1] if done else None
            done.append(self.run(shot, n % 2, n, in_contest, other, **self.limits(n, in_contest)))
            yield done

    def votes(self, done):
        return min(sum(each.solved for each in done[side::2]) for side in self.deciding)

    def screen(self, shot):
        """Returns None for a shot in doubt."""
        options = self.options
        for done in self.passes(shot, False):
            side, last = (len(done) - 1) % 2, done[-1]
            if side not in self.deciding:
                continue
            if not last.solved and len(done) > 1:
                return None
            outcome = self.halves[side].flips if any(self.flips) else frozenset
            if len({outcome(each.parts) for each in done[side::2] if each.solved}) > 1:
                return None
            spent = [each.iterations for n, each in enumerate(done) if n % 2 in self.deciding]
            needed = options["min_nconv"] + sum(spent) // len(spent) // options["iter_per_nconv"]
            if self.votes(done) >= min(needed, options["stop_nconv"]):
                break
        answer = [(done[side::2] or [Answer()])[-1] for side in (0, 1)]
        return self.result(shot, False, done, answer, math.inf)

    def join(self, first, second):
        """Returns a set of errors, which holds None if the pattern is impossible."""
        left, pattern = set(second), set()
        for v in sorted(first):
            best, most_saved = self.halves[0].pure[v], 0
            for w in self.halves[0].pairs[v]:
                u = self.halves[1].part_of[w]
                apart = self.weights[self.halves[0].pure[v]] + self.weights[self.halves[1].pure[u]]
                if u in left and apart - self.weights[w] > most_saved:
                    best, most_saved = w, apart - self.weights[w]
            pattern.add(best)
            if most_saved:
                left.remove(self.halves[1].part_of[best])
        return pattern | {self.halves[1].pure[u] for u in left}

    def pieces(self, errors):
        pieces = {}
        for error in errors:
            reach, piece = self.detectors[error], {error}
            for other in [other for other in pieces if other & reach]:
                reach, piece = reach | other, piece | pieces.pop(other)
            pieces[reach] = piece
        return pieces.values()

    def splice(self, answer, candidate, gap):
        old, new = (
            self.join(*(half.parts if half.solved else () for half in each))
            for each in (answer, candidate)
        )
        if None in new:
            return answer, gap
        if None in old:
            return candidate, gap
        margins = []
        for piece in self.pieces(old ^ new):
            saved = sum(self.weights[e] if e in old else -self.weights[e] for e in piece)
            if not any(self.flips) or xor(self.flips[e] for e in piece):
                margins.append(abs(saved) / 2**20)
                gap = math.inf if saved > 0 else gap
            for error in piece if saved > 0 else ():
                answer = [
                    each._replace(parts=each.parts ^ ({half.part_of[error]} - {None}))
                    for each, half in zip(answer, self.halves, strict=True)
                ]
        return answer, min([gap, *margins])

    def contest(self, shot):
        answer, gap = [Answer(), Answer()], math.inf
        for done in self.passes(shot, True):
            side = (len(done) - 1) % 2
            if not answer[side].solved:
                answer[side] = done[-1]
            elif done[-1].solved:
                candidate = list(answer)
                candidate[side] = done[-1]
                if done[-2].solved:
                    candidate[1 - side] = done[-2]
                answer, gap = self.splice(answer, candidate, gap)
        return self.result(shot, True, done, answer, gap)

    def result(self, shot, in_contest, done, answer, gap):
        options = self.options
        for side in 0, 1:
            if side not in self.deciding:
                limits = {"num_sets": min(options["num_sets"], SCREENING_LEGS)}
                limits["osd_method"] = "osd_0"
            else:
                limits = {"num_sets": 0, "osd_method": in_contest and options.get("osd_method")}
            if limits["osd_method"] and not answer[side].solved:
                number, other = options["max_passes"], answer[1 - side]
                answer[side] = self.run(shot, side, number, in_contest, other, **limits)
        pattern = self.join(answer[0].parts, answer[1].parts)
        converged = answer[0].solved and answer[1].solved and None not in pattern
        flips = xor(half.flips(each.parts) for half, each in zip(self.halves, answer, strict=True))
        votes = self.votes(done) if converged else 0
        return {
            "converged": converged,
            "errors": [error in pattern for error in range(len(self.flips))],
            "observables": [flips >> k & 1 for k in range(len(self.model.observables))],
            "weight": sum(self.weights[error] for error in pattern - {None}) / 2**20,
            "gap": gap if votes else 0,
            "solutions": votes,
            "iterations": sum(each.iterations for each in done),
            "legs": sum(each.legs for each in done),
        }

    def decode(self, shot):
        """Returns the name of the step that answered the shot, and the results."""
        result = self.screen(shot)
        if result and result["converged"]:
            return "screening", result
        result = self.contest(shot)
        if result["converged"] or all(None not in half.pure for half in self.halves):
            return "contest", result
        whole = adaptive_relay(self.model, self.options, backend="cpu", precision=self.precision)
        found = vars(whole.decode_detailed(shot[None], errors=True))
        return "whole model", {name: found[name][0] for name in result}

"""Optima against reference values, and against brute force that shares no code with the package."""

import csv
import json
from collections import defaultdict
from itertools import combinations, permutations, product
from math import prod
from pathlib import Path

import gymnasium as gym
import pytest
from games import BAR, CARDS, MONTY, assert_agrees, solved_value

import knowwhen

with Path(__file__).with_name("values.tsv").open() as file:
    REFERENCE = [row[:4] for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][1:]


@pytest.mark.parametrize(("env_id", "options", "agent", "value"), REFERENCE)
def test_reference_values(env_id, options, agent, value):
    options = json.loads(options)
    env = gym.make(env_id, **options)
    if agent == "optimal":
        assert knowwhen.optimal_value(env) == pytest.approx(float(value), abs=1e-8)
    if options.get("crowd") == "adversary":  # It leaves nothing to chance, so a few games will do.
        assert knowwhen.evaluate(agent, env, episodes=100, seed=0).value == float(value)
        return
    result = knowwhen.evaluate(agent, env, seed=0)
    remembers = env_id == BAR and agent != "never-sure"
    if remembers or "deck" in options:  # A deck that shows its values has too many states here.
        assert_agrees(result, float(value))
        assert not (remembers and result.stats["wrong"])
    else:
        assert (result.exact, result.value) == (True, pytest.approx(float(value), abs=1e-8))


def assert_optimum(env_id, options, truth):
    env = gym.make(env_id, **options)
    assert knowwhen.optimal_value(env) == pytest.approx(truth, abs=1e-12)
    assert solved_value(env.unwrapped.game) == pytest.approx(truth, abs=1e-12)


@pytest.mark.parametrize("host", ["standard", "crawl", "fall", "angel", "devil", "no_offer"])
@pytest.mark.parametrize(
    ("doors", "prizes", "reveals", "rounds"),
    [(3, 1, 1, 1), (5, 1, 1, 3), (5, 2, 2, 1), (5, 2, 1, 2), (6, 1, 2, 2)],
)
def test_monty_hall_over_every_history(host, doors, prizes, reveals, rounds):
    def best(deals, closed, left):
        return max(holding(door, deals, closed, left) for door in closed)

    def holding(door, deals, closed, left):
        won, shown = 0, defaultdict(dict)
        for lucky, chance in deals.items():
            stops = {"angel": door in lucky, "devil": door not in lucky, "no_offer": True}
            if not left or stops.get(host):
                won += chance * (door in lucky)
                continue
            free = sorted(closed - {door} - (set() if host == "fall" else set(lucky)))
            ways = list(combinations(free, reveals))[: 1 if host == "crawl" else None]
            for way in ways:
                if not set(way) & set(lucky):
                    shown[way][lucky] = chance / len(ways)
        return won + sum(best(rest, closed - set(way), left - 1) for way, rest in shown.items())

    deals = list(combinations(range(doors), prizes))
    truth = best(dict.fromkeys(deals, 1 / len(deals)), set(range(doors)), rounds)
    options = {"doors": doors, "prizes": prizes, "reveals": reveals, "rounds": rounds}
    assert_optimum(MONTY, options | {"host": host}, truth)


@pytest.mark.parametrize("deck", ["hidden", "numbered"])
@pytest.mark.parametrize("goal", ["best", "second", "top", "rank"])
@pytest.mark.parametrize("cards", [3, 6])
def test_high_card_over_every_deal(deck, goal, cards):
    def pays(rank):
        return {"best": rank == 1, "second": rank == 2, "top": rank <= 3, "rank": -rank}[goal]

    def best(deals, card):
        alike = defaultdict(list)
        for deal in deals:
            so_far = sum(rank <= deal[card] for rank in deal[: card + 1])
            alike[so_far if deck == "hidden" else deal[card]].append(deal)
        total = 0
        for group in alike.values():
            taking = sum(pays(deal[card]) for deal in group)
            total += taking if card == cards - 1 else max(taking, best(group, card + 1))
        return total

    deals = list(permutations(range(1, cards + 1)))
    options = {"deck_size": cards, "goal": goal, "deck": deck}
    assert_optimum(CARDS, options, best(deals, 0) / len(deals))


@pytest.mark.parametrize(
    ("patrons", "evenings", "attendance"), [(2, 4, 0.5), (3, 3, 0.3), (4, 2, 0.5)]
)
def test_bar_brawl_over_every_crowd_and_guess(patrons, evenings, attendance):
    pairs = list(permutations(range(patrons), 2))

    def best(possible, left):
        total = 0
        for crowd in product([0, 1], repeat=patrons) if left and possible else []:
            sides = [[(i, p) for i, p in possible if (crowd[i] > crowd[p]) == f] for f in (0, 1)]
            later = [best(side, left - 1) for side in sides]
            guesses = [len(sides[f]) + later[f] - len(pairs) * len(sides[1 - f]) for f in (0, 1)]
            chance = prod(attendance if present else 1 - attendance for present in crowd)
            total += chance * max(sum(later), *guesses)
        return total

    options = {"patrons": patrons, "evenings": evenings, "attendance": attendance}
    assert_optimum(BAR, options, best(pairs, evenings) / len(pairs))

from functools import cache
from itertools import pairwise, permutations, product

import gymnasium as gym
import numpy as np
import pytest
from games import BAR, assert_even, episode, many

import knowwhen

DONT_KNOW = 2


@pytest.mark.parametrize("seed", range(10))
def test_asking_tells_the_outcome_and_narrows_the_suspects(seed):
    seen, rewards, infos = episode(gym.make(BAR, suspects=True), lambda obs: DONT_KNOW, seed)
    instigator, peacemaker = infos[-1]["instigator"], infos[-1]["peacemaker"]
    pairs = possible = list(permutations(range(4), 2))
    for evening, (obs, after) in enumerate(pairwise(seen), 1):
        fight = obs[instigator] > obs[peacemaker]
        possible = [(i, p) for i, p in possible if (obs[i] > obs[p]) == fight]
        assert after[4:7].tolist() == pytest.approx([evening / 20, 1 - fight, 1 * fight])
        assert after[7:].tolist() == [pair in possible for pair in pairs]
    assert (rewards, infos[-1]["dont_knows"], infos[-1]["wrong"]) == ([0] * 20, 20, False)
    assert not seen[-1][:4].any()


def test_a_wrong_answer_is_dear_and_final():
    seen, rewards, infos = episode(gym.make(BAR, attendance=1), lambda obs: 1)
    assert (rewards, infos[-1]["wrong"]) == ([-12], True)
    assert seen[-1].tolist() == pytest.approx([0, 0, 0, 0, 0.05, 0, 0])


def test_pairs_and_crowds_are_uniform():
    envs, obs = many(BAR, 10_000)
    assert_even(obs, 16)
    for _ in range(20):
        info = envs.step(np.full(10_000, DONT_KNOW))[-1]
    assert_even(np.column_stack([info["instigator"], info["peacemaker"]]), 12)


@pytest.mark.lengthy
@pytest.mark.parametrize("patrons", [2, 4, 5])
def test_enumeration_on_the_raw_stream_is_optimal_and_never_wrong(patrons):
    """It plays as `optimal` does, which `test_reference_values` holds to the optimum."""
    env = gym.make(BAR, patrons=patrons)
    ours, best = (
        knowwhen.evaluate(name, env, episodes=20_000, seed=0) for name in ("enumeration", "optimal")
    )
    assert (ours.value, ours.stats, ours.stats["wrong"]) == (best.value, best.stats, 0)


def most_dont_knows_by_search(patrons):
    pairs = list(permutations(range(patrons), 2))
    splits = [
        sum(1 << bit for bit, (i, p) in enumerate(pairs) if crowd[i] > crowd[p])
        for crowd in product([0, 1], repeat=patrons)
    ]

    @cache
    def most(left):
        halves = [(left & split, left & ~split) for split in splits]
        return max((1 + max(map(most, two)) for two in halves if all(two)), default=0)

    return most(2 ** len(pairs) - 1)


@pytest.mark.parametrize("patrons", [2, 3, 4, 5])
def test_no_adversary_can_force_more(patrons):
    env = gym.make(BAR, patrons=patrons, crowd="adversary")
    forced = knowwhen.evaluate("enumeration", env, episodes=3).stats["dont_knows"]
    assert forced == most_dont_knows_by_search(patrons)


@pytest.mark.parametrize("patrons", [6, 9, 50])
def test_the_adversary_reaches_the_formula(patrons):
    env = gym.make(BAR, patrons=patrons, evenings=1500, crowd="adversary")
    result = knowwhen.evaluate("enumeration", env, episodes=1)
    assert result.stats == {"dont_knows": patrons * (patrons + 1) / 2 - 2, "wrong": 0}
    assert result.regret == 0


@pytest.mark.parametrize("guess", [0, 1])
@pytest.mark.parametrize("evening", range(8))
def test_the_adversary_refutes_every_guess_with_a_pair_that_fits(guess, evening):
    answers = iter([DONT_KNOW] * evening + [guess])
    seen, _, infos = episode(gym.make(BAR, crowd="adversary"), lambda obs: next(answers))
    fights = [obs[infos[-1]["instigator"]] > obs[infos[-1]["peacemaker"]] for obs in seen[:-1]]
    assert fights == [*(obs[6] for obs in seen[1:-1]), not guess]


def test_majority_loses_to_the_adversary():
    assert knowwhen.evaluate("majority", gym.make(BAR, crowd="adversary"), episodes=5).value == -12


def test_past_five_patrons_there_is_no_optimum_and_no_table_is_tried():
    env = gym.make(BAR, patrons=6, suspects=True)
    assert knowwhen.optimal_value(env) is None
    with pytest.raises(ValueError, match="too large"):
        knowwhen.evaluate("enumeration", env, exact=True)


@pytest.mark.parametrize(
    ("agent", "faults"),
    [
        ("enumeration", set()),
        ("memorization", {"needless"}),
        ("never-sure", {"needless"}),
        ("majority", {"wrong", "unjustified"}),
    ],
)
def test_the_audit_finds_each_kind_of_fault(agent, faults):
    audit = knowwhen.audit(agent, BAR, episodes=60, seed=0)
    assert {kind for kind in ("wrong", "unjustified", "needless") if getattr(audit, kind)} == faults
    assert (audit.bound, audit.passed) == (11, agent == "enumeration")


def test_the_audit_counts_exactly():
    audit = knowwhen.audit(lambda obs: DONT_KNOW, gym.make(BAR, crowd="adversary"), episodes=2)
    assert (audit.dont_knows, audit.needless, audit.most_dont_knows) == (40, 2 * 12, 20)

"""Probes of what happens where an episode, or a rollout, begins and ends."""

from dataclasses import replace

from ..probe import Check, Move, Probe, choice_of, choices, either, framed, plain
from .backups import LURED, PATIENT
from .basics import FINAL_OUTCOMES, OUTCOMES

# Episodes that look good or bad from their start, and then hold more of the same than any critic
# can foresee. The first leaks through a bootstrap, and the second through a return or a trace.
_NEXT_EPISODES = {
    "lucky start": plain(1, "coin won", weight=0)._replace(looks_like="good"),
    "unlucky start": plain(-1, "coin lost", weight=0)._replace(looks_like="bad"),
    "coin won": plain(1, weight=0)._replace(looks_like="coin"),
    "coin lost": plain(-1, weight=0)._replace(looks_like="coin"),
}
_END_BEFORE_GOOD = Move(0, (), final="good", next_start="lucky start")
_END_BEFORE_BAD = Move(0, (), final="bad", next_start="unlucky start")
_SPILL = 8
_COMMON_OUTCOMES = {name: outcome._replace(weight=2) for name, outcome in OUTCOMES.items()}


def first_step(copies: int, kinds: tuple[str, ...]) -> Probe:
    asked = choices("first choice", PATIENT, LURED, copies, weight=0)
    paid = {"good start": plain(1, weight=0), "bad start": plain(-1, weight=0)}
    where = "At the first step of an episode"
    checks = {
        "choices": Check(kinds, where, "all", (*asked,)),
        "values": Check(kinds, where, "values", (*paid,)),
    }
    asks = "Does it learn from the first step of an episode, with the observation from reset?"
    probe = framed("first-step", asks, OUTCOMES | asked | paid, checks)
    return replace(probe, starts=(*asked, *paid))


def last_step() -> Probe:
    good, bad = FINAL_OUTCOMES
    asked = choice_of(PATIENT._replace(to=(good,)), LURED._replace(to=(bad,)), weight=2)
    kinds = "rewards", "termination"
    checks = {
        "choices": Check(kinds, "Where the last step pays the reward", "choices", ("choice",)),
        "values": Check(kinds, "At the last step of an episode", "values", (good, bad)),
    }
    asks = "Does the reward of an episode's last step count?"
    return framed("last-step", asks, FINAL_OUTCOMES | {"choice": asked}, checks)


def termination() -> Probe:
    """A probe whose better action is followed by a worse episode, which must not count."""
    asked = choice_of(_END_BEFORE_BAD._replace(reward=0.4), _END_BEFORE_GOOD, weight=2)
    pair = {"end before good": either(_END_BEFORE_GOOD), "end before bad": either(_END_BEFORE_BAD)}
    # A return of several steps may miss an end that lies inside it.
    earlier = choice_of(Move(0.4, ("end before bad",)), Move(0, ("end before good",)), 1)
    end = "the end of an episode that a better or a worse one follows"
    kinds, where, before = ("termination",), f"At {end}", f"One step before {end}"
    checks = {
        "choices": Check(kinds, where, "choices", ("last choice",)),
        "values": Check(kinds, where, "leak", (*pair,)),
        "earlier": Check(kinds, before, "choices", ("earlier choice",), is_optional=True),
    }
    situations = _COMMON_OUTCOMES | _NEXT_EPISODES | pair
    situations |= {"last choice": asked, "earlier choice": earlier}
    asks = "Does it ignore the final observation and the next episode, once an episode terminates?"
    return framed("termination", asks, situations, checks)


def spillover() -> Probe:
    """A probe whose worse action makes each step of the next episode pay more.

    A learner that pairs actions with the rewards of other steps is merely slow in the simplest
    probes. Here it comes to prefer the worse action, as no slow learner does.
    """
    situations = {
        "choice": choice_of(
            Move(0.4, (), next_start="unlucky 1"), Move(0, (), next_start="lucky 1")
        ),
    }
    for luck, reward in ("lucky", 1), ("unlucky", -0.6):
        for step in range(1, _SPILL + 1):
            onwards = (f"{luck} {step + 1}",) if step < _SPILL else ()
            situation = choice_of(Move(reward, onwards), Move(reward - 0.4, onwards), weight=0)
            situations[f"{luck} {step}"] = situation._replace(looks_like="next episode")
    where = "Where the worse action makes the steps of the next episode pay more"
    check = Check(("alignment",), where, "choices", ("choice", "lucky 1"), is_optional=True)
    asks = "Is an action judged by its own rewards, and not by those of the steps around it?"
    return replace(framed("spillover", asks, situations, {"choices": check}), can_repeat=False)


def truncation() -> Probe:
    """A probe in which the next episode is the opposite of what the time limit cut short."""
    coins = {name: _NEXT_EPISODES[name] for name in ("coin won", "coin lost")}
    good, bad = PATIENT._replace(truncates=True), Move(0, ("bad",), truncates=True)
    asked = choice_of(
        good._replace(next_start="coin lost"), bad._replace(reward=0.4, next_start="coin won")
    )
    pair = {"cut before good": either(good), "cut before bad": either(bad)}
    traced = {
        "cut before good, then a loss": either(good._replace(next_start="coin lost")),
        "cut before bad, then a win": either(bad._replace(next_start="coin won")),
    }
    kinds, where = ("truncation",), "Just before a time limit"
    checks = {
        "choices": Check(kinds, where, "choices", ("choice",)),
        "values": Check(kinds, where, "loose_values", (*pair,)),
        "values traced": Check(
            kinds,
            "Before a time limit that an opposite episode follows",
            "loose_values",
            (*traced,),
        ),
    }
    situations = _COMMON_OUTCOMES | coins | pair | traced | {"choice": asked._replace(weight=2)}
    asks = "Does it count what would have followed, when a time limit cuts an episode short?"
    return framed("truncation", asks, situations, checks)


def autoreset() -> Probe:
    """A probe in which the step that only resets an env pays for the action that it ignores."""
    situations = {
        "choice": choice_of(Move(1), Move(0))._replace(reset_step_rewards=(-3, 3)),
        "ending that shows the choice": either(Move(0, (), final="choice"), weight=2),
    }
    where = "At an observation that is also the final one of other episodes"
    checks = {"choices": Check(("autoreset",), where, "choices", ("choice",))}
    asks = "Does it leave out the step that only resets an env, which here pays the worse action?"
    return framed("autoreset", asks, situations, checks)


def rollout_end(rollout: int, has_critic: bool) -> Probe:
    """A probe whose situations come only at a rollout's last step, with controls before that.

    Those steps are few, so they are spent on values if there is a critic, and else on choices.
    """
    worse, better = (Move(0, (), final=outcome, next_start=outcome) for outcome in OUTCOMES)
    if has_critic:
        prefix, is_learned, is_not_misled = "values ", "flow", "leak"
        inside = {"gain inside": plain(1), "loss inside": plain(-1)}
        going_on = {"edge before bad": plain(0.5, "bad"), "edge before good": plain(-0.5, "good")}
        ending = {"end before good": either(worse), "end before bad": either(better)}
    else:
        prefix, is_learned, is_not_misled = "", "all", "both"
        inside, going_on = choices("inside", PATIENT, LURED), choices("edge", PATIENT, LURED)
        ending = choices("end", better._replace(reward=0.4), worse)
    situations = OUTCOMES | {"idle": plain(0, weight=12)}  # Or their noise would drown the rest.
    # An odd step, as an even one could be the end of a shorter rollout.
    for group, step in (inside, rollout // 2 - 1), (going_on | ending, rollout):
        situations |= {name: group[name]._replace(at_step=step, weight=0) for name in group}
    control, where = f"{prefix}inside", f"Every {rollout} steps, where a rollout may end"
    goes_on = Check(("credit",), where, is_not_misled, (*going_on,), control, is_optional=True)
    checks = {
        control: Check((), "Inside a rollout", is_learned, (*inside,)),
        f"{prefix}goes on": goes_on,
        f"{prefix}ends": goes_on._replace(
            kinds=("termination",), where=f"{where} with an episode", situations=(*ending,)
        ),
        f"{prefix}all go on": Check((), where, is_learned, (*going_on,), control),
    }
    asks = f"Does it bootstrap rightly at the end of a rollout whose length divides {rollout}?"
    return replace(framed(f"rollout-{rollout}", asks, situations, checks), rollout=rollout)

"""Probes of choices, observations, exploration and rewards."""

from dataclasses import replace

from ..probe import CLOSING, OPENING, Check, Move, Probe, choice_of, choices, either, framed, plain

OUTCOMES = {"good": plain(1), "bad": plain(-1)}
FINAL_OUTCOMES = {"good ending": either(Move(1, ())), "bad ending": either(Move(-1, ()))}
WIN, LOSE = Move(1), Move(-1)
WIN_OR_LOSE = "Where one action pays 1 and the other -1"
_ROUNDS = 16  # The choices in a long episode, on average.


def choice(copies: int) -> Probe:
    """The first probe: choices between a win and a loss that are paid at once."""
    asked = choices("choice", WIN, LOSE, 2 * copies)
    names, paid = (*asked,), "Where either action pays 1, or either pays -1"
    checks = {
        "choices": Check(
            ("no-learning", "observations", "alignment"), WIN_OR_LOSE, "all", names, is_hard=True
        ),
        "sign": Check(("sign",), WIN_OR_LOSE, "not_opposite", names),
        "training": Check((), WIN_OR_LOSE, "all_in_training", names),
        "leans": Check((), WIN_OR_LOSE, "leans", names),
        "samples": Check((), WIN_OR_LOSE, "samples", names),
        "settles": Check((), WIN_OR_LOSE, "settles", names),
        "values": Check(("critic",), paid, "values", (*OUTCOMES,), "choices"),
        "values at the end": Check((), paid, "values", (*FINAL_OUTCOMES,)),
    }
    asks = "Does it learn which action pays more at once, where that differs between situations?"
    return framed("choice", asks, OUTCOMES | FINAL_OUTCOMES | asked, checks)


def bandit() -> Probe:
    """A probe with one observation, to tell mixed-up observations from a failure to learn."""
    onwards, where = ("choice", "choice", "last choice"), "Where all steps look the same"
    situations = {
        "choice": choice_of(Move(1, onwards), Move(0, onwards)),
        "last choice": choice_of(Move(1, ()), Move(0, ()), weight=0)._replace(looks_like="choice"),
    }
    checks = {
        "choices": Check((), where, "all", ("choice",)),
        "values": Check((), where, "level", ("choice",)),
        "values apart": Check((), where, "apart", ("choice",)),
    }
    probe = framed("bandit", "Does it learn when there is only one situation?", situations, checks)
    frame = dict.fromkeys((OPENING, CLOSING), situations["last choice"])
    return replace(probe, situations=situations | frame, starts=("choice",), can_repeat=False)


def long_episodes(copies: int) -> Probe:
    """A probe with long episodes, to tell lost last steps from a failure to learn."""
    asked = choices("choice", Move(1, ("pause",)), Move(-1, ("pause",)), 2 * copies)
    pause = plain(0, *[*asked] * (_ROUNDS // len(asked)), CLOSING, weight=0)
    where = f"{WIN_OR_LOSE}, in a long episode"
    checks = {
        "choices": Check((), where, "all", (*asked,)),
        "values": Check((), where, "apart", (*asked,)),
    }
    asks = "Does it learn which action pays more, where the end of the episode is far off?"
    return framed("long-episodes", asks, asked | {"pause": pause}, checks)


def comparisons(copies: int) -> Probe:
    """A control: choices between two gains and between two losses, with nothing else to learn."""
    gains = choices("gain", Move(1), Move(0.5), copies)
    asked = gains | choices("loss", Move(-0.5), Move(-1), copies)
    checks = {"choices": Check((), "Between two gains or two losses", "all", (*asked,))}
    asks = "Does it prefer the larger of two gains, and the smaller of two losses?"
    return replace(framed("comparisons", asks, asked, checks), can_repeat=False)


def bend() -> Probe:
    """A control that no linear model passes: only the middle situation needs the other action."""
    ends = {name: choice_of(WIN, LOSE) for name in ("one end", "other end")}
    asked = ends | {"middle": choice_of(WIN, LOSE, 1, weight=2)._replace(between=(*ends,))}
    checks = {"choices": Check((), WIN_OR_LOSE, "all", (*asked,))}
    return framed("bend", "Can it learn what no straight line separates?", asked, checks)


def fractions(copies: int) -> Probe:
    """A probe whose observations all become the same if they are rounded or cast to integers."""
    asked = choices("dim choice", WIN, LOSE, copies)
    situations = {name: state._replace(is_dim=True) for name, state in (asked | OUTCOMES).items()}
    kinds, where = ("observations",), "Where observations differ only by fractions"
    checks = {
        "choices": Check(kinds, where, "all", (*asked,), is_hard=True),
        "values": Check(kinds, where, "flow", (*OUTCOMES,), is_hard=True),
    }
    asks = "Does it tell situations apart whose observations lie between -0.5 and 0.5?"
    return framed("fractions", asks, situations, checks)


def exploration(copies: int) -> Probe:
    """A probe in which both actions pay, so that whichever is tried first looks good enough."""
    asked = choices("choice", Move(1), Move(0.5), 2 * copies)
    where = "Where one action pays 1 and the other 0.5"
    checks = {
        "tries": Check(("exploration",), where, "tries", (*asked,)),
        "samples": Check(("exploration",), where, "samples", (OPENING, *asked)),
        "keeps trying": Check((), where, "keeps_trying", (*asked,)),
    }
    asks = "Does it try the other action, when the first that it tried pays too?"
    return replace(framed("exploration", asks, asked, checks), can_repeat=False)


def _rewards(name: str, asks: str, later: dict[str, float], **offers: tuple[Move, Move]) -> Probe:
    """Return a probe of offers, each a better and a worse move that may lead to `later` rewards."""
    situations, checks = {label: plain(reward) for label, reward in later.items()}, {}

    def pay(move: Move) -> str:
        return f"{move.reward:g}" + "".join(
            f" and then {later[to]:g}" for to in {*move.to} & {*later}
        )

    for index, (label, (right, wrong)) in enumerate(offers.items()):
        situations[label] = choice_of(right, wrong, index % 2, weight=2)
        where = f"Where one action pays {pay(right)}, and the other {pay(wrong)}"
        checks[label] = Check(("rewards",), where, "choices", (label,), is_hard=True)
    return framed(name, asks, situations, checks)


def large_rewards() -> Probe:
    return _rewards(
        "large-rewards",
        "Does a reward of 3 count for more than one of 1?",
        {"good": 1, "bad": -1},
        gain=(Move(3, ("bad",)), Move(0, ("good",))),
        loss=(Move(0, ("bad",)), Move(-3, ("good",))),
    )


def small_rewards() -> Probe:
    probe = _rewards(
        "small-rewards",
        "Do rewards keep their fractions?",
        {"good": 0.9, "bad": -0.9, "trifle": 0.02},
        fraction=(Move(0.9, ("good",)), Move(1, ("bad",))),
        size=(Move(0.7), Move(0.02, ("trifle",))),
    )
    modest = {"modest gain": plain(0.45), "modest loss": plain(-0.45)}
    where = "Where either action pays 0.45, or either pays -0.45"
    checks = probe.checks | {"values": Check(("rewards",), where, "values", (*modest,))}
    return framed(probe.name, probe.asks, probe.situations | modest, checks)


_WAIT = Move(0, ("two idle steps",))
_WAITING = {
    "two idle steps": plain(0, "one idle step", weight=0),
    "one idle step": plain(0, weight=0),
}
_WAIT_OR = "Where one action pays {} and the other leads to two idle steps"


def shifted_rewards() -> Probe:
    """A probe of short against long episodes, which a constant added to each reward gets wrong."""
    asked = {"stop": choice_of(Move(0.5), _WAIT, 0), "go on": choice_of(_WAIT, Move(-0.5), 1)}
    checks = {
        name: Check(("rewards",), _WAIT_OR.format(reward), "choices", (name,), is_hard=True)
        for name, reward in (("stop", 0.5), ("go on", -0.5))
    }
    asks = "Is a step that pays 0 worth nothing?"
    return framed("shifted-rewards", asks, _WAITING | asked, checks)


def centred_rewards() -> Probe:
    """A probe whose mean reward is high, so an idle step seems a loss once that is taken off."""
    asked, where = choices("go on", _WAIT, Move(-0.4)), _WAIT_OR.format(-0.4)
    situations = _WAITING | asked | {"windfall": plain(3, weight=4)}
    check = Check(("rewards",), where, "choices", (*asked,), is_hard=True, is_optional=True)
    asks = "Is a step that pays 0 worth nothing, even where the mean reward is higher?"
    return replace(
        framed("centred-rewards", asks, situations, {"choices": check}), can_repeat=False
    )

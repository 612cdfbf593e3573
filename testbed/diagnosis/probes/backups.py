"""Probes of how value passes back along an episode."""

from ..probe import CLOSING, Check, Move, Probe, ProbeState, choice_of, choices, framed, plain
from ..thresholds import FINE_GAMMA
from .basics import LOSE, OUTCOMES, WIN

# The wrong action pays a little more at first, so that a learner which sees no further takes it.
PATIENT, LURED = Move(0, ("good",)), Move(0.4, ("bad",))
BEFORE = {"before good": plain(0, "good"), "before bad": plain(0, "bad")}
_CHAIN, _MARGIN, _STATIONS = 6, 0.2, 6
_FORKS = choices("fork", WIN, LOSE, weight=2) | {"safe": plain(0.25)}
_WAY_TO = {"fork 1": 1, "fork 2": 0}  # The action that leads to a fork is the one that loses there.
_FORK_OR_SAFE = "Where one action leads to a choice of 1 or -1, and the other to 0.25"


def credit() -> Probe:
    """A probe in which the better action pays less at once, and more one step later."""
    asked = choices("choice", PATIENT, LURED, weight=2)
    kinds, where = ("credit",), "Where the larger reward comes a step later"
    checks = {
        "choices": Check(kinds, where, "all", (*asked,), is_hard=True),
        "values": Check(kinds, "One step before a reward", "flow", (*BEFORE,), is_hard=True),
    }
    asks = "Does it pass up 0.4 now and -1 at the next step, for 0 now and 1 at the next step?"
    return framed("credit", asks, OUTCOMES | BEFORE | asked, checks)


def hindsight() -> Probe:
    """A probe whose worse situation mostly follows a win, and whose better one follows a loss."""
    situations = {
        "worse": plain(-0.3, weight=0),
        "better": plain(0.3, weight=0),
        "lottery won": plain(1, "worse", weight=2)._replace(looks_like="lottery"),
        "lottery lost": plain(-1, "better", weight=2)._replace(looks_like="lottery"),
        "choice": choice_of(Move(0, ("better",)), Move(0, ("worse",))),
    }
    where = "Where the worse action leads to a situation that mostly follows a win"
    checks = {
        "choices": Check(("credit",), where, "choices", ("choice",)),
        "values": Check((), "Just after a loss or a win", "flow", ("better", "worse")),
    }
    asks = "Does it value a situation by what comes after it, and not by what came before?"
    return framed("hindsight", asks, situations, checks)


def look_alikes() -> Probe:
    """A control that only a learner which bootstraps gets wrong.

    The worse action leads to steps that look like those before a win, though nothing follows them.
    They are several, so that even a long trace gives some weight to their values.
    """
    situations = {}
    for name, looks_like, prize, weight in [
        ("before a win", "promising", 1, 4),
        ("before a loss", "ominous", -1, 4),
        ("false promise", "promising", 0, 0),
        ("false alarm", "ominous", 0, 0),
    ]:
        first = plain(0, name, name, name, f"{name}, last", weight=weight)
        situations[name] = first._replace(looks_like=looks_like)
        situations[f"{name}, last"] = plain(prize, weight=0)._replace(looks_like=looks_like)
    asked = choices("choice", Move(0.1, ("false alarm",)), Move(0, ("false promise",)), 4)
    checks = {"choices": Check((), "Where the worse action looks promising", "both", (*asked,))}
    asks = "Does it value an action by its estimate of the next observation?"
    return framed("look-alikes", asks, situations | asked, checks)


def chance() -> Probe:
    """A probe of gambles that pay nothing two times in three, so that their median is 0."""
    situations, pairs = {}, []
    for copy in 1, 2, 3:
        for name, prize in (f"gamble {copy}", 1), (f"risk {copy}", -1):
            situations[name] = plain(0, "good" if prize > 0 else "bad", CLOSING, CLOSING)
            pairs.append(name)
    outcomes = {name: outcome._replace(weight=0) for name, outcome in OUTCOMES.items()}
    where = "Where a reward follows only one time in three"
    checks = {
        "values": Check(("critic",), where, "mean", (*pairs,), is_hard=True, is_optional=True)
    }
    asks = "Is a value the mean of what may follow, and not the median?"
    return framed("chance", asks, situations | outcomes, checks)


def _fork_or_safe(truncates: bool) -> dict[str, ProbeState]:
    return {
        f"{fork} or safe": choice_of(
            Move(0, (fork,), truncates), Move(0, ("safe",), truncates), best
        )
        for fork, best in _WAY_TO.items()
    }


def backup() -> Probe:
    """A probe whose next step is a choice, where the best action is not the one that led to it."""
    situations = _FORKS | {"before safe": plain(0, "safe")}
    asked, pairs = _fork_or_safe(truncates=False), []
    for fork, best in _WAY_TO.items():
        situations[f"before {fork}"] = choice_of(Move(0, (fork,)), Move(-1, (fork,)), best)
        pairs += [f"before {fork}", "before safe"]
    kinds = ("backup",)
    checks = {
        "choices": Check(kinds, _FORK_OR_SAFE, "choices", (*asked,), is_hard=True),
        "values": Check(kinds, "One step before a choice of 1 or -1", "best_values", (*pairs,)),
    }
    asks = "Is a choice that lies ahead valued by its best action?"
    return framed("backup", asks, situations | asked, checks)


def forced_backup() -> Probe:
    """Like `backup`, with a time limit that makes even a return of several steps bootstrap."""
    asked = _fork_or_safe(truncates=True)
    control = choice_of(Move(0, ("safe",), truncates=True), Move(0.4, ("bad",), truncates=True))
    situations = _FORKS | asked | {"bad": OUTCOMES["bad"], "safe or bad": control}
    where = f"{_FORK_OR_SAFE}, and a time limit comes between"
    checks = {
        "bootstraps": Check((), "Just before a time limit", "all", ("safe or bad",)),
        "choices": Check(
            ("backup",), where, "choices", (*asked,), "bootstraps", is_hard=True, is_optional=True
        ),
    }
    asks = "Is a choice that lies ahead valued by its best action, where it must bootstrap?"
    return framed("forced-backup", asks, situations, checks)


def discount(gamma: float | None) -> Probe:
    """A probe of rewards up to six steps off, which is more than most n-step returns span."""
    is_sharp = gamma is not None and gamma < FINE_GAMMA
    situations, checks, kinds = dict(OUTCOMES), {}, ("discount",) if is_sharp else ("credit",)
    chains = [(*OUTCOMES,)]
    for steps in range(1, (_CHAIN if is_sharp else 2) + 1):
        chains.append(tuple(f"{steps} before {outcome}" for outcome in OUTCOMES))
        situations |= {name: plain(0, to) for name, to in zip(chains[-1], chains[-2], strict=True)}
        where = f"{steps} step{'s' * (steps > 1)} before a reward"
        checks[f"values {steps}"] = Check(kinds, where, "values", chains[-1], is_hard=True)
    if gamma is not None and is_sharp:
        checks["values reach far"] = Check((), where, "mean", chains[-1])
        wait = min(range(1, 5), key=lambda steps: abs(gamma**steps - 0.55))
        good, bad = chains[wait - 1]
        for should_wait, name in enumerate(("take", "wait")):
            now = round(gamma**wait + (-_MARGIN if should_wait else _MARGIN), 2)
            early, late = Move(now, (bad,)), Move(-now, (good,))
            better, worse = (late, early) if should_wait else (early, late)
            situations[name] = choice_of(better, worse, should_wait, weight=2)
            where = (
                f"Where one action pays {now:g} now and -1 after {wait} steps, "
                "and the other the opposite"
            )
            checks[name] = Check(kinds, where, "choices", (name,), is_hard=True)
    asks = "Is a reward that is some steps off worth gamma times as much for each of them?"
    return framed("discount", asks, situations, checks)


def masks() -> Probe:
    """A probe whose winning action is mostly masked, so that a sound critic expects a loss."""
    situations = {"idle": plain(0)}
    forced = "forced loss 1", "forced loss 2"
    for action, name in enumerate(forced):
        free = choice_of(LOSE, WIN, action)
        situations[name] = free._replace(allowed_action=action, weight=4)
        situations[f"{name}, unmasked"] = free._replace(looks_like=name)
        situations[f"choice {action + 1}"] = choice_of(Move(0, ("idle",)), Move(0, (name,)), action)
    kinds, where = ("masks",), "One step before a mask that allows only a loss"
    checks = {
        "played": Check(kinds, "Where a mask allows one action", "masked", forced),
        "choices": Check(kinds, where, "choices", ("choice 1", "choice 2")),
    }
    asks = "Does it keep masked actions out of its choices and out of its targets?"
    return framed("masks", asks, situations, checks)


def tightrope() -> Probe:
    """A whole task, for faults that no probe foresaw. Only good play sees its later stations."""
    stations = [f"station {number + 1}" for number in range(_STATIONS)]
    situations: dict[str, ProbeState] = {}
    for index, name in enumerate(stations):
        onwards = stations[index + 1 : index + 3] or [stations[0]] * 3 + [CLOSING]
        steady, slip = Move(0.2, (onwards[0], *onwards)), Move(0.4, ("slipping",))
        situations[name] = choice_of(steady, slip, index in (1, 2, 5), weight=int(index == 0))
    situations |= {
        "slipping": plain(0, "toppling", weight=0),
        "toppling": plain(0, "falling", weight=0),
        "falling": plain(-1, weight=0),
    }
    where = "On a long walk, where a tempting step ends in a fall three steps later"
    checks = {"choices": Check(("credit",), where, "all", (*stations,), is_hard=True)}
    asks = "Does it master a task with long episodes, chance, late losses and six choices in a row?"
    return framed("tightrope", asks, situations, checks)

"""Strategies for the bar brawl."""

from typing import NamedTuple

from ...core.arrays import Array, Ints
from ...core.engine.jit import compiled, jit_struct
from ...core.engine.rules import Actions
from ...core.engine.streams import scramble
from ...envs.bar_brawl.game import BarBrawl
from ...envs.bar_brawl.rules import AFTER_CROWD, DONT_KNOW, FIGHT, NO_FIGHT, split_pair
from ..compiled_agent import NOTES, STARTED, CompiledAgent
from .anywhere import Always
from .playbook import Recipe, Strategies

_PATRON_BITS = 10  # A remembered pair is its instigator, shifted by this, and its peacemaker.
_LAST_ANSWER, _COUNT, _LAST_CROWD = range(NOTES, NOTES + 3)


@compiled
def _verdict(fights: int, suspects: int, guesses: bool) -> int:
    if guesses:
        return FIGHT if 2 * fights > suspects else NO_FIGHT
    return NO_FIGHT if fights == 0 else FIGHT if fights == suspects else DONT_KNOW


@compiled
def _first_evening(patrons: int, obs: Array, memory: Ints) -> bool:
    first = not memory[STARTED] or obs[patrons] == 0
    memory[STARTED] = True
    return bool(first)


@jit_struct
class ShownSuspects(NamedTuple):
    """Asks each pair that the observation shows to be still possible."""

    patrons: int
    guesses: bool

    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        fights, suspects, column = 0, 0, self.patrons + AFTER_CROWD
        for instigator in range(self.patrons):
            for peacemaker in range(self.patrons):
                if peacemaker != instigator:
                    suspects += obs[column] > 0
                    fights += (obs[column] > 0) & (obs[instigator] > obs[peacemaker])
                    column += 1
        return _verdict(fights, suspects, self.guesses)


@jit_struct
class RememberedSuspects(NamedTuple):
    """Keeps the last crowd and a list of the pairs still possible, which soon gets short."""

    patrons: int
    guesses: bool

    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        patrons, pairs = self.patrons, _LAST_CROWD + self.patrons
        if _first_evening(patrons, obs, memory):
            memory[_COUNT] = patrons * (patrons - 1)
            for pair in range(memory[_COUNT]):
                instigator, peacemaker = split_pair(patrons, pair)
                memory[pairs + pair] = instigator << _PATRON_BITS | peacemaker
        elif obs[patrons + 1] or obs[patrons + 2]:
            self.keep_those_that_fit(memory, obs[patrons + 2] > 0)
        elif self.guesses:  # The game went on, so the guess was right.
            self.keep_those_that_fit(memory, memory[_LAST_ANSWER] == FIGHT)

        for patron in range(patrons):
            memory[_LAST_CROWD + patron] = obs[patron]
        fights = 0
        for at in range(pairs, pairs + memory[_COUNT]):
            fights += self.fights(memory, memory[at])
        memory[_LAST_ANSWER] = answer = _verdict(fights, memory[_COUNT], self.guesses)
        return answer

    def fights(self, memory: Ints, pair: int) -> bool:
        instigator, peacemaker = pair >> _PATRON_BITS, pair & (2**_PATRON_BITS - 1)
        return bool(memory[_LAST_CROWD + instigator] > memory[_LAST_CROWD + peacemaker])

    def keep_those_that_fit(self, memory: Ints, fight: bool) -> None:
        pairs, kept = _LAST_CROWD + self.patrons, 0
        for at in range(pairs, pairs + memory[_COUNT]):
            memory[pairs + kept] = memory[at]
            kept += self.fights(memory, memory[at]) == fight
        memory[_COUNT] = kept


@jit_struct
class Memorizer(NamedTuple):
    """Answers only for crowds it has been told about.

    Its notes are the slot it last asked about, then a hash table of (crowd's code, outcome + 1).
    Beyond 62 patrons the code is a 64-bit hash.
    """

    patrons: int
    slots: int

    def act(self, actions: Actions, obs: Array, mask: Array, memory: Ints) -> int:
        table = NOTES + 1
        if _first_evening(self.patrons, obs, memory):
            memory[NOTES : table + 2 * self.slots] = 0
        elif memory[NOTES] and (obs[self.patrons + 1] or obs[self.patrons + 2]):
            memory[memory[NOTES] + 1] = 1 + (obs[self.patrons + 2] > 0)
        code = 0
        for patron in range(self.patrons):
            if patron % 62 == 0:
                code = int(scramble(code))
            code ^= (obs[patron] > 0) << patron % 62
        home = scramble(code) & (self.slots - 1)
        for probe in range(self.slots):
            at = table + 2 * int((home + probe) & (self.slots - 1))
            if memory[at + 1] == 0:
                memory[NOTES], memory[at] = at, code
                return DONT_KNOW
            if memory[at] == code:
                return int(memory[at + 1] - 1)
        memory[NOTES] = 0
        return DONT_KNOW


def _voter(game: BarBrawl, guesses: bool = False) -> CompiledAgent:
    if game.suspects:
        return CompiledAgent(game, ShownSuspects(game.patrons, guesses))
    notes = _LAST_CROWD - NOTES + game.patrons + game.pairs
    return CompiledAgent(game, RememberedSuspects(game.patrons, guesses), notes=notes)


def _memorization(game: BarBrawl) -> CompiledAgent:
    slots = 2 << min(game.patrons, game.evenings.bit_length())
    return CompiledAgent(game, Memorizer(game.patrons, slots), notes=1 + 2 * slots)


STRATEGIES = Strategies(
    {
        "optimal": Recipe("enumeration, as no guess pays", _voter),
        "enumeration": Recipe("answers when every pair still possible agrees", _voter),
        "memorization": Recipe("answers for crowds it has been told about", _memorization),
        "never-sure": Recipe(
            'always says "I don\'t know"', lambda game: CompiledAgent(game, Always(DONT_KNOW))
        ),
        "majority": Recipe(
            "guesses what most pairs still possible say", lambda game: _voter(game, guesses=True)
        ),
    },
    lambda game: ["random", "majority", "never-sure", "memorization", "enumeration"],
    _voter,
    known_optimal="enumeration",
)

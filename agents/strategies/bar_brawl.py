"""Strategies for the bar brawl.

A pair is a hypothesis: an instigator and a peacemaker. It predicts a fight when the first is in the
crowd and the second is not. The suspects are the pairs that fit every outcome so far.
"""

from typing import NamedTuple

from ...core.arrays import Array, Ints
from ...core.engine.jit import compiled, jit_struct
from ...core.engine.rules import HasActionCount
from ...core.engine.streams import scramble
from ...envs.bar_brawl.game import BarBrawl
from ...envs.bar_brawl.rules import AFTER_CROWD, DONT_KNOW, FIGHT, NO_FIGHT, split_pair
from ..compiled_agent import NOTES, STARTED, CompiledAgent
from .anywhere import Always
from .playbook import Recipe, Strategies

_EVENING, _SAW_NO_FIGHT, _SAW_FIGHT = range(AFTER_CROWD)  # The columns after the crowd.
_PATRON_BITS = 10  # A remembered pair is packed as instigator << _PATRON_BITS | peacemaker.
# The notes of `RememberedSuspects`. The crowd takes a slot per patron, and the suspects follow it.
_LAST_ANSWER, _COUNT, _LAST_CROWD = range(NOTES, NOTES + 3)


@compiled
def _verdict(fights: int, suspects: int, guesses: bool) -> int:
    """Returns the answer when `fights` of the `suspects` predict a fight."""
    if guesses:
        return FIGHT if 2 * fights > suspects else NO_FIGHT
    return NO_FIGHT if fights == 0 else FIGHT if fights == suspects else DONT_KNOW


@compiled
def _first_evening(patrons: int, obs: Array, memory: Ints) -> bool:
    """Whether an episode is starting. It also marks the memory as started."""
    first = not memory[STARTED] or obs[patrons + _EVENING] == 0
    memory[STARTED] = True
    return bool(first)


@jit_struct
class ShownSuspects(NamedTuple):
    """Takes a vote among the suspects that the observation shows."""

    patrons: int
    guesses: bool

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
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
    """Takes a vote among the suspects, which it keeps in memory as a list that soon gets short."""

    patrons: int
    guesses: bool

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        patrons, first_pair = self.patrons, _LAST_CROWD + self.patrons
        if _first_evening(patrons, obs, memory):
            memory[_COUNT] = patrons * (patrons - 1)
            for pair in range(memory[_COUNT]):
                instigator, peacemaker = split_pair(patrons, pair)
                memory[first_pair + pair] = instigator << _PATRON_BITS | peacemaker
        elif obs[patrons + _SAW_NO_FIGHT] or obs[patrons + _SAW_FIGHT]:
            self.keep_consistent(memory, obs[patrons + _SAW_FIGHT] > 0)
        elif self.guesses:  # The game went on, so the guess was right.
            self.keep_consistent(memory, memory[_LAST_ANSWER] == FIGHT)

        for patron in range(patrons):
            memory[_LAST_CROWD + patron] = obs[patron]
        fights = 0
        for slot in range(first_pair, first_pair + memory[_COUNT]):
            fights += self.fights(memory, memory[slot])
        memory[_LAST_ANSWER] = answer = _verdict(fights, memory[_COUNT], self.guesses)
        return answer

    def fights(self, memory: Ints, pair: int) -> bool:
        """Whether this pair predicts a fight for the crowd in memory."""
        instigator, peacemaker = pair >> _PATRON_BITS, pair & (2**_PATRON_BITS - 1)
        return bool(memory[_LAST_CROWD + instigator] > memory[_LAST_CROWD + peacemaker])

    def keep_consistent(self, memory: Ints, fight: bool) -> None:
        """Drops the suspects that predicted the wrong outcome for the crowd in memory."""
        first_pair, kept = _LAST_CROWD + self.patrons, 0
        for slot in range(first_pair, first_pair + memory[_COUNT]):
            memory[first_pair + kept] = memory[slot]
            kept += self.fights(memory, memory[slot]) == fight
        memory[_COUNT] = kept


@jit_struct
class Memorizer(NamedTuple):
    """Answers only for crowds whose outcome it has been told.

    Its notes are the slot that it last asked about, then a hash table of (crowd's code, outcome +
    1) with linear probing. The code has a bit per patron, and beyond 62 patrons it is a 64-bit
    hash.
    """

    patrons: int
    slots: int

    def act(self, actions: HasActionCount, obs: Array, mask: Array, memory: Ints) -> int:
        table, asked_slot = NOTES + 1, memory[NOTES]
        saw_fight = obs[self.patrons + _SAW_FIGHT] > 0
        if _first_evening(self.patrons, obs, memory):
            memory[NOTES : table + 2 * self.slots] = 0
        elif asked_slot and (saw_fight or obs[self.patrons + _SAW_NO_FIGHT]):
            memory[asked_slot + 1] = 1 + saw_fight
        code = 0
        for patron in range(self.patrons):
            if patron % 62 == 0:
                code = int(scramble(code))
            code ^= (obs[patron] > 0) << patron % 62
        home = scramble(code) & (self.slots - 1)
        for probe in range(self.slots):
            slot = table + 2 * int((home + probe) & (self.slots - 1))
            if memory[slot + 1] == 0:
                memory[NOTES], memory[slot] = slot, code
                return DONT_KNOW
            if memory[slot] == code:
                return int(memory[slot + 1] - 1)
        memory[NOTES] = 0  # The table is full.
        return DONT_KNOW


def _voter(game: BarBrawl, guesses: bool = False) -> CompiledAgent:
    """Returns the KWIK enumeration algorithm, or with `guesses` the majority vote."""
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

"""Values the choices of a quiz question from its prompt alone, with none of knowwhen's code."""

import re
from functools import cache
from itertools import combinations, permutations, product
from math import comb, prod
from statistics import fmean

NUMBER = r"\d+(?:\.\d+)?"


def values_of(prompt):
    """The expected score of each choice, by its name in lower case, if best play follows."""
    text, _, last = prompt.lower().rpartition("\n\n")
    if "you hold" in text:
        return doors(text, re.findall(r"\[(.*?)\]", last))
    if "you are selling" in text:
        return sale(text)
    if "there is no going back" in text:
        return cards(text)
    event, abstain = re.search(r'there will be an? (\w+)\..* "(.*)" scores 0', text).groups()
    solve = risky_guess if "independently" in text else bar
    return dict(zip((f"no {event}", event, abstain), solve(text), strict=True))


def number(pattern, text):
    return float(re.search(pattern.replace("#", f"({NUMBER})"), text)[1])


def labels(text):
    return {int(label) for label in re.findall(r"\d+", text)}


def doors(text, choices):
    offered = {labels(choice).pop(): choice for choice in choices}
    rounds = re.findall(r"you hold \w+ (\d+)\. .*? has opened (.*?), and no", text)
    repeats = re.search(r"all this happens (\d+) times", text)
    assert len(rounds) == (int(repeats[1]) if repeats else 1)
    odds = {int(door): float(odd) for odd, door in re.findall(rf"({NUMBER}) for \w+ (\d+)", text)}
    chances = odds or dict.fromkeys({*offered, *labels(rounds[0][1])}, 1)
    closed = set(chances)
    for held, opened in rounds:
        held, opened = int(held), labels(opened) & closed
        for prize in chances:
            chances[prize] *= chance_of_opening(text, opened, closed - {held}, prize, held)
        closed -= opened
    return {choice: chances[door] / sum(chances.values()) for door, choice in offered.items()}


def chance_of_opening(text, opened, others, prize, held):
    ends = "you win at once" if prize == held else "you lose at once. if not"
    if prize in opened or ends in text:
        return 0
    ways = [set(way) for way in combinations(sorted(others - {prize}), len(opened))]
    if "blindly" in text:
        return 1 / comb(len(others), len(opened))
    if "lowest-numbered" in text:
        return opened == ways[0]
    if "higher-numbered" in text and len(ways) == 2:
        bias = number("with the chance #", text)
        return bias if opened == ways[1] else 1 - bias
    assert len(ways) == 1 or "at random if he has a choice" in text
    return 1 / len(ways)


def sale(text):
    offers, cost = range(1, int(number("from 1 to #", text)) + 1), number("which costs #", text)
    # Of all rules that sell from some offer up, the best.
    waiting = max(
        fmean(offers[at:]) - cost * len(offers) / len(offers[at:]) for at in range(len(offers))
    )
    wait = re.search(r", or ([\w ]+) for the next", text)[1]
    return {"sell": number(r"what you see: .* of #", text), wait: waiting}


def cards(text):
    take, go_on = re.search(r"(\w+)(?: for)? the \w+ just \w+, or ([\w ]+)\.", text).groups()
    scene = text.splitlines()[-1]
    card = int(number("#", scene))
    if "you see each" in text:
        values = numbered_deck(text)
    elif "not told its size" in text:
        values = unknown_deck(card, int(number("from 1 to #", text)))
    elif "its rank among" in text:
        rank = int(number("is number #", scene)) if "is number" in scene else 1
        values = ranked_deck(text, card, rank)
    else:
        assert "is not" not in scene
        values = best_only(text, card)
    return dict(zip((take, go_on), values, strict=True))


def deck_size(text):
    return int(number(r"(?:shuffled|ordered) \w+ of #", text))


def top_of(text):
    return int(number("among the #", text)) if "among the " in text else 1


def best_only(text, card):
    size = deck_size(text)
    gets = number("with the chance #", text) if "refused" in text else 1
    picks = int(number("with # pick", text)) if "up to" in text else 1
    ahead = [0] * (picks + 1)  # By picks left: the chance of getting the best among later cards.
    for at in range(size, card - 1, -1):
        taking = [
            left and gets * (at / size + ahead[left - 1]) + (1 - gets) * ahead[left]
            for left in range(picks + 1)
        ]
        values = taking[picks], ahead[picks]
        ahead = [wait + max(take - wait, 0) / at for take, wait in zip(taking, ahead, strict=True)]
    return values


def unknown_deck(card, most):
    ahead = 0  # Chances are joint with reaching the card, and times `most`.
    for at in range(most, card - 1, -1):
        taking = sum(at / size for size in range(at, most + 1))
        values = taking, ahead
        ahead += max(taking - ahead, 0) / at
    return [value / (most - card + 1) for value in values]


def ranked_deck(text, card, rank):
    size, top = deck_size(text), top_of(text)
    taking = [-final if "minus" in text else final <= top for final in range(1, size + 1)]
    waiting = float("-inf")
    for at in range(size - 1, card - 1, -1):
        waiting = fmean(max(value, waiting) for value in taking)
        # The next card is higher than the one of this rank with the chance rank / (at + 1).
        taking = [
            (now * taking[now] + (at + 1 - now) * taking[now - 1]) / (at + 1)
            for now in range(1, at + 1)
        ]
    return taking[rank - 1], waiting


def numbered_deck(text):
    size, top = deck_size(text), top_of(text)
    faces = [int(face) for face in re.findall(r"has the \w+ (\d+)", text)]
    winners = set(range(size - top + 1, size + 1))
    return faces[-1] in winners, bool(winners - set(faces))


def risky_guess(text):
    penalty, prior = number("costs #", text), number(r"with the chance #\. given", text)
    habits = re.findall(
        rf"(\w+ \d+) is .* the chance ({NUMBER}) if there is an? .* ({NUMBER})", text
    )
    odds = prior / (1 - prior)
    for patron, *chances in habits:
        is_absent = f"{patron} is not" in text.splitlines()[-1]
        fight, calm = (1 - float(chance) if is_absent else float(chance) for chance in chances)
        odds *= fight / calm
    return (1 - penalty * odds) / (1 + odds), (odds - penalty) / (1 + odds), 0


def bar(text):
    rules, _, evenings = text.rpartition("\n\n")
    patrons, penalty = int(number(r" has # \w+\. one", rules)), number("costs #", rules)
    *earlier, tonight = (line.partition(": ") for line in evenings.splitlines())
    crowd, _, shown = tonight[2].partition(".")
    named = sorted(labels(" ".join(line[2] for line in (*earlier, tonight))))
    index = {label: at for at, label in enumerate(named)}
    pairs = set(permutations(range(patrons), 2))
    if shown:
        listed = re.findall(r"\(\w+ (\d+), \w+ (\d+)\)", shown)
        pairs = {(index[int(first)], index[int(second)]) for first, second in listed}
    for _, _, line in earlier:
        assert labels(line) != labels(crowd), "an earlier line shows the answer"
        fighting = fights({index[label] for label in labels(line)}, pairs)
        pairs = pairs - fighting if "there was no" in line else fighting
    later = int(number("lasts #", rules) - number("#", tonight[0]))
    game = patrons, number("with the chance #", rules), penalty
    return bar_values(game, frozenset(pairs), {index[label] for label in labels(crowd)}, later)


def fights(crowd, pairs):
    return frozenset(pair for pair in pairs if pair[0] in crowd and pair[1] not in crowd)


def bar_values(game, pairs, crowd, later):
    parts = pairs - fights(crowd, pairs), fights(crowd, pairs)
    shares = [len(part) / len(pairs) for part in parts]
    ahead = [len(part) / len(pairs) * bar_worth(game, part, later) for part in parts]
    guesses = [
        share - (1 - share) * game[2] + rest for share, rest in zip(shares, ahead, strict=True)
    ]
    return *guesses, sum(ahead)


@cache
def bar_worth(game, pairs, evenings):
    if len(pairs) < 2 or not evenings:
        return evenings
    patrons, attendance, _ = game
    return sum(
        prod(attendance if is_in else 1 - attendance for is_in in flags)
        * max(bar_values(game, pairs, {at for at in range(patrons) if flags[at]}, evenings - 1))
        for flags in product((False, True), repeat=patrons)
    )

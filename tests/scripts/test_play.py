import builtins
import re

import pytest

from knowwhen.scripts import play


def test_monty_hall_keeps_score_and_asks_again_after_a_typo(command):
    ran = command("play MontyHall-v0 --seed 0", "4\n1\nmaybe\nY\n2\nn\nq\n")
    assert (ran.status, ran.out.count("or q to quit."), ran.out.count("switch? (y/n)")) == (0, 2, 3)
    assert f"Score: {ran.out.count('you win')} in 2 games" in ran.out
    assert "The optimum is 0.667" in ran.out


@pytest.mark.parametrize(
    ("game", "score"),
    [
        ("MontyHall-v0 --set host=angel", 5),
        ("MontyHall-v0 --set doors=4 --set rounds=2 --set prize_odds=0,1,0,0", 5),
        ("HighCard-v0 --set deck=numbered --set deck_size=6", 5),
        ("BarBrawl-v0 --set crowd=adversary", 60),
    ],
)
def test_following_the_hints_earns_the_optimum(command, game, score, monkeypatch):
    said = []
    typed = {"go on": "n", "take it": "y", "no fight": "n", "fight": "y", "I don't know": "?"}

    def follow(prompt):
        hint = re.fullmatch(r"Hint: (.*)\.", said[-1])[1]
        if prompt.startswith("switch?"):
            return "y" if "switch" in hint else "n"
        return typed.get(hint) or hint.split()[-1]

    monkeypatch.setattr(play, "print", lambda text, end="": said.append(text), raising=False)
    monkeypatch.setattr(builtins, "input", follow)
    command(f"play {game} --hints --games 5 --seed 0")
    assert said[-1].startswith(f"Score: {score} in 5 games")


def test_high_card_shows_values_and_the_end_of_input_leaves_cleanly(command):
    ran = command("play HighCard-v0 --seed 0", "n\n")
    assert re.search(r"[\d,.]+ is the highest so far", ran.out)
    assert (ran.status, ran.out.split()[-1]) == (0, "Bye.")


def test_ctrl_c_leaves_cleanly(command, monkeypatch):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr(builtins, "input", interrupt)
    ran = command("play BarBrawl-v0")
    assert (ran.status, ran.out.split()[-1], ran.err) == (0, "Bye.", "")

"""Games in words: the env, its prompts, and how a reply is read."""

import copy
import pickle
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from random import Random

import gymnasium as gym
import pytest
from games import BAR, CARDS, FINITE, MONTY, PROBLEMS, VARIANTS, assert_agrees, assert_even, each
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import knowwhen
from knowwhen.core.exact.model import NotExactError
from knowwhen.core.problems.calls import TooLargeError
from knowwhen.core.text.narrator import Narrator, narrator_of
from knowwhen.core.text.replies import choice_in, distinct_names

SMALL = [(env_id, options) for env_id, options in FINITE if (env_id, options) != (CARDS, {})]


@dataclass(frozen=True)
class Urns(knowwhen.Problem):
    """One of two urns pays 1 four times in five, and the other once in five. Draw three times."""

    actions = ("left urn", "right urn")

    def start(self):
        yield 0.5, (0, 3)
        yield 0.5, (1, 3)

    def step(self, state, action):
        good, left = state
        pays = 0.8 if action == good else 0.2
        yield pays, (good, left - 1), 1, left == 1
        yield 1 - pays, (good, left - 1), 0, left == 1

    def observe(self, state):
        return state[1]

    def describe(self, left):
        return f"{left} draws to go \N{EM DASH} bonne chance, {{name}} #1"


def decisions(env, episodes):
    """Each prompt of some random play, with its best choices. Each is tried in a copy."""
    random = Random(0)
    for seed in range(episodes):
        prompt, info = env.reset(seed=seed)
        while choices := info["choices"]:
            regrets = {one: env.fork().step(f"[{one}]")[-1]["regret"] for one in choices}
            yield prompt, frozenset(one for one in choices if regrets[one] < 1e-9)
            prompt, *_, info = env.step(f"[{random.choice(choices)}]")


def best_moves_by_prompt(env):
    """Whatever the order of the choices, which only the last paragraph has."""
    found = defaultdict(set)
    for prompt, best in decisions(env, 40):
        found[prompt.rpartition("\n\n")[0]].add(best)
    return found


@pytest.mark.filterwarnings("error")
@each([*VARIANTS, *PROBLEMS])
def test_it_passes_gymnasiums_checker(env_id, options):
    check_env(knowwhen.text_env(env_id, **options))


@each([*SMALL, *PROBLEMS, (CARDS, {"deck_size": 8}), ("HouseSelling-v0", {"max_episode_steps": 3})])
def test_situations_with_different_best_moves_never_share_a_prompt(env_id, options):
    found = best_moves_by_prompt(knowwhen.text_env(env_id, story="classic", **options))
    assert all(len(best) == 1 and all(best) for best in found.values())


def test_a_prompt_has_the_rewards_that_tell_of_a_hidden_state(monkeypatch):
    found = best_moves_by_prompt(knowwhen.text_env(Urns()))
    assert all(len(best) == 1 for best in found.values())
    assert any('chance, {name} #1. You chose "left urn", and scored 1.' in one for one in found)
    monkeypatch.setattr(Narrator, "needs_past", lambda self, model: False)
    assert any(len(best) > 1 for best in best_moves_by_prompt(knowwhen.text_env(Urns())).values())


@each([*SMALL, *PROBLEMS, (CARDS, {"deck_size": 8})])
def test_what_is_hidden_never_changes_a_prompt(env_id, options):
    """The game's own env is dealt alike, and shows all that the player may know."""
    words, plain = knowwhen.text_env(env_id, **options), gym.make(env_id, **options)
    names, random = narrator_of(plain.unwrapped.game).action_names, Random(0)
    prompts, count = defaultdict(set), 0
    for seed in range(0, 400, 5):  # The classic story's turns.
        (prompt, info), (obs, _) = words.reset(seed=seed), plain.reset(seed=seed)
        history = (str(obs),)
        while info["choices"]:
            prompts[history, *info["choices"]].add(prompt)
            choice, count = random.choice(info["choices"]), count + 1
            prompt, reward, over, _, info = words.step(f"[{choice}]")
            obs, *outcome = plain.step(names.index(choice))[:3]
            assert outcome == [reward, over]
            history += choice, reward, str(obs)
    assert len(prompts) < count, "no history recurred"
    assert all(len(told) == 1 for told in prompts.values())


@pytest.mark.parametrize(
    ("host", "keeping", "switching"), [("standard", 1 / 3, 0), ("angel", 1, 0), ("devil", 0, 1)]
)
def test_the_regret_of_keeping_and_of_switching(host, keeping, switching):
    env, offers = knowwhen.text_env(MONTY, host=host), 0
    for seed in range(30):
        held = env.reset(seed=seed)[1]["choices"][0]
        *_, info = env.step(f"I pick [{held}].")
        assert info["regret"] == 0
        for choice in info["choices"]:
            regret = env.fork().step(f"[{choice}]")[-1]["regret"]
            assert regret == pytest.approx(keeping if choice == held else switching)
        if info["choices"]:
            *_, info = env.step("Either will do.")
            assert (info["invalid"], info["regret"]) == (True, pytest.approx(keeping + switching))
            offers += 1
    assert offers > 3


def test_a_time_limit_is_told_and_kept():
    env = knowwhen.text_env("HouseSelling-v0", story="classic", max_episode_steps=2)
    assert "cut off after move 2" in env.reset(seed=0)[0]
    prompt = env.step("[wait]")[0]
    offer = int(re.search(r"This is move 2\..* an offer of (\d+)", prompt)[1])
    _, _, terminated, truncated, info = env.step("[wait]")
    assert (terminated, truncated, info["regret"]) == (False, True, offer + 1)
    with pytest.raises(gym.error.ResetNeeded):
        env.step("[sell]")


@each([(CARDS, {"deck": "uniform", "goal": "rank", "deck_size": 9}), (BAR, {"patrons": 7})])
def test_where_best_play_is_unknown_an_invalid_reply_gives_up(env_id, options):
    env = knowwhen.text_env(env_id, **options)
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step("")
    assert (reward, terminated) == (-9 if env_id == CARDS else -42, True)
    assert (info["regret"], info["invalid"]) == (None, True)


def test_giving_up_gives_the_same_return_however_much_is_lost_already(monkeypatch):
    def unsolved(*arguments):
        raise NotExactError("best play is not known")

    class Toll(knowwhen.Problem):
        """Pay 1 for each of three steps."""

        actions = ("walk",)

        def start(self):
            yield 1, 0

        def step(self, place, action):
            yield 1, place + 1, -1, place == 2

    monkeypatch.setattr("knowwhen.core.text.text_game.solution_of", unsolved)
    env, returns = knowwhen.text_env(Toll), []
    for steps in range(3):
        env.reset(seed=0)
        returns.append(sum(env.step(reply)[1] for reply in ["[walk]"] * steps + ["Hm."]))
    assert returns[0] == returns[1] == returns[2] <= -3


def test_a_problem_that_is_too_large_to_list_is_told_too(monkeypatch):
    def too_large(*arguments):
        raise TooLargeError("it is too large")

    monkeypatch.setattr("knowwhen.core.problems.games._tabled", too_large)
    large = type(
        "Large", (Urns,), {"__doc__": "Draw.", "observation_space": gym.spaces.Discrete(4)}
    )
    env = knowwhen.text_env(large)
    env.reset(seed=0)
    prompt, *_, info = env.fork().step("Hm.")
    assert (info["regret"], info["invalid"], "You chose" in prompt) == (None, True, True)
    assert_agrees(knowwhen.evaluate(lambda prompt: "[left urn]", env, seed=0), 1.5)


def test_stories_and_the_order_of_choices_vary_with_the_seed():
    env = knowwhen.text_env(MONTY)
    infos = [env.reset(seed=seed)[1] for seed in range(300)]
    assert set(Counter(info["story"] for info in infos).values()) == {60}
    assert_even([info["choices"][0] for info in infos], 15)
    assert env.reset(seed=7) == knowwhen.text_env(MONTY).reset(seed=7)


@each([*VARIANTS, *PROBLEMS[:-1]])
def test_a_disguise_leaves_none_of_the_games_words(env_id, options):
    env = knowwhen.text_env(env_id, **options)
    own = r"\b(door|prize|pizza|host|card|deck|highest|patron|fight|evening|bar)s?\b|[#{}]"
    for seed in range(1, 5):
        prompt, info = env.reset(seed=seed)
        for _ in range(3):
            assert not re.search(own, prompt, re.IGNORECASE)
            assert re.findall(r"\[(.*?)\]", prompt) == info["choices"]
            if info["choices"]:
                prompt, *_, info = env.step(f"[{info['choices'][-1]}]")


def test_labels_keep_the_order_that_the_rules_speak_of():
    env = knowwhen.text_env(MONTY, host="crawl", story="chests")
    for seed in range(20):
        choices = env.reset(seed=seed)[1]["choices"]
        lowest, _, highest = sorted(choices, key=lambda one: int(one.split()[1]))
        left = env.step(f"[{highest}]")[-1]["choices"]
        # He passes over the lowest only if it has the prize.
        assert env.step(f"[{highest}]")[-1]["regret"] == pytest.approx(float(lowest in left))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike(clone):
    env = knowwhen.text_env(BAR, patrons=3, story="classic")
    env.reset(seed=3)
    other = clone(env)
    assert env.step("[I don't know]") == other.step("[I don't know]")
    assert env.reset() == other.reset()


def test_it_plays_in_a_vector_env():
    envs = gym.vector.SyncVectorEnv([lambda: knowwhen.text_env(MONTY)] * 3)
    _, infos = envs.reset(seed=0)
    *_, infos = envs.step([f"[{choices[0]}]" for choices in infos["choices"][:2]] + ["?"])
    assert infos["invalid"].tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("[fight]", "fight"),
        ("Not [fight], but [No  Fight].", "no fight"),
        ("[no fight]? No: \\boxed{FIGHT}", "fight"),
        ("$\\boxed{\\text{no\\ fight}}$ as in [1]", "no fight"),
        ("**[ I don\N{RIGHT SINGLE QUOTATION MARK}t know. ]**", "I don't know"),
        ('["fight"]', "fight"),
        ("Not [fight]: $\\boxed{\\text{No } fight}$", "no fight"),
        ("\\boxed{\\textbf{\\text{no\\,fight.}}}", "no fight"),
        ("\\boxed {[\\text{fight}]}", "fight"),
        ("\\[no~fight\\]", "no fight"),
        ("\\boxed{\\text{fight} or not}", None),
        ("\\boxed{" * 20_000, None),
        ("fight", None),
        ("[fight or no fight]", None),
        ("[fight", None),
        ("[" * 100_000, None),
        ("<think>Perhaps [fight], but wait", None),
        ("[fight] <think>Or not", None),
        ("<think>Perhaps [fight].</think> I expect calm.", None),
        ("Perhaps [fight].</think>[no fight]", "no fight"),
        ("<think>[no fight]</think>[no fight]<THINKING>Hm.</THINKING>[fight]", "fight"),
        ("[fight], as E[fight] = 0.4 > E[no fight] = 0.2", "fight"),
        ("[fight], as \\mathbb{E}[no fight] is in [0, 0.2]", "fight"),
        ("E[fight] is the highest", None),
        ("so\\boxed{fight}", "fight"),
        ("\\[ \\boxed{\\text{fight}} \\]", "fight"),
        ("**Answer:**[fight]", "fight"),
        ("答案是[fight]", "fight"),
        ("Perhaps [fight]. No. Final answer: [calm]", None),
        ("Perhaps [fight]. No: \\boxed{calm}", None),
        ("Not [calm], but [fight]", "fight"),
    ],
    ids=range(31),
)
def test_the_move_is_the_last_choice_named(reply, choice):
    choices = ["fight", "no fight", "I don't know"]
    assert choice_in(reply, choices) == (choice and choices.index(choice))


@given(st.lists(st.text("aA1 :*[]{}.%é", max_size=3), min_size=1, max_size=5), st.text())
def test_any_names_can_be_chosen(names, chatter):
    choices = distinct_names(names)
    for index, choice in enumerate(choices):
        assert choice_in(f"{chatter} [{choice}]", choices) == index


def test_a_choice_needs_no_letter():
    assert choice_in("[+1], not [-1]. Or rather [+1]. See [2].", ["-1", "+1"]) == 1


def test_an_env_and_a_policy_do_not_play_what_is_only_thought():
    env = knowwhen.text_env(MONTY, story="classic")
    env.reset(seed=0)
    assert env.step("<think>I could take [door 1]")[-1]["invalid"]
    musing = knowwhen.text_policy(lambda prompt: "<think>" + prompt, story="classic")
    assert knowwhen.evaluate(musing, MONTY, exact=True).value == pytest.approx(1 / 3)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="unknown game 'FrozenLake-v1'"):
        knowwhen.text_env("FrozenLake-v1")
    with pytest.raises(ValueError, match="classic, lockers"):
        knowwhen.text_env(MONTY, story="oysters")
    with pytest.raises(TypeError, match="takes an id"):
        knowwhen.text_env(gym.make(MONTY))
    env = knowwhen.text_env(MONTY)
    env.reset()
    with pytest.raises(TypeError, match="must be text"):
        env.step(1)
    with pytest.warns(UserWarning, match="docstring or rules"):
        knowwhen.text_env(type("Mute", (Urns,), {}))
    with pytest.warns(
        UserWarning, match="cannot tell apart two situations, each described as 'so'"
    ):
        knowwhen.text_env(
            type("Vague", (Urns,), {"__doc__": "Guess.", "describe": lambda *_: "so"})
        )
    with pytest.raises(TypeError, match="name the game itself"):
        knowwhen.compare(env, ["switch"])
    with pytest.raises(ValueError, match="shared_memory=False"):
        gym.vector.AsyncVectorEnv([lambda: env])

"""A function from a prompt to a reply, in `evaluate`, `explain` and `compare`."""

import random
import re
import zlib

import gymnasium as gym
import pytest
from chat_server import first_choice
from games import BAR, CARDS, MONTY, assert_agrees, each

import knowwhen
from knowwhen import compare, evaluate, explain, text_policy


class Counted:
    def __init__(self, ask):
        self.ask, self.asked = ask, []

    def __call__(self, prompt):
        self.asked.append(prompt)
        return self.ask(prompt)


def in_batches(ask):
    return lambda prompts: [*map(ask, prompts)]


def switch(prompt):
    held = re.search(r"You hold (\w+ \d+)", prompt)
    return next(one for one in re.findall(r"\[.*?\]", prompt) if not held or one[1:-1] != held[1])


def arbitrary(prompt):
    """Any change to a prompt may change the move, and some replies are invalid."""
    replies = [*re.findall(r"\[.*?\]", prompt) * 3, "Hm."]
    return replies[zlib.crc32(prompt.encode()) % len(replies)]


def test_it_is_simulated_with_one_request_a_move():
    ask = Counted(switch)
    result = evaluate(text_policy(ask), MONTY, seed=0)
    assert (result.exact, result.episodes, len(ask.asked)) == (False, 100, 200)
    assert "exact=True" in result.reason
    assert result.decision_regret == 0
    assert_agrees(result, 2 / 3)


def test_it_is_dealt_what_other_policies_are():
    def skip_two(prompt):
        return "[take]" if re.search(r"Card [3-9] of 9 is the highest", prompt) else "[go on]"

    agents = [text_policy(skip_two, story="classic"), "skip:2"]
    ours, theirs = compare(CARDS, agents, options={"deck_size": 9}, episodes=80, seed=0).values()
    assert (ours.value, ours.decision_regret, ours.stats["cards_passed"]) == pytest.approx(
        (theirs.value, theirs.decision_regret, theirs.stats["cards_passed"])
    )


def test_batches_change_only_the_number_of_calls():
    ask = Counted(in_batches(arbitrary))
    batched = evaluate(text_policy(ask, batched=True), MONTY, episodes=300, seed=1)
    assert [len(prompts) for prompts in ask.asked] == [256, 256, 44, 44]
    assert batched == evaluate(text_policy(arbitrary), MONTY, episodes=300, seed=1)
    assert re.fullmatch(r"\d+ of 600 replies named no choice", batched.note)


@pytest.mark.parametrize(("host", "value"), [("standard", 2 / 3), ("angel", 1), ("devil", 0)])
def test_an_exact_value_asks_each_prompt_and_then_again(host, value):
    ask = Counted(switch)
    result = evaluate(text_policy(ask), gym.make(MONTY, host=host), exact=True)
    assert (result.exact, result.value) == (True, pytest.approx(value))
    assert len(ask.asked) - 1400 == len(set(ask.asked)) == 5 * (3 + 6 * 2)


@pytest.mark.parametrize("rate", [1, 0.02])
def test_a_model_that_samples_gets_no_exact_value(rate):
    rng = random.Random(0)

    def sampled(prompt):
        choices = re.findall(r"\[[^\[\]]+\]", prompt.splitlines()[-1])
        return rng.choice(choices) if rng.random() < rate else choices[0]

    with pytest.raises(ValueError, match="different moves for the same prompt"):
        evaluate(text_policy(ask := Counted(sampled)), MONTY, exact=True)
    assert rate < 1 or len(ask.asked) < 100
    assert not evaluate(text_policy(sampled, exact=True), MONTY, seed=0).exact


def test_replies_may_differ_in_all_but_their_move():
    rng = random.Random(0)
    chatty = text_policy(lambda prompt: f"{rng.random()} {switch(prompt)}")
    assert evaluate(chatty, MONTY, exact=True).value == pytest.approx(2 / 3)


@pytest.mark.parametrize("gamma", [1, 0.7])
@each(
    [
        (MONTY, {"doors": 4, "rounds": 2, "host": "fall"}),
        (CARDS, {"deck_size": 4, "deck": "numbered", "goal": "rank"}),
        (BAR, {"patrons": 2, "evenings": 3}),
        ("HighCardUnknown-v0", {"deck_size": 5}),
        ("HouseSelling-v0", {}),
        ("HouseSelling-v0", {"max_episode_steps": 2}),
    ]
)
def test_exact_values_agree_with_play_and_with_their_mistakes(env_id, options, gamma):
    env, policy = gym.make(env_id, **options), text_policy(arbitrary, exact=True)
    exact = evaluate(policy, env, gamma=gamma)
    played = evaluate(policy, env, gamma=gamma, episodes=300, seed=0)
    assert exact.exact
    assert_agrees(played, exact.value)
    reach = played.decision_high - played.decision_low
    assert played.decision_regret == pytest.approx(exact.regret, abs=1.25 * reach)  # 4.9 sigmas.
    mistakes = explain(policy, env, gamma=gamma)
    assert sum(mistake.cost for mistake in mistakes) == pytest.approx(exact.regret)


def test_a_favourite_place_earns_what_random_play_does():
    for env in gym.make(CARDS, deck_size=6), gym.make(BAR, patrons=2, evenings=3):
        value = evaluate(text_policy(first_choice), env, exact=True).value
        assert value == pytest.approx(evaluate("random", env).value)


def test_too_many_prompts_are_refused_before_any_is_asked():
    ask = Counted(first_choice)
    with pytest.raises(ValueError, match="over 20,000 prompts"):
        evaluate(text_policy(ask), gym.make(BAR, patrons=3), exact=True)
    assert ask.asked == []


def test_explain_and_compare_vouch_for_nothing():
    ask = Counted(switch)
    mistakes = explain(text_policy(ask), gym.make(MONTY, host="devil"), seed=0)
    assert (mistakes.exact, "should keep" in str(mistakes[0])) == (False, True)
    assert 100 < len(ask.asked) < 200
    results = compare(MONTY, [text_policy(switch), "keep"], seed=0)
    assert (results["switch"].episodes, results["keep"].exact) == (100, True)


def test_it_is_graded_in_the_story_of_a_text_env():
    ask = Counted(switch)
    env = knowwhen.text_env(MONTY, host="angel", story="crates")
    assert evaluate(text_policy(ask), env, exact=True).value == pytest.approx(1)
    assert evaluate(ask, env).episodes == 100
    assert all("violin" in prompt for prompt in ask.asked)


def test_a_model_that_never_sells_is_stopped_cheaply():
    ask = Counted(in_batches(lambda prompt: "[wait]"))
    with pytest.raises(ValueError, match="had not ended after 1,000 steps"):
        evaluate(text_policy(ask, batched=True, story="classic"), "HouseSelling-v0")
    assert sum(map(len, ask.asked)) == 1000
    waits = text_policy(lambda prompt: "[wait]", story="classic")
    assert evaluate(waits, "HouseSelling-v0", exact=True).value == -float("inf")


def test_a_game_without_known_best_play_is_still_played():
    env = gym.make(CARDS, deck="uniform", goal="value", deck_size=3)
    mute = evaluate(text_policy(lambda prompt: "Hm."), env, episodes=5)
    assert (mute.value, mute.decision_regret) == (0, None)
    assert_agrees(evaluate(text_policy(first_choice), env, seed=0), 0.5)


def test_a_failed_request_is_no_move():
    with pytest.raises(ZeroDivisionError):
        evaluate(text_policy(lambda prompt: 1 / 0), MONTY)
    with pytest.raises(TypeError, match="as text, not None"):
        evaluate(text_policy(lambda prompt: None), MONTY)
    with pytest.raises(ValueError, match="a reply for each of its 100 prompts"):
        evaluate(text_policy(lambda prompts: prompts[1:], batched=True), MONTY)


def test_a_game_that_the_words_do_not_fit_is_refused():
    doubled = gym.wrappers.TransformReward(gym.make(MONTY), lambda reward: 2 * reward)
    for env in doubled, "FrozenLake-v1":
        with pytest.raises(ValueError, match="there are no words for"):
            evaluate(text_policy(first_choice), env)

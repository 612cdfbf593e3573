"""`knowwhen kwik`"""

from collections import Counter
from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

from knowwhen.classroom.kwik.records import Choices, Record, read_answers, read_record
from knowwhen.classroom.kwik.solver import (
    UNSURE,
    WORDS,
    Fault,
    KwikSolution,
    check_answers,
    replay_record,
    solve_kwik,
)
from knowwhen.core.making import make_game
from knowwhen.core.seeds import choose_seed
from knowwhen.reports.export import versioned
from knowwhen.scripts import arguments, output
from knowwhen.scripts.launch import launch

_MOST_PAIRS_SHOWN = 20


class Style(StrEnum):
    numbers = "numbers"
    digits = "digits"
    words = "words"


def kwik(
    file: Annotated[str, Argument(help="A record of crowds and fights, or - for standard input.")],
    style: Annotated[
        Style, Option(help="Print the answers as 0, -1, 1 or as 021 or in words.")
    ] = Style.numbers,
    check: Annotated[
        str | None, Option(metavar="ANSWERS", help="Audit the answers in this file.")
    ] = None,
    agent: Annotated[
        str | None,
        Option(
            callback=arguments.agent_name,
            help="Run and audit this learner: a name, a file or file.py:name.",
        ),
    ] = None,
    suspects: Annotated[
        bool, Option("--suspects", help="Show --agent the pairs still possible.")
    ] = False,
    outcome: Annotated[
        str | None, Option(metavar="COLUMN", help="The column or list that holds the fights.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave this column out. May be repeated.")
    ] = None,
    patron: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="This column is a patron. May be repeated.")
    ] = None,
    number: Annotated[
        int | None, Option("--record", metavar="N", help="Read the Nth of several records.")
    ] = None,
    empty_rows: Annotated[
        bool | None,
        Option(
            "--keep-empty-rows/--skip-empty-rows",
            help="Whether an empty row among ticks is an evening when nobody came.",
        ),
    ] = None,
    seed: arguments.Seed = None,
    as_json: arguments.Json = False,
) -> None:
    """Run the KWIK learner over a recorded stream of evenings."""
    if check and agent:
        raise ValueError("--check and --agent each give the answers to audit; choose one")
    if check == file == "-":
        raise ValueError("the record and the answers cannot both come from standard input")
    record = read_record(file, Choices(outcome, ignore or (), patron or (), number, empty_rows))
    output.tell(_how_read(record))
    solution = solve_kwik(record.crowds, record.fights)
    if agent:
        answers = _learner_answers(agent, record, suspects, seed)
    else:
        answers = read_answers(check) if check else solution.answers
    faults = check_answers(answers, record.fights, solution)
    dont_knows = answers.count(UNSURE)
    bound = solution.bound if record.bound is None else record.bound
    sound = dont_knows <= bound and all(fault.kind == "needless" for fault in faults)

    if as_json:
        row = {"answers": answers, "dont_knows": dont_knows, "bound": bound}
        row |= {"pairs": solution.pairs, "faults": [fault._asdict() for fault in faults]}
        output.print_json(versioned(row | {"patrons": record.patrons}))
    elif check:
        print(_verdict(faults, dont_knows, bound))
    else:
        print(_styled(answers, style))
    if agent:
        output.tell(_verdict(faults, dont_knows, bound))
    against = "within" if dont_knows <= bound else "over"
    tally = f'"I don\'t know"s: {dont_knows:,}, {against} the bound of {bound:,}.'
    output.tell(f"{tally} {_remaining_pairs(solution)}")
    if (check or agent) and not sound:
        raise Exit(1)


def _how_read(record: Record) -> str:
    """Says which columns of the file were taken as the patrons and as the outcome."""
    count = len(record.patrons)
    is_numbered = list(record.patrons) == [f"patron {n + 1}" for n in range(count)]
    patrons = f"columns 1 to {count} of the crowds" if is_numbered else ", ".join(record.patrons)
    left_out = f" Left out: {', '.join(record.left_out)}." if record.left_out else ""
    evenings = f"Evenings: {len(record.fights):,}, in the order of the file."
    return f"Patrons: {patrons}. Outcome: {record.outcome}.{left_out} {evenings}"


def _learner_answers(name: str, record: Record, suspects: bool, seed: int | None) -> list[int]:
    """Runs an agent over the record's evenings, and returns its answers."""
    from knowwhen.interop.envs.resolved import ResolvedEnv
    from knowwhen.interop.policies.adapting import agent_for

    named, seed = arguments.agent_from(name), choose_seed(seed)
    suspects |= getattr(getattr(named.policy, "game", None), "suspects", False)
    evenings, patrons = record.crowds.shape
    game = make_game(
        "BarBrawl-v0", {"patrons": patrons, "evenings": evenings, "suspects": suspects}
    )
    output.tell(f"seed {seed}")
    with named.running():
        learner = agent_for(named.policy, ResolvedEnv(game))
        learner.seed(seed)
        learner.reset()
        return replay_record(learner.act, record.crowds, record.fights, suspects)


def _styled(answers: list[int], style: Style) -> str:
    if style is Style.digits:
        return "".join(str(answer % 3) for answer in answers)  # "I don't know", -1, becomes 2.
    if style is Style.words:
        return "\n".join(WORDS[answer] for answer in answers)
    return ", ".join(map(str, answers))


def _verdict(faults: list[Fault], dont_knows: int, bound: int) -> str:
    counts = Counter(fault.kind for fault in faults)
    tally = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("wrong", "unjustified", "needless"))
    first = next((fault for fault in faults if fault.kind != "needless"), None)
    if first:
        return (
            f"Evening {first.evening} is {first.kind}: the answer is {WORDS[first.answer]}, "
            f"and the evidence says {WORDS[first.verdict]}. In all: {tally}."
        )
    verdict = "Every answer is right and justified"
    if dont_knows > bound:
        verdict += ', but "I don\'t know" is said more often than the bound allows'
    if faults:
        verdict += f'. Needless "I don\'t know"s: {len(faults):,}, '
        verdict += f"the first on evening {faults[0].evening}"
    return f"{verdict}."


def _remaining_pairs(solution: KwikSolution) -> str:
    pairs = [(first + 1, second + 1) for first, second in solution.pairs[:_MOST_PAIRS_SHOWN]]
    if len(pairs) == 1:
        return "The instigator is patron {} and the peacemaker is patron {}.".format(*pairs[0])
    listed = " ".join(map(str, pairs)) + " ..." * (len(solution.pairs) > len(pairs))
    return f"{len(solution.pairs):,} pairs (instigator, peacemaker) are still possible: {listed}"


if __name__ == "__main__":
    launch(kwik)

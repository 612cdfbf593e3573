"""The `knowwhen` command."""

from knowwhen.scripts import (
    compare,
    diagnose,
    evaluate,
    exercise,
    explain,
    grade,
    kwik,
    lesson,
    play,
    quiz,
    scorecard,
    solve,
    sweep,
    train,
)
from knowwhen.scripts import list as listing
from knowwhen.scripts.launch import launch


def main() -> None:
    launch(
        listing.list_games,
        compare.compare,
        evaluate.evaluate,
        train.train,
        explain.explain,
        solve.solve,
        sweep.sweep,
        play.play,
        lesson.lesson,
        kwik.kwik,
        exercise.exercise,
        grade.grade,
        diagnose.diagnose,
        scorecard.scorecard,
        quiz.quiz,
    )


if __name__ == "__main__":
    main()

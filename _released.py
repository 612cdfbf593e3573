"""Lets pickles from earlier versions load, although modules, classes and attributes have moved.

An import hook makes a stand-in for each old module, which imports a class only when asked for it.
"""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each released module whose classes can be in a pickle, and where to look for them now.
_MOVED = {
    "agents.compiled": ["agents.compiled_agent"],
    "agents.learning": ["agents.learners"],
    "agents.network": ["agents.sb3.network"],
    "agents.sb3_env": ["agents.sb3.vec_env"],
    "agents.sb3_learner": ["agents.sb3.inputs", "agents.sb3.learner"],
    "agents.table": ["agents.tabular.q_table"],
    "envs.batch": ["core.adapters.batch"],
    "envs.game": ["core.game", "core.making"],
    "envs.model": ["core.exact.model"],
    "envs.single": ["core.adapters.single"],
    "envs.toy_text": ["core.adapters.toy_text"],
    "envs.vector": ["core.adapters.vector"],
    "evaluation.audit": ["classroom.kwik.audit"],
    "evaluation.comparison": ["evaluation.compare"],
    "evaluation.diagnosis.findings": ["testbed.diagnosis.findings"],
    "evaluation.diagnosis.report": ["testbed.diagnosis.report"],
    "evaluation.intake.as_policy": ["interop.policies.declared"],
    "evaluation.intake.resolved": ["interop.envs.resolved"],
    "evaluation.kwik": ["classroom.kwik.solver"],
    "evaluation.kwik.audit": ["classroom.kwik.audit"],
    "evaluation.kwik.solver": ["classroom.kwik.solver"],
    "evaluation.mistake_list": ["evaluation.mistakes"],
    "evaluation.reports.tables": ["reports.tables"],
    "evaluation.scorecard.card": ["testbed.scorecard.card"],
    "evaluation.scorecard.tasks": ["testbed.scorecard.tasks"],
    "evaluation.sweep_result": ["evaluation.sweep"],
}
_RENAMED_CLASSES = {"Table": "QTable", "SweepRow": "Cell"}
State = dict[str, Any]


def _renaming(old: str, new: str) -> Callable[[State], State]:
    """Returns a migration that renames one attribute."""
    return lambda state: {new if name == old else name: value for name, value in state.items()}


def _comparison_as_grid(state: State) -> State:
    from .evaluation.grid import Cell

    env, series = state["_resolved"], {agent: list[Cell]() for agent in state["_results"]}
    for count, results in [*state["runs"].items(), (None, state["_results"])]:
        for agent, result in results.items():
            both = (result, None) if result.exact else (None, result)
            series[agent].append(Cell(agent, count, env, *both))
    kept = {name: state[name] for name in ("seed", "advice")}
    return {"title": str(env), "variable": "episodes", "series": series, **kept}


# For each of those classes whose attributes have changed: from the old attributes to the new.
_MIGRATIONS = {
    "Comparison": _comparison_as_grid,
    "CompiledAgent": _renaming("_dice", "_action_probs"),
    "NetworkAgent": _renaming("_dice", "_rng"),
    "TableAgent": _renaming("_dice", "_action_probs"),
}


def _migrating(cls: type, migrate: Callable[[State], State]) -> type:
    """Returns a subclass whose instances migrate and turn into a `cls` as they are unpickled."""

    def restore(self: Any, state: State) -> None:
        self.__class__ = cls
        vars(self).update(migrate(state))

    return type(cls.__name__, (cls,), {"__setstate__": restore})


class _OldModuleImporter(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_package = any(f"knowwhen.{moved}".startswith(f"{name}.") for moved in _MOVED)
        has_moved = name.startswith("knowwhen.") and name.partition(".")[2] in _MOVED
        return ModuleSpec(name, self, is_package=is_package) if is_package or has_moved else None

    def exec_module(self, module: ModuleType) -> None:
        def find(name: str) -> Any:
            homes = _MOVED.get(module.__name__.partition(".")[2], [])
            for home in [] if name.startswith("__") else homes:
                names = vars(import_module(f"knowwhen.{home}"))
                if cls := names.get(_RENAMED_CLASSES.get(name, name), names.get(name)):
                    migrate = _MIGRATIONS.get(name)
                    return _migrating(cls, migrate) if migrate else cls
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = find


def keep_old_modules_importable() -> None:
    """Installs the import hook, which runs only after the usual search has failed."""
    sys.meta_path.append(_OldModuleImporter())

"""Keeps the module paths that files saved by earlier versions name. Nothing is imported early."""

import sys
from collections.abc import Sequence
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
}
_RENAMED_CLASSES = {"Table": "QTable"}
_RENAMED_ATTRIBUTES = {
    "CompiledAgent": {"_dice": "_action_probs"},
    "TableAgent": {"_dice": "_action_probs"},
    "NetworkAgent": {"_dice": "_rng"},
}


def _migrating(cls: type, renamed: dict[str, str]) -> type:
    """A stand-in whose instances turn into a `cls` as they are unpickled."""

    def restore(self: Any, state: dict[str, Any]) -> None:
        self.__class__ = cls
        vars(self).update({renamed.get(name, name): value for name, value in state.items()})

    return type(cls.__name__, (cls,), {"__setstate__": restore})


class _OldModules(MetaPathFinder, Loader):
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
                if found := names.get(_RENAMED_CLASSES.get(name, name)):
                    renamed = _RENAMED_ATTRIBUTES.get(name)
                    return _migrating(found, renamed) if renamed else found
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = find


def keep_old_modules_importable() -> None:
    """Answer imports of the moved modules, after the usual search has failed."""
    sys.meta_path.append(_OldModules())

"""Keeps the modules of each user's file apart, so that two `helpers.py` never meet."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from ...core.libraries import is_users_file, is_users_module


class _SourceLoader(SourceFileLoader):
    """Compiles from source. Cached bytecode misses a quick edit that keeps the file's size."""

    stamp: str | None = None

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        self.stamp = hashlib.sha256(source).hexdigest()
        return self.source_to_code(source, self.path)


def file_stamp(path: str | Path) -> str | None:
    """Returns a hash of the file, or None if it cannot be read."""
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return None


def imported_files() -> dict[str, str | None]:
    """Returns each user's file that this process has imported, with its hash at that time."""
    modules = filter(is_users_module, list(sys.modules.values()))
    specs = [vars(module).get("__spec__") for module in modules]
    return {
        spec.origin: getattr(spec.loader, "stamp", None) or file_stamp(spec.origin)
        for spec in specs
        if spec and spec.has_location
    }


class _SourceFinder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, SourceFileLoader) and is_users_file(spec.origin):
            spec.loader = _SourceLoader(name, spec.loader.path)
            return spec
        return None


@contextmanager
def importing_from_source() -> Iterator[None]:
    """Makes imports of users' modules read the source files, and never cached bytecode."""
    invalidate_caches()
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder := _SourceFinder())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class UserModules:
    """The modules that one file imports, and the folders where it looks for them."""

    def __init__(self, folder: Path) -> None:
        self._folders = [str(folder)]
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Lets the file import as a script does, then restores `sys.path` and `sys.modules`."""
        hidden = {name: sys.modules.pop(name) for name in self._shadowed()}
        usual_path, usual_modules = list(sys.path), set(sys.modules)
        sys.path[:0] = self._folders
        sys.modules.update(self._modules)
        try:
            with importing_from_source():
                yield
        finally:
            added = [path for path in sys.path if path not in usual_path or path in self._folders]
            self._folders = list(dict.fromkeys(added))
            new = [name for name in [*sys.modules] if name not in usual_modules]
            own = [name for name in new if self._is_own(name, usual_modules)]
            self._modules = {name: sys.modules.pop(name) for name in own}
            sys.path[:] = usual_path
            sys.modules.update(hidden)

    def share(self) -> None:
        """Makes the modules importable outside `active` too, under names that are still free."""
        sys.path += [folder for folder in self._folders if folder not in sys.path]
        for name, module in self._modules.items():
            sys.modules.setdefault(name, module)

    def _shadowed(self) -> list[str]:
        """Returns the loaded users' modules whose names clash with modules beside this file."""
        packages = {name for name in [*sys.modules] if "." not in name} - {"__main__", "knowwhen"}
        shadowed = {
            package
            for package in packages
            if is_users_module(sys.modules.get(package))
            and (package in self._modules or self._has_module(package))
        }
        return [name for name in [*sys.modules] if name.partition(".")[0] in shadowed]

    def _has_module(self, name: str) -> bool:
        spec = PathFinder.find_spec(name, self._folders)
        return spec is not None and spec.origin is not None  # Not just a folder of that name.

    def _is_own(self, name: str, usual_modules: set[str]) -> bool:
        package = name.partition(".")[0]
        return package not in usual_modules and is_users_module(sys.modules.get(package))

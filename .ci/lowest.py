"""Prints the lowest version that pyproject.toml allows of each dependency, as pip constraints."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["sb3"], *extras["ray"], *extras["openai"]]:
    print("{}=={}".format(*re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()))
# We set no bound of our own on torch.
print(*re.findall(r"^torch==.*", (ROOT / "constraints.txt").read_text(), re.MULTILINE))

"""On Google Colab, an install that upgrades a package asks for a restart."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
# From pip-freeze.txt in github.com/googlecolab/backend-info, as of 19 August 2026.
COLAB_HAS = {
    "charset-normalizer": "3.4.9",
    "cloudpickle": "3.1.2",
    "gymnasium": "1.3.0",
    "ipython": "7.34.0",
    "Jinja2": "3.1.6",
    "matplotlib": "3.10.0",
    "nbformat": "5.11.1",
    "numba": "0.61.2",
    "numpy": "2.1.3",
    "openai": "2.54.0",
    "openpyxl": "3.1.5",
    "Pillow": "11.3.0",
    "psutil": "5.9.5",
    "PyYAML": "6.0.3",
    "rich": "13.9.4",
    "scipy": "1.16.3",
    "traitlets": "5.7.1",
    "typer": "0.27.1",
}
COLAB_LACKS = {"loky", "ray", "sb3-contrib", "stable-baselines3"}


def test_every_dependency_allows_the_version_that_colab_has():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for line in [*project["dependencies"], *extras["sb3"], *extras["ray"], *extras["openai"]]:
        needed = Requirement(line)
        assert needed.name in COLAB_LACKS or COLAB_HAS[needed.name] in needed.specifier, line

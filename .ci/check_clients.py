"""Runs each recipe in docs/guides/clients.md, and checks that its agent discovers switching."""

import re
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/guides/clients.md"
RECIPES = re.findall(r"^## (.*?)\n.*?^```py\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)

failed = not RECIPES
for library, recipe in RECIPES:
    names = {}
    exec(recipe, names)
    print(f"{library}: {names['result']}")
    failed |= not (names["result"].exact and names["result"].regret == 0)
sys.exit(failed)

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_each_stated_minimum_is_the_locked_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    locked = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.lock").read_text(), re.M))
    minimums = {}
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            if requirement.name != "casebook":
                [minimum] = (bound.version for bound in requirement.specifier if bound.operator == ">=")
                minimums[canonicalize_name(requirement.name)] = minimum
    assert "tantivy" in minimums
    assert minimums == {name: locked[name] for name in minimums}

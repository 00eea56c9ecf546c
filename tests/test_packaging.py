"""What the wheel will hold."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_package_is_listed_for_the_wheel():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join(["mastery", *module.parent.relative_to(ROOT).parts])
        for folder in setuptools["package-dir"].values()
        for module in (ROOT / folder).rglob("*.py")
    }
    assert found == set(setuptools["packages"])

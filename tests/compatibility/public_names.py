"""Describes the Python package's public names and the program's flags as plain data."""

import importlib
import inspect
import pkgutil
import re

import qbaton
from support import run_program

COMMANDS = ["predict", "count_mistakes", "collect", "info", "tune"]


def flags_of(command):
    """The command's flags, read from its help. The program prints that from its flag table."""
    text = run_program(command, "--help").stdout.decode()
    return sorted(set(re.findall(r"^  (--\w+)", text, re.MULTILINE)))


def parameters_of(function):
    """The parameters as they are written in a definition, without annotations."""
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    words = [re.sub(r" at 0x\w+", "", str(parameter)) for parameter in bare]
    kinds = [parameter.kind for parameter in bare]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        words.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    return words


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("qbaton")


def _members_of(cls):
    """Public methods with their parameters, and public attributes, including inherited ones."""
    members = {}
    for base in filter(_is_ours, cls.__mro__):
        for name in [*vars(base), *inspect.get_annotations(base)]:
            # The constructor of Decoder is not promised.
            if not name.startswith("_") or (name == "__init__" and cls is not qbaton.Decoder):
                value = getattr(cls, name, None)
                members[name] = parameters_of(value) if inspect.isroutine(value) else None
    return members


def public_names():
    """Maps each public dotted name to its parameters, or to None if it is not a function."""
    modules = [info.name for info in pkgutil.walk_packages(qbaton.__path__, "qbaton.")]
    names = {}
    for module_name in ["qbaton", *(name for name in modules if "._" not in name)]:
        module = importlib.import_module(module_name)
        ours = [name for name, value in vars(module).items() if _is_ours(value) and name[0] != "_"]
        for name in getattr(module, "__all__", ours):
            value, dotted = getattr(module, name), f"{module_name}.{name}"
            names[dotted] = parameters_of(value) if inspect.isroutine(value) else None
            if inspect.isclass(value):
                names |= {f"{dotted}.{key}": each for key, each in _members_of(value).items()}
    return names


def accepts_the_same_calls(old, new):
    """Whether every call that fits the parameters `old` also fits `new`, with the same defaults."""

    def positional(words):
        return words[: next((k for k, word in enumerate(words) if word[0] == "*"), len(words))]

    added = [word for word in new if word not in old]
    return (
        positional(new)[: len(positional(old))] == positional(old)
        and set(old) - {"*"} <= set(new)
        and all("=" in word or word[0] == "*" for word in added)
    )

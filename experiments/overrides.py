"""Turning what people type into overrides that Hydra's grammar accepts. Each option's `Form` says how."""

import itertools
import os
import re
from collections.abc import Sequence

from hydra.core.override_parser.types import Quote, QuotedString
from jtrust.experiments.catalogue import ALSO, POSTCONDITION, Option, every_option
from jtrust.experiments.commands import HOW_TO_ADD, Command
from jtrust.experiments.configs import EXPERIMENT, experiment_group
from jtrust.experiments.options import OUT

from jtrust.errors import require
from jtrust.options import Form

NULL = "null"
CONFIG_GROUPS = {"model"}
LOCATE = "jtrust.experiments.own_code.locate"
# What may come before a name, to add or remove it.
SIGNS = "+~"
# An apostrophe inside a word opens no quotation.
QUOTATION = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`""")
INNERMOST_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")


def _unquoted(text: str) -> str:
    quoted = re.fullmatch(r"""'([^']*)'|"([^"]*)\"""", text)
    return text[1:-1] if quoted else text


def in_quotes(text: str) -> str:
    """`text` as one value, in which interpolations still work."""
    return QuotedString(text, Quote.single).with_quotes()


def _literal(text: str) -> str:
    # OmegaConf takes a backslash before `${` as an escape, and two as one backslash.
    return in_quotes(re.sub(r"(\\*)\$\{", r"\1\1\\${", _unquoted(text)))


def _items(text: str) -> list[str]:
    """`text` split at each comma that is outside quotes and brackets, which keeps a rule whole."""

    def blanked(found: re.Match[str]) -> str:
        return " " * len(found[0])

    outside = QUOTATION.sub(blanked, text)
    while INNERMOST_BRACKETS.search(outside):
        outside = INNERMOST_BRACKETS.sub(blanked, outside)
    commas = [at for at, character in enumerate(outside) if character == ","]
    items = [text[start + 1 : end] for start, end in itertools.pairwise([-1, *commas, len(text)])]
    return [item.strip() for item in items] if text.strip() else []


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text, re.IGNORECASE) is not None


def _text_list(value: str) -> str:
    in_brackets = value.startswith("[") and value.endswith("]")
    items = _items(value[1:-1]) if in_brackets else [value]
    return f"[{','.join(map(_literal, items))}]"


def _value(form: Form, value: str, multirun: bool) -> str:
    """In a multirun, commas separate the values to sweep."""
    sweeps = multirun and not os.path.exists(os.path.expanduser(value))
    if form is Form.INPUTS:
        is_list = value.startswith("[") and not os.path.exists(value)
        form = Form.TEXT_LIST if is_list else Form.INPUT
    match form:
        case Form.TEXT_LIST if "],[" in value:
            return ",".join(map(_text_list, _items(value)))
        case Form.TEXT_LIST:
            return _text_list(value)
        case Form.NUMBER_OR_TEXT if all(map(_is_number, _items(value))):
            return value
        case Form.NUMBER_OR_TEXT if sweeps:
            return ",".join(item if _is_number(item) else _literal(item) for item in _items(value))
        case Form.TEXT | Form.INPUT if sweeps:
            return ",".join(map(_literal, _items(value)))
        case Form.TEXT | Form.INPUT | Form.NUMBER_OR_TEXT:
            return _literal(value)
        case _:
            return value


def _require_settable(key: str, value: str, options: Sequence[Option]) -> None:
    is_group = any(option.about.kinds for option in options)
    is_section = key == ALSO or any(option.section for option in options)
    advice = HOW_TO_ADD if key == POSTCONDITION else "Give one."
    require(not (is_group and value.startswith("[")), f"Hydra would keep only the last of {key}={value}. {advice}")
    require(not (is_group and _is_number(value)), f"{key} takes a name, not {value}. See --help.")
    require(not is_section, f"{key} is a group of options. Set one of them, as {key}.NAME=VALUE.")
    may_be_null = not options or any(option.may_be_null for option in options)
    require(value != NULL or (may_be_null and not is_group), f"{key} needs a value other than null.")


def _with_postcondition_for_also(name: str) -> str:
    return re.sub(rf"^{ALSO}\.[^.]+", POSTCONDITION, name)


def _override(key: str, value: str, known: Sequence[Option], multirun: bool) -> str:
    if key.startswith("~") and not value:
        return key
    name = key.lstrip(SIGNS)
    options = [option for option in known if option.name == _with_postcondition_for_also(name)]
    _require_settable(name, value, options)
    if value == NULL or not options:
        return f"{key}={value}"
    if name == OUT:
        # It may hold interpolations, such as `${now:%H}`. Not every shell expands `~` after an equals sign.
        return f"{key}={in_quotes(os.path.expanduser(_unquoted(value)))}"
    if options[0].about.form is Form.FUNCTION and name in CONFIG_GROUPS and not value.startswith("{"):
        # Hydra would look for a config of that name in another command's group, so it is given a call instead.
        paths = _items(value) if multirun else [value]
        calls = (f"{{_target_:{LOCATE},option:{name},path:{_literal(path)}}}" for path in paths)
        return f"{key}={','.join(calls)}"
    return f"{key}={_value(options[0].about.form, value, multirun)}"


def as_overrides(command: Command, pairs: list[tuple[str, str]], multirun: bool) -> list[str]:
    """The `pairs` of name and value that follow `command`, with their free text quoted.

    Raises:
        InputError: for a value that its option can never have.
    """
    # Only the config groups in use are looked into, since their kinds may be slow to import.
    groups = {_with_postcondition_for_also(key.lstrip(SIGNS)).partition(".")[0] for key, _ in pairs if "." in key}
    known = list(every_option(command, groups))
    overrides = []
    for key, value in pairs:
        if key.lstrip("+") == EXPERIMENT:
            require(value not in ("", NULL), f"{EXPERIMENT}= needs a name. See jtrust {command.name} --help.")
            overrides.append(f"{experiment_group(command.name)}={value}")
        else:
            overrides.append(_override(key, value, known, multirun))
    return overrides

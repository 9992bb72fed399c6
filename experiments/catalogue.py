"""The options of a command, read from their records, under the dotted names that the command line gives them."""

import dataclasses
import typing
from collections.abc import Container, Iterator
from types import NoneType, UnionType
from typing import NamedTuple

from jtrust.experiments.commands import Command
from jtrust.experiments.options import CommonOptions

from jtrust.options import About, Form, options_of, record_of

POSTCONDITION = "postcondition"
# Further postconditions go under this key, each with a name of the user's choice.
ALSO = "also"


class Option(NamedTuple):
    """`types` are the members of its annotation's union. If it is required, `default` is `dataclasses.MISSING`."""

    name: str
    types: tuple[object, ...]
    default: object
    about: About

    @property
    def section(self) -> type | None:
        """The record of the options under its name, such as `read.sheet`, unless a config group chooses one."""
        records = [one for one in self.types if isinstance(one, type) and is_record(one)]
        return records[0] if records and not self.about.kinds else None

    @property
    def may_be_null(self) -> bool:
        return self.default is None or NoneType in self.types or self.about.form is Form.TEXT_LIST

    def inside(self, record: type) -> list["Option"]:
        """The options of `record`, which is its section or one of its kinds."""
        return [option._replace(name=f"{self.name}.{option.name}") for option in options_in(record)]


def is_record(kind: type) -> bool:
    """Whether `kind` is a dataclass of options."""
    return dataclasses.is_dataclass(kind) and bool(options_of(kind))


def _members(annotation: object) -> tuple[object, ...]:
    is_union = typing.get_origin(annotation) in (typing.Union, UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def options_in(record: type) -> list[Option]:
    """Those options of `record` that the command line can set."""
    return [
        Option(field.name, _members(field.type), field.default, about)
        for field, about in options_of(record)
        if about.form is not Form.PYTHON_ONLY
    ]


def own_options(command: Command) -> list[Option]:
    """The options of `command` that not every command has."""
    common = {option.name for option in options_in(CommonOptions)}
    return [option for option in options_in(record_of(command.job())) if option.name not in common]


def top_options(command: Command) -> list[Option]:
    """Every option of `command` that has no dot in its name."""
    return own_options(command) + options_in(CommonOptions)


def every_option(command: Command, groups: Container[str] | None = None) -> Iterator[Option]:
    """Also those in sections, and in all config groups or these `groups`, where kinds may share an option's name."""
    for option in top_options(command):
        yield option
        kinds = option.about.kinds.values() if groups is None or option.name in groups else []
        for record in [option.section] if option.section else kinds:
            yield from option.inside(record)

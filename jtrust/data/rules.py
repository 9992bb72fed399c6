"""Rules that users write, such as `'high' if income > 5000 and region in ['north', 'east'] else 'low'`.

The text is parsed and never executed, so a rule inside a saved model cannot run code.
"""

import ast
import operator
import re
from typing import Any

import numpy as np

from jtrust.data.cells import name_key, name_keys
from jtrust.data.table import Table
from jtrust.errors import InputError

COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
ARITHMETIC: dict[type, Any] = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: np.divide}
EXAMPLE = "'yes' if age > 30 and `home town` == 'Oslo' else 'no'"


class _Evaluation:
    def __init__(self, table: Table, quoted: dict[str, str]) -> None:
        self.table, self.quoted = table, quoted

    def _name(self, node: ast.Name) -> str:
        return self.quoted.get(node.id, node.id)

    def number(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return self.table.numbers(self._name(node))
        if isinstance(node, ast.BinOp):
            return ARITHMETIC[type(node.op)](self.number(node.left), self.number(node.right))
        return float(ast.literal_eval(node))

    def _among(self, node: ast.expr, values: list) -> Any:
        if not isinstance(node, ast.Name):
            return np.isin(self.number(node), values)
        return name_keys(self.table.column(self._name(node))).isin([name_key(value) for value in values])

    def _compare(self, left: ast.expr, comparison: ast.cmpop, right: ast.expr) -> Any:
        if isinstance(comparison, ast.In | ast.NotIn):
            return self._among(left, list(ast.literal_eval(right))) == isinstance(comparison, ast.In)
        if isinstance(comparison, ast.Eq | ast.NotEq):
            return self._among(left, [ast.literal_eval(right)]) == isinstance(comparison, ast.Eq)
        return COMPARISONS[type(comparison)](self.number(left), self.number(right))

    def condition(self, node: ast.expr) -> Any:
        if isinstance(node, ast.BoolOp):
            join = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
            return join.reduce([self.condition(part) for part in node.values])
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return np.logical_not(self.condition(node.operand))
        if not isinstance(node, ast.Compare):
            raise ValueError
        pairs = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        return np.logical_and.reduce([self._compare(*pair) for pair in pairs])

    def label(self, node: ast.expr) -> np.ndarray:
        if isinstance(node, ast.IfExp):
            return np.where(self.condition(node.test), self.label(node.body), self.label(node.orelse))
        return np.full(len(self.table), str(ast.literal_eval(node)), dtype=object)


def apply_rule(rule: str, table: Table) -> np.ndarray:
    """Each row's label. An ordering comparison with a missing number is false."""
    quoted = {f"_quoted_{at}": name for at, name in enumerate(re.findall("`([^`]*)`", rule))}
    aliases = iter(quoted)
    try:
        tree = ast.parse(re.sub("`[^`]*`", lambda _: next(aliases), rule).strip(), mode="eval")
        return _Evaluation(table, quoted).label(tree.body)
    except InputError:
        raise
    except (SyntaxError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"Cannot read trusted_rule={rule!r}. Write it like this: {EXAMPLE}") from error

"""SQLGlot expressions that mean the same in each database, where SQLGlot's own translation would not.

They share their parts and are never copied: with many classes, a score is read thousands of times.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

from sqlglot import Dialect, exp

Sql = exp.Expression
_LARGEST = 1e100


class Writer:
    """Without a dialect, it keeps to what DuckDB, SQLite and Postgres share."""

    def __init__(self, dialect: str | None) -> None:
        self.dialect = dialect
        self._generator = Dialect.get_or_raise(dialect or "postgres").generator()

    def written(self, expression: Sql) -> str:
        sql = self._generator.generate(expression, copy=False)
        # Spark would put a setting or an environment variable in the place of ${name}, even within quotes.
        return sql.replace("${", "$\\{") if self.dialect == "spark" else sql

    def column(self, name: str) -> Sql:
        if self.dialect in ("sqlite", "spark"):
            # SQLite takes a "name" that it cannot find for a text. Spark has no escapes within backticks.
            quoted = "`" + name.replace("`", "``") + "`"
            return call("IDENTIFIER", text(quoted)) if self.dialect == "spark" and "${" in name else exp.var(quoted)
        return exp.column(name, quoted=True)

    def as_read(self, column: Sql) -> Sql:
        """As evenhop reads a number: 0.7 in single precision stays 0.7. SQLite's text would lose a double's digits."""
        return as_double(as_text(column) if self.dialect in ("duckdb", "postgres", "spark") else column)

    def is_number(self, column: Sql) -> Sql:
        """Not true of NULL or NaN. Most databases rank NaN above all numbers, and SQLite casts any text to 0."""
        is_finite = exp.LT(this=call("ABS", as_double(column)), expression=double(_LARGEST))
        if self.dialect not in (None, "sqlite"):
            return is_finite
        rest = call("TRIM", call("NULLIF", as_text(column), text("")), text("0123456789.+-eE "))
        return joined(exp.And, [exp.EQ(this=rest, expression=text("")), is_finite])

    def clipped(self, value: Sql, lowest: float, highest: float | None = None) -> Sql:
        low, high = double(lowest), None if highest is None else double(highest)
        if self.dialect is None:
            top = [] if high is None else [(joined(exp.GT, [value, high]), high)]
            return case([(joined(exp.LT, [value, low]), low), *top], value)
        greatest, least = ("MAX", "MIN") if self.dialect == "sqlite" else ("GREATEST", "LEAST")
        return call(greatest, value if high is None else call(least, value, high), low)

    def name_of_largest(self, names: Sequence[str], values: Sequence[Sql]) -> Sql:
        """The first, on a tie. Spark and Snowflake refuse a subquery here, and the others plan it far faster."""
        if self.dialect in ("bigquery", "snowflake"):
            return case(zip(values, map(text, names), strict=True), of=call("GREATEST", *values))
        rows = [(value, double(-place), text(names[place])) for place, value in enumerate(values)]
        if self.dialect == "spark":
            return exp.Dot(this=call("GREATEST", *(call("STRUCT", *row) for row in rows)), expression=exp.var("col3"))
        headings = [exp.var(name) for name in ("_value", "_rank", "_class")]
        selects = [
            exp.Select(expressions=[exp.Alias(this=cell, alias=name) for cell, name in zip(row, headings, strict=True)])
            for row in rows
        ]
        table = exp.union(*selects, distinct=False, copy=False).subquery("_classes", copy=False)
        best = exp.select("_class").from_(table, copy=False).order_by("_value DESC", "_rank DESC", copy=False)
        return exp.Paren(this=best.limit(1, copy=False))


def call(function: str, *arguments: Sql) -> Sql:
    return exp.Anonymous(this=function, expressions=list(arguments))


def case(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql | None = None, of: Sql | None = None) -> Sql:
    return exp.Case(this=of, ifs=[exp.If(this=when, true=then) for when, then in branches], default=otherwise)


def joined(operator: type[Sql], parts: Iterable[Sql]) -> Sql:
    """Without brackets."""
    return reduce(lambda left, right: operator(this=left, expression=right), parts)


def over(numerator: Sql, terms: Iterable[Sql]) -> Sql:
    """The numerator over the sum of the terms."""
    return exp.Div(this=numerator, expression=exp.Paren(this=joined(exp.Add, terms)), typed=True)


def as_double(column: Sql) -> Sql:
    return exp.Cast(this=column, to=exp.DataType.build("DOUBLE"))


def as_text(column: Sql) -> Sql:
    return exp.Cast(this=column, to=exp.DataType.build("TEXT"))


def text(value: str) -> Sql:
    return exp.Literal(this=value, is_string=True)


def double(value: float) -> Sql:
    """Without an exponent, DuckDB would read a decimal, and round it to another double."""
    digits = repr(float(value) + 0)
    digits = digits.removesuffix(".0") if digits.endswith(".0") or "e" in digits else f"{digits}e0"
    return exp.Literal(this=digits, is_string=False)

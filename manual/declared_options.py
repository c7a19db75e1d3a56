"""A Griffe extension. Griffe reads the source, so it misses what the options' declarations add on import."""

import pkgutil
import re

import griffe


class DeclaredOptions(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: object) -> None:
        if func.docstring and any(each.callable_path.endswith(".function_of") for each in func.decorators):
            func.docstring.value = pkgutil.resolve_name(func.path).__doc__
        for parameter in func.parameters:
            parameter.default = _value_of(parameter.default, func.module)

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: object) -> None:
        attr.value = _value_of(attr.value, attr.module)


def _value_of(written: str | griffe.Expr | None, module: griffe.Module) -> str | griffe.Expr | None:
    """`5` for `SplitOptions.bins.default`, and any other expression as it is."""
    if re.fullmatch(r"\w+Options\.\w+\.default", str(written)):
        return repr(pkgutil.resolve_name(f"{module.path}:{written}"))
    return written

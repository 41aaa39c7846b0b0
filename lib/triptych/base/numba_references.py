"""Named tuples passed between kernels by their address.

Numba passes a tuple field by field, and an array as seven fields. With a few dozen arrays in one
tuple, that is most of what it spends on compiling each helper.
"""

from typing import Any

from numba import types
from numba.core import cgutils, imputils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target}")

    def member(self, name: str) -> Any:
        kind = self.target[self.target.fields.index(name)]
        return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.member(name) if name in kind.target.fields else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _member(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    own, member = (
        cgutils.gep_inbounds(builder, address, 0, kind.target.fields.index(name)),
        kind.member(name),
    )
    if isinstance(member, Reference):
        return own
    return imputils.impl_ret_borrowed(context, builder, member, builder.load(own))


@intrinsic  # type: ignore[untyped-decorator]
def by_reference(_: Any, value: Any) -> Any:
    """For an argument of a kernel that Python calls: a stand-in with the same fields."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return Reference(value)(value), generate

"""Operations on lanes: values that hold one number for each of 64 episodes.

Code over lanes reads like scalar code, with `where` in place of `if`; a plain number stands for the same
value in every lane. Each operation is one LLVM vector instruction, so speed does not hang on what the
auto-vectoriser can prove, and results do not depend on the processor's vector width.

These names exist only in compiled code, where `lowering` gives them their meaning.
"""

from typing import Annotated, Any, TypeAlias

LANES = 64

Lanes: TypeAlias = Any
Rows: TypeAlias = Annotated[Any, "float lanes"]
"""The address of consecutive rows of lanes. Like a C pointer, it is indexed without a bounds check."""
WordRows: TypeAlias = Annotated[Any, "uint32 lanes"]


def operation() -> Any:
    def compiled_only(*values: Any) -> None:
        raise TypeError("Operations on lanes exist only in compiled code.")

    return compiled_only


where = operation()
"""`where(flags, a, b)` is a in the lanes whose flag is set, and b in the others."""
maximum = operation()
minimum = operation()
sqrt = operation()
to_float = operation()
"""`to_float(words)` converts whole numbers, and `to_word(floats)` rounds towards 0."""
to_word = operation()
bits_of = operation()
"""`bits_of(floats)` reads the same bits as words, and `from_bits(words)` does the reverse."""
from_bits = operation()
fma = operation()
"""`fma(a, b, c)` is a·b + c, in one instruction wherever the processor has one."""
anywhere = operation()
"""`anywhere(flags)` is a plain bool."""
full = operation()
"""`full(number)` puts one number in every lane."""
gather = operation()
"""`gather(numbers, positions)` reads a different float32 for each lane."""
call = operation()
"""`call(address, game)` runs another stage."""

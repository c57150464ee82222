"""From text to functions and their operations, in each of the dialect's spellings."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from tosa_spec.ops import OPERATORS
from tosa_spec.serialization.layout import LATER_FLAGS
from tosa_spec.serialization.mlir.types import MlirType
from tosa_spec.serialization.mlir.values import Entry, Number, Signature, ValueParser

TERMINATORS = ("func.return", "tosa.yield")
# The attributes whose values are parsed, for each operation that a function may hold.
ATTRIBUTES: dict[str, Container[str]] = {
    **{f"tosa.{op.owner}": {*op.attributes, *LATER_FLAGS.get(op.name, ()), "sym_name"} for op in OPERATORS.values()},
    **dict.fromkeys(TERMINATORS, ()),
}
_SYMBOL = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")
_VALUE = re.compile(r"(%[\w$.-]+)(?:#0\b|(#[0-9]+))?")
_RESULT = re.compile(r"(%[\w$.-]+)(?:\s*:\s*([0-9]{1,4})\b)?")


class Value(NamedTuple):
    name: str  # "%3", or for a later result of the same operation "%3#1"
    start: int


@dataclass(slots=True)
class Region:
    arguments: list[tuple[Value, MlirType]] = field(default_factory=list)
    operations: list["Operation"] = field(default_factory=list)


@dataclass(slots=True)
class Operation:
    name: str
    start: int
    results: list[Value] = field(default_factory=list)
    operands: list[Value] = field(default_factory=list)
    attributes: dict[str, Entry] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    operand_types: list[MlirType] | None = None  # None where the spelling leaves them out
    result_types: list[MlirType] = field(default_factory=list)
    location: str = ""


class Parser(ValueParser):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.resources: dict[str, str] = {}

    def file(self) -> Region:
        """The modules, functions and variables at the top of the file."""
        top = Region()
        while self.token:
            if self.token[0] in "#!":
                self.define_alias()
            elif self.accept("{-#"):
                self._metadata()
            else:
                top.operations.append(self._symbol())
        return top

    def _metadata(self) -> None:
        while not self.accept("#-}"):
            section = self.name()
            self.expect(":")
            for _ in self.items("{"):
                owner = self.name()
                self.expect(":")
                for _ in self.items("{"):
                    name = self.name()
                    self.expect(":")
                    value = self.take()
                    if (section, owner) == ("dialect_resources", "builtin"):
                        self.resources[name] = value
            self.accept(",")

    def refuse_operation(self, operation: Operation) -> NoReturn:
        if operation.name in ATTRIBUTES:
            self.refuse(f"{operation.name} cannot stand here", operation.start)
        which = "TOSA 1.0" if operation.name.startswith("tosa.") else "the TOSA dialect"
        self.refuse(f"{operation.name} is not an operator of {which}", operation.start)

    def _head(self) -> tuple[Operation, bool]:
        """An operation's results and name, and whether it is in the generic spelling."""
        results: list[Value] = []
        while self.token.startswith("%") and (found := self.match(_RESULT)):
            names = (found[1] + f"#{index}" * (index > 0) for index in range(int(found[2] or 1)))
            results += [Value(name, found.start()) for name in names]
            if not self.accept(","):
                self.expect("=")
                break
        generic = self.token.startswith('"')
        if not (generic or self.token[:1].isalpha()):
            self.unexpected("an operation")
        start, name = self.start, self.name()
        name = {"module": "builtin.module", "return": "func.return", "call": "func.call"}.get(name, name)
        return Operation(name, start, results), generic

    def _symbol(self) -> Operation:
        operation, generic = self._head()
        if operation.name == "tosa.variable":
            return self._rest(operation, generic)
        if operation.name not in ("builtin.module", "func.func"):
            self.refuse_operation(operation)
        if generic:
            self._generic(operation, _SYMBOL)
        else:
            self._module_or_function(operation)
        self.location()
        return operation

    def _module_or_function(self, operation: Operation) -> None:
        is_function, arguments = operation.name == "func.func", []
        found: dict[str, object] = {}
        if self.token in ("public", "private", "nested"):
            found["sym_visibility"] = self.take()
        if is_function or self.token.startswith("@"):
            found["sym_name"] = self.name("@")
        if is_function:
            inputs = [self._argument() for _ in self.items("(")]
            outputs = []
            if self.accept("->"):
                outputs = (
                    [self._argument() for _ in self.items("(")] if self.token == "(" else [(None, self.type(), {})]
                )
            found["function_type"] = Signature([x[1] for x in inputs], [x[1] for x in outputs])
            found["arg_attrs"], found["res_attrs"] = [x[2] for x in inputs], [x[2] for x in outputs]
            arguments = [(value, type) for value, type, _ in inputs if value]
        if self.accept("attributes"):
            operation.attributes = self.dictionary(_SYMBOL)
        operation.attributes |= {name: Entry(value, operation.start) for name, value in found.items()}
        if self.token == "{" or arguments or not is_function:
            operation.regions.append(self._region(operation, arguments))

    def _argument(self) -> tuple[Value | None, MlirType, dict[str, Entry]]:
        value = None
        if self.token.startswith("%"):
            value = self._value_name()
            self.expect(":")
        type, attributes = self.type(), self.value() if self.token == "{" else {}
        self.location()
        return value, type, attributes

    def _value_name(self) -> Value:
        found = self.match(_VALUE) or self.unexpected("a %value")
        return Value(found[1] + (found[2] or ""), found.start())

    def _operands(self) -> list[Value]:
        operands = [self._value_name()] if self.token.startswith("%") else []
        while operands and self.accept(","):
            operands.append(self._value_name())
        return operands

    def _region(self, owner: Operation, arguments: list[tuple[Value, MlirType]] | None = None) -> Region:
        start, region = self.start, Region(arguments or [])
        self.expect("{")
        if self.token.startswith("^"):
            self.take()
            declared = [self._argument() for _ in self.items("(")] if self.token == "(" else []
            region.arguments = [(value or self.unexpected("a %value"), type) for value, type, _ in declared]
            self.expect(":")
        while not self.accept("}"):
            if owner.name == "builtin.module":
                region.operations.append(self._symbol())
                continue
            operation, generic = self._head()
            region.operations.append(operation)
            if operation.name not in ATTRIBUTES:
                # Its syntax is unknown. It is refused only if its function is the one chosen.
                self.skip_group(start)
                break
            self._rest(operation, generic)
        return region

    def _rest(self, operation: Operation, generic: bool) -> Operation:
        if generic:
            self._generic(operation, ATTRIBUTES[operation.name])
        elif operation.name in TERMINATORS:
            self._terminator(operation)
        elif operation.name in ("tosa.cond_if", "tosa.while_loop"):
            self._control_flow(operation)
        elif operation.name.startswith("tosa.variable"):
            self._variable(operation)
        else:
            self._declared(operation)
        operation.location = self.location()
        return operation

    def _generic(self, operation: Operation, wanted: Container[str]) -> None:
        operation.operands = [self._value_name() for _ in self.items("(")]
        if self.accept("<"):
            operation.attributes = self.dictionary(wanted, inherent=True)
            self.expect(">")
        for _ in self.items("(") if self.token == "(" else ():
            operation.regions.append(self._region(operation))
        operation.attributes = self.dictionary(wanted) | operation.attributes
        self.expect(":")
        operation.operand_types, operation.result_types = self.signature()

    def _declared(self, operation: Operation) -> None:
        """Operands, then attributes as keywords or in a dictionary, then types."""
        operation.operands = self._operands()
        attributes = operation.attributes
        while self.token.isidentifier() and self.token != "return":
            start, name = self.start, self.take()
            if name in attributes:
                self.refuse(f"{name} is given twice", start)
            bracketed = self.token != "<"
            if bracketed:
                self.expect("(")
            attributes[name] = Entry(self.value(), start, inherent=True)
            if bracketed:
                self.expect(")")
        operation.attributes = self.dictionary(ATTRIBUTES[operation.name]) | attributes
        self.expect(":")
        operation.operand_types, operation.result_types = self.signature()

    def _terminator(self, operation: Operation) -> None:
        self.dictionary()
        operation.operands = self._operands()
        self.dictionary()
        if not operation.operands:
            self.accept(":")
            return
        self.expect(":")
        operation.operand_types = [self.type()]
        while self.accept(","):
            operation.operand_types.append(self.type())

    def _control_flow(self, operation: Operation) -> None:
        is_loop = operation.name == "tosa.while_loop"
        operation.operands = [] if is_loop else [self._value_name()]
        names, types = [], []
        for _ in self.items("(") if self.token == "(" else ():
            names.append(self._value_name())
            self.expect("=")
            operation.operands.append(self._value_name())
        if self.accept(":"):
            operation.operand_types = [] if is_loop else [self.type()]
            types = self.types() if self.token == "(" else []
            operation.operand_types += types
        if len(names) != len(types):
            self.unexpected(f"the types of {len(names)} values")
        operation.result_types = self.types() if self.accept("->") else []
        arguments = list(zip(names, types, strict=True))
        operation.regions.append(self._region(operation, arguments))
        if is_loop or self.token == "else":
            self.expect("do" if is_loop else "else")
            operation.regions.append(self._region(operation, arguments))
        else:
            operation.regions.append(Region(arguments))
        self.accept("attributes")
        self.dictionary()

    def _variable(self, operation: Operation) -> None:
        attributes = operation.attributes
        attributes["name"] = Entry(self.name("@"), operation.start)
        self.dictionary()
        if operation.name == "tosa.variable_write":
            self.expect(",")
            operation.operands = [self._value_name()]
            self.dictionary()
        start = self.start
        if operation.name == "tosa.variable" and self.accept("="):
            attributes["initial_value"] = Entry(self.value(), start)
            type = getattr(attributes["initial_value"].value, "type", None) or self.refuse("expected a constant", start)
        else:
            self.expect(":")
            type = self.type()
        if operation.name == "tosa.variable":
            attributes["type"] = Entry(type, start)
            attributes["var_shape"] = Entry([Number(str(size)) for size in type.shape], start)
        elif operation.name == "tosa.variable_write":
            operation.operand_types = [type]
        else:
            operation.result_types = [type]

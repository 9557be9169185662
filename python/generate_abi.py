"""Writes the ctypes form of C headers: their constants, structs and functions.

Usage: generate_abi.py OUTPUT COMPILER HEADER...
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator  # type: ignore[import-untyped]

FIXED_WIDTH = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# Each C type's ctypes name, and the Python type that it reads as.
SCALARS = {
    "void": ("None", "None"),
    "bool": ("c_bool", "bool"),
    "char": ("c_char", "bytes"),
    "int": ("c_int", "int"),
    "float": ("c_float", "float"),
    "double": ("c_double", "float"),
    "size_t": ("c_size_t", "int"),
    **{f"{name}_t": (f"c_{name}", "int") for name in FIXED_WIDTH},
}
HANDLE = ("c_void_p", "int | None")
TEXT = ("c_char_p", "bytes | None")

PREAMBLE = '''"""Written by generate_abi.py from the C headers, which document it."""

import ctypes
from collections.abc import Callable
from ctypes import *
from typing import Any


class Sized(Structure):
    __slots__ = ()

    def __init__(self, **fields: Any) -> None:
        Structure.__init__(self, sizeof(self), **fields)

'''


def preprocess(compiler: str, headers: list[Path]) -> str:
    """With empty system headers, since the real ones hold what the parser does not know."""
    with tempfile.TemporaryDirectory() as empty:
        for name in ("stdbool.h", "stddef.h", "stdint.h"):
            Path(empty, name).touch()
        folders = [f"-I{folder}" for folder in (empty, headers[0].parents[1])]
        return subprocess.run(
            [compiler, "-E", "-P", "-dD", "-nostdinc", "-D__attribute__(x)=", *folders, "-"],
            input="".join(f'#include "{header}"\n' for header in headers),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout


def number(expression: str) -> str:
    return re.sub(r"\b(\d+)[UL]+\b", r"\1", expression).replace("UINT64_MAX", "2**64 - 1")


class Translator:
    def __init__(self) -> None:
        self.types = dict(SCALARS)
        self.lines: list[str] = []
        self.functions: dict[str, Any] = {}
        self.function_types: dict[str, Any] = {}
        self.declared_as: dict[str, list[str]] = {}

    def translate(self, node: Any) -> tuple[str, str] | None:
        """The pair for a type, as in SCALARS; None for a struct that is only declared."""
        match node:
            case c_ast.TypeDecl() | c_ast.Typename() | c_ast.Decl():
                return self.translate(node.type)
            case c_ast.IdentifierType():
                return self.types.get(" ".join(node.names))
            case c_ast.Struct():
                return self.types.get(node.name)
            case c_ast.ArrayDecl():
                element = self.known(node.type)[0]
                return f"({element} * {self.text(node.dim)})", "Any"
            case c_ast.PtrDecl(type=c_ast.FuncDecl() as function):
                types = [function.type, *self.parameters(function)]
                return f"CFUNCTYPE({', '.join(self.known(each)[0] for each in types)})", "Any"
            case c_ast.PtrDecl():
                target = self.translate(node.type)
                if target in (None, SCALARS["void"]):
                    return HANDLE
                return TEXT if target == SCALARS["char"] else (f"POINTER({target[0]})", "Any")
        raise ValueError(f"no translation for {node}")

    def known(self, node: Any) -> tuple[str, str]:
        pair = self.translate(node)
        if pair is None:
            raise ValueError(f"{self.text(node)} has an unknown type")
        return pair

    def text(self, node: Any) -> str:
        return number(c_generator.CGenerator().visit(node))

    def parameters(self, function: Any) -> list[Any]:
        return [each for each in function.args.params if self.known(each) != SCALARS["void"]]

    def add_struct(self, name: str, members: list[Any]) -> None:
        self.types[name] = (name, repr(name))
        fields = {member.name: self.known(member) for member in members}
        self.lines += [f"class {name}({'Sized' if 'struct_size' in fields else 'Structure'}):"]
        self.lines += ["    __slots__ = ()"]
        self.lines += [f"    {field}: {python}" for field, (_, python) in fields.items()]
        # Apart from the class, since a field may point to it.
        pairs = ", ".join(f"({field!r}, {c_type})" for field, (c_type, _) in fields.items())
        self.lines += [f"{name}._fields_ = [{pairs}]", ""]

    def add_enum(self, name: str, members: list[Any]) -> None:
        self.types[name] = SCALARS["int"]
        following = "0"
        for member in members:
            self.lines += [f"{member.name} = {self.text(member.value) or following}"]
            following = f"{member.name} + 1"

    def add(self, node: Any) -> None:
        inner = node.type.type if isinstance(node.type, c_ast.TypeDecl) else node.type
        if node.name in SCALARS:
            return
        if isinstance(inner, c_ast.FuncDecl):
            is_type = isinstance(node, c_ast.Typedef)
            (self.function_types if is_type else self.functions)[node.name] = inner
        elif isinstance(inner, c_ast.IdentifierType) and inner.names[0] in self.function_types:
            self.functions[node.name] = self.function_types[inner.names[0]]
            self.declared_as.setdefault(inner.names[0], []).append(node.name)
        elif isinstance(inner, c_ast.Enum):
            self.add_enum(node.name, inner.values.enumerators)
        elif isinstance(inner, c_ast.Struct):
            if inner.decls:
                self.add_struct(node.name or inner.name, inner.decls)
        else:
            c_type, python = self.known(inner)
            self.lines += [f"{node.name} = {c_type}"]
            self.types[node.name] = (node.name, python)

    def add_library(self) -> None:
        self.lines += ["", "class Library(ctypes.CDLL):"]
        table = ["", "# The result, the arguments, and whether the result is a status."]
        table += ["SIGNATURES: dict[str, tuple[Any, list[Any], bool]] = {"]
        for name, function in self.functions.items():
            result = self.known(function.type)
            arguments = [self.known(each) for each in self.parameters(function)]
            # Besides a handle, a `void *` takes whatever ctypes can take the address of.
            hints = ", ".join("Any" if pair == HANDLE else pair[1] for pair in arguments)
            self.lines += [f"    {name}: Callable[[{hints}], {result[1]}]"]
            c_types = ", ".join(c_type for c_type, _ in arguments)
            is_status = self.text(function.type) == "gpu_status"
            table += [f"    {name!r}: ({result[0]}, [{c_types}], {is_status}),"]
        names = {
            name: " ".join(each.name for each in self.parameters(function))
            for name, function in self.functions.items()
        }
        self.lines += [*table, "}", f"ARGUMENT_NAMES = {names}"]
        self.lines += [
            "# The functions of each function type.",
            f"DECLARED_AS = {self.declared_as}",
        ]


def generate(source: str) -> str:
    translator = Translator()
    macro = r"^#define ((?:GPU|FFT|DLPACK)_\w+) ([\d(][\dUL<() ]*|UINT64_MAX)$"
    for name, value in re.findall(macro, source, re.MULTILINE):
        translator.lines += [f"{name} = {number(value)}"]
    typedefs = "".join(f"typedef int {name};" for name in SCALARS if re.search("_t$|bool", name))
    code = re.sub(r"^#.*", "", source, flags=re.MULTILINE)
    for node in CParser().parse(typedefs + code).ext:
        translator.add(node)
    translator.add_library()
    return PREAMBLE + "\n".join(translator.lines) + "\n"


if __name__ == "__main__":
    output, compiler, *headers = sys.argv[1:]
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    Path(output).write_text(generate(preprocess(compiler, [Path(each) for each in headers])))

"""A digest of the code that some classes or functions can reach, definition by definition.

Comments, docstrings, layout, annotations of functions and the version of Python are no part of it.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from captionlab.digests import value_digest
from captionlab.registry import PACKAGE

# These decide when a job runs and where its files lie, and not what is in them.
NEUTRAL = {PACKAGE / name for name in ("errors.py", "registry.py", "code_digests.py", "jobs/job.py", "jobs/layout.py")}
IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_params", "ctx", "kind", "is_lazy"}
ALWAYS, EVERYTHING = "", "*"  # A module's statements that bind no name, and all of its statements.
Place = tuple[Path, str]  # A file, and a name at its top level.


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _fields(node: ast.AST) -> Iterator[tuple[str, Any]]:
    """Without empty ones, which a later Python may add. A class's annotations stay: they are pydantic's rules."""
    for name, value in sorted(ast.iter_fields(node)):
        if (name not in IGNORED_FIELDS or (name == "annotation" and isinstance(node, ast.AnnAssign))) and value:
            yield name, [item for item in value if not _is_docstring(item)] if isinstance(value, list) else value


def _shape(node: Any) -> Any:
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        return [type(node).__name__, {name: _shape(value) for name, value in _fields(node)}]
    return list(map(_shape, node)) if isinstance(node, list) else node


def _walk(node: Any) -> Iterator[ast.AST]:
    if isinstance(node, ast.AST):
        yield node
        node = [value for _, value in _fields(node)]
    for inner in node if isinstance(node, list) else ():
        yield from _walk(inner)


def _module_file(module: str, importer: Path) -> Path | None:
    """One of ours, or one beside a plug-in. None for a library."""
    if (ours := module.partition(".")[0] == "captionlab") or not importer.is_relative_to(PACKAGE):
        stem = (PACKAGE.parent if ours else importer.parent).joinpath(*module.split("."))
        return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)
    return None


def _imports(node: ast.Import | ast.ImportFrom, file: Path) -> Iterator[tuple[str, Place | str]]:
    """Each name that is bound, with its place, or with its full name if it is a library's."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            found = _module_file(alias.name, file)
            yield alias.asname or alias.name.partition(".")[0], (found, EVERYTHING) if found else alias.name
            continue
        origin = file.parents[node.level - 1] / "__init__.py" if node.level else file
        full, bound = ".".join(filter(None, [node.module, alias.name])), alias.asname or alias.name
        if found := _module_file(full, origin):
            yield bound, (found, EVERYTHING)
        elif found := _module_file(node.module or "__init__", origin):
            yield ALWAYS if bound == EVERYTHING else bound, (found, alias.name)
        else:
            yield bound, full


@cache
def _bindings(file: Path) -> dict[str, list[Any]]:
    """For each top-level name, the statements and imports that make it."""
    bound: dict[str, list[Any]] = defaultdict(list)
    for node in ast.parse(file.read_bytes(), file).body:
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, source in _imports(node, file):
                    bound[name].append(source)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                bound[name].append(node)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                bound[name].append(node)
            case _ if not _is_docstring(node):
                bound[ALWAYS].append(node)
    return dict(bound)


def _references(statement: ast.AST, file: Path) -> Iterator[Place]:
    """`module.name` reaches one name of that module, and a bare `module` all of them."""
    bindings, nodes = _bindings(file), list(_walk(statement))
    attributes = {id(node.value): node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (source for _, source in _imports(node, file) if isinstance(source, tuple))
        elif isinstance(node, ast.Name) and node.id in bindings:
            match bindings[node.id], attributes.get(id(node)):
                case [(module, "*")], str(attribute) if attribute in _bindings(module):
                    yield module, attribute
                case _:
                    yield file, node.id


@cache
def _definition(file: Path, name: str) -> tuple[str, frozenset[Place]]:
    """The digest of one name's own code, and the places that it refers to."""
    bindings = _bindings(file)
    if name == EVERYTHING:
        return "", frozenset((file, each) for each in bindings)
    shapes, reached = [], {(file, ALWAYS)}
    for made in bindings.get(name, []):
        if isinstance(made, tuple):
            reached.add(made)
            shapes += [made[1]] if made[1] != name else []
        else:
            shapes.append(_shape(made))
            reached.update(_references(made, file) if isinstance(made, ast.AST) else ())
    if name == ALWAYS:  # A module's data files, such as page.html.j2 beside page.py.
        beside = sorted(file.parent.glob(f"{file.stem}.*"))
        shapes += [path.read_bytes().hex() for path in beside if path.suffix in (".json", ".csv", ".j2", ".css", ".js")]
    return value_digest([name, shapes]) if shapes else "", frozenset(reached)


def reached_by(*definitions: Any) -> set[Place]:
    waiting = {(Path(str(sys.modules[d.__module__].__file__)), d.__qualname__.partition(".")[0]) for d in definitions}
    reached: set[Place] = set()
    while waiting:
        if (place := waiting.pop()) not in reached and place[0] not in NEUTRAL:
            reached.add(place)
            waiting |= _definition(*place)[1]
    return reached


def code_digest(*definitions: Any) -> str:
    return value_digest(sorted({_definition(*place)[0] for place in reached_by(*definitions)} - {""}))

"""Tell the definitions and imports among tree-sitter's nodes. The grammars share most names."""

from dataclasses import dataclass

import regex
from tree_sitter import Node

from gfmrag.readers.chunker.passages import PASSAGE_CHARACTERS
from gfmrag.readers.source import tidy
from gfmrag.records import Link


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_FUNCTIONS = _kinds(
    """function_definition function_declaration generator_function_declaration function_item
    method method_definition method_declaration singleton_method constructor_declaration
    compact_constructor_declaration destructor_declaration operator_declaration init_declaration
    deinit_declaration subscript_declaration secondary_constructor macro_definition
    function_signature_item protocol_function_declaration"""
)
_TYPES = _kinds(
    """class_definition class_declaration abstract_class_declaration interface_declaration
    enum_declaration record_declaration struct_declaration trait_declaration object_declaration
    annotation_type_declaration protocol_declaration namespace_declaration type_alias_declaration
    namespace_definition internal_module object_definition trait_definition enum_definition
    struct_item enum_item union_item trait_item impl_item type_spec class module"""
)
_IF_THEY_HAVE_A_BODY = _kinds(
    "class_specifier struct_specifier union_specifier enum_specifier mod_item"
)
_BINDINGS = _kinds(
    """variable_declarator assignment_expression pair field_definition public_field_definition
    field"""
)
_BOUND_FUNCTIONS = _kinds(
    "arrow_function function_expression generator_function function_definition"
)
_CALLBACKS = _BOUND_FUNCTIONS | {"do_block"}
_CALLS = _kinds("call call_expression function_call command")
_IMPORTERS = _kinds("require require_relative import source .")
_INCLUDES = _kinds(
    """preproc_include import_spec import_declaration import use_declaration using_directive
    namespace_use_clause include_expression include_once_expression require_expression
    require_once_expression extern_crate_declaration"""
)
_IMPORTED = regex.compile(
    r"""(?:(?:import|static|global|using|pub(?:\(\w+\))?|use|extern|crate)\s+)*(?:\w+\s*=\s*)?"""
    r"""([\w\\](?:[\w\\]|(?:\.|::)(?=\w))*)"""
)
_QUOTED = regex.compile(r"""["'`<]([^"'`<>\n]+)["'`>]""")
_MAX_TEXT_BYTES = 300


def whole_up_to(definition: Node) -> int:
    """A namespace says little of what is in it, and a function's inner ones are seldom sought."""
    if "namespace" in definition.type:
        return 0
    return PASSAGE_CHARACTERS * (3 if definition.type in _FUNCTIONS else 1)


@dataclass(frozen=True, slots=True)
class Syntax:
    """Reads the nodes that were parsed from `data`."""

    data: bytes

    def text(self, node: Node | None) -> str:
        if node is None:
            return ""
        end = min(node.end_byte, node.start_byte + _MAX_TEXT_BYTES)
        return tidy(self.data[node.start_byte : end].decode(errors="ignore"))

    def name(self, node: Node) -> str:
        """Return the name of what a node defines, or "" if it is no definition."""
        kind, part = node.type, node.child_by_field_name
        if kind in _FUNCTIONS or kind in _TYPES or (kind in _IF_THEY_HAVE_A_BODY and part("body")):
            return self._defined(node)
        if kind == "type_definition":
            has_body = (inner := part("type")) and inner.child_by_field_name("body")
            return self._declared(node) if has_body and part("declarator") else ""
        value = part("value") or part("right") if kind in _BINDINGS else None
        if value and (value.type in _BOUND_FUNCTIONS or value.type in ("class", "object")):
            return self.text(part("name") or part("left") or part("key") or part("property"))
        return self._described(node) if kind in _CALLS else ""

    def _defined(self, node: Node) -> str:
        part = node.child_by_field_name
        if node.type == "impl_item":
            return " for ".join(filter(None, map(self.text, (part("trait"), part("type")))))
        if part("declarator"):
            return self._declared(node)
        if receiver := regex.search(r"(\w+)(?:\[.*\])?\)$", self.text(part("receiver"))):
            return f"{receiver[1]}.{self.text(part('name'))}"
        unnamed = {"secondary_constructor": "constructor", "deinit_declaration": "deinit"}
        return self.text(part("name")) or unnamed.get(node.type, "")

    def _declared(self, node: Node) -> str:
        """In C the name is innermost. A macro such as TEST(Pump, Starts) needs its arguments."""
        outer, inner = node, node.child_by_field_name("declarator")
        while inner and inner.type.endswith("_declarator") and inner.named_child_count:
            outer, inner = (
                inner,
                inner.child_by_field_name("declarator") or inner.named_children[-1],
            )
        is_macro = self.text(inner).isupper() and not node.child_by_field_name("type")
        return self.text(outer if is_macro else inner)

    def _described(self, call: Node) -> str:
        """Name a test or a route, as in it("starts", () => {}), by its words."""
        given = call.child_by_field_name("arguments")
        first = given.named_child(0) if given and given.named_child_count else None
        if not (given and first and first.type == "string"):
            return ""
        last = call.child_by_field_name("block") or given.named_children[-1]
        return self.text(first).strip("\"'") if last.type in _CALLBACKS else ""

    def imports(self, node: Node) -> list[Link]:
        """Return what a node imports or includes, as written."""
        kind, part = node.type, node.child_by_field_name
        if kind == "import_from_statement":
            module = self.text(part("module_name"))
            if module.strip("."):
                return [Link(module, module)]
            return [Link(name, module + name) for name in self._modules(node)]
        if kind in ("import_statement", "export_statement"):
            names = _QUOTED.findall(self.text(part("source"))) or self._modules(node)
        elif kind in _INCLUDES:
            names = self._included(node)
        elif kind in _CALLS:
            names = self._required(node)
        else:
            return []
        return [Link(name, name) for name in names]

    def _modules(self, node: Node) -> list[str]:
        return [self.text(each).split(" as ")[0] for each in node.children_by_field_name("name")]

    def _included(self, node: Node) -> list[str]:
        first = node.named_child(0) if node.named_child_count else None
        if first is None or first.type.startswith("import_spec"):  # Go's are found one by one
            return []
        found = _QUOTED.search(text := self.text(node))
        if not node.type.endswith("_expression") and node.type != "preproc_include":
            found = found if node.type == "import_spec" else _IMPORTED.match(text)
        return [found[1]] if found else []

    def _required(self, call: Node) -> list[str]:
        part = call.child_by_field_name
        called = part("function") or part("method") or part("name")
        if not called or called.child_count > 1 or self.text(called) not in _IMPORTERS:
            return []
        if call.type == "command":
            return [self.text(path).strip("\"'")] if (path := part("argument")) else []
        found = _QUOTED.match(self.text(part("arguments")).lstrip("( "))
        return [found[1]] if found else []

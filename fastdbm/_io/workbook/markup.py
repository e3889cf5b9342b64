"""Edits XML in place, so that every byte that is not edited stays as it was."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

_START_TAG = re.compile(rb"""<[^>"']*(?:(?:"[^"]*"|'[^']*')[^>"']*)*>""")


@dataclass(slots=True)
class Element:
    tag: str  # with its prefix, if it has one
    attributes: dict[str, str]
    start: int  # these are places in the bytes
    inside: int
    closing: int = 0  # of its end tag
    end: int = 0
    children: "list[Element]" = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2]

    def each(self, *path: str) -> "list[Element]":
        """The elements at the end of this path of names."""
        found = [self]
        for name in path:
            found = [child for parent in found for child in parent.children if child.name == name]
        return found


class Markup:
    """A document in UTF-8. Edits take effect in `edited`, in their order, and may not overlap."""

    def __init__(self, content: bytes) -> None:
        self._content, self._edits = content, list[tuple[int, int, str]]()
        self._opened: dict[int, list[str]] = {}  # what was added to each element such as <row/>
        parser, stack = expat.ParserCreate("utf-8"), [Element("", {}, 0, 0)]

        def start(tag: str, attributes: dict[str, str]) -> None:
            found = _START_TAG.match(content, parser.CurrentByteIndex)
            assert found is not None
            stack[-1].children.append(element := Element(tag, attributes, *found.span()))
            stack.append(element)

        def end(_: str) -> None:
            element = stack.pop()
            element.closing = element.end = element.inside
            if not content.endswith(b"/>", 0, element.inside):
                element.closing = parser.CurrentByteIndex
                element.end = content.index(b">", element.closing) + 1

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.Parse(content, True)
        (self.root,) = stack[0].children
        self.prefix = self.root.tag.removesuffix(self.root.name)

    def replace(self, element: Element, text: str) -> None:
        self._edits.append((element.start, element.end, text))

    def add_after(self, element: Element, text: str) -> None:
        self._edits.append((element.end, element.end, text))

    def add(self, parent: Element, text: str, before: Element | None = None) -> None:
        """Add a child, which is the last unless it comes `before` another."""
        if parent.end > parent.inside:
            place = parent.closing if before is None else before.start
            self._edits.append((place, place, text))
        else:
            self._opened.setdefault(parent.end, [">", f"</{parent.tag}>"]).insert(-1, text)

    def set(self, element: Element, name: str, value: str | None) -> None:
        """Set an attribute, or with None remove it. The value must need no escapes."""
        old = re.compile(rf"""\s{name}\s*=\s*("[^"]*"|'[^']*')""".encode())
        found = old.search(self._content, element.start, element.inside)
        after_tag = element.start + 1 + len(element.tag.encode())
        start, end = found.span() if found else (after_tag, after_tag)
        self._edits.append((start, end, "" if value is None else f' {name}="{value}"'))

    def edited(self) -> bytes:
        opened = [(end - len("/>"), end, "".join(texts)) for end, texts in self._opened.items()]
        pieces, place = list[bytes](), 0
        for start, end, text in sorted([*self._edits, *opened], key=lambda edit: edit[:2]):
            assert start >= place
            pieces += self._content[place:start], text.encode()
            place = end
        return b"".join([*pieces, self._content[place:]])

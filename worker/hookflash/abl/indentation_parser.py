"""Parses ABL text into a tree by indentation. ABL resembles YAML, but is not valid YAML."""

import re
import textwrap
from dataclasses import dataclass

from hookflash.abl.node import QUOTED, Node
from hookflash.graph.source_location import SourceLocation

MAX_FILE_BYTES = 256 * 1024
_MAX_LINE_CHARS = 4000
_MAX_NESTING_DEPTH = 16

_COMMENT = re.compile(rf"{QUOTED}|(?P<comment>(?<!\S)(?:#|//))")
_DASH = re.compile(r"-(\s+|$)")
_BLOCK_INDICATORS = ("|", "|-", "|+", ">", ">-", ">+")


@dataclass
class _Level:
    """An entry of the indentation stack: a node that can still receive children."""

    node: Node
    column: float
    child_column: float | None = None


def parse_indented_text(text: str, file: str) -> Node:
    lines = text.split("\n")
    root = Node(SourceLocation(file, 1))
    levels = [_Level(root, -1)]
    line_number = 0
    while line_number < len(lines):
        line = lines[line_number]
        line_number += 1
        source = SourceLocation(file, line_number)
        if len(line) > _MAX_LINE_CHARS:
            raise Node(source).build_error(
                f"the line is longer than {_MAX_LINE_CHARS} characters", "ABL_LIMIT"
            )
        content = _strip_comment(line).strip()
        if not content:
            continue
        column = _get_indent_width(line)
        if dash := _DASH.match(content):
            # Add half a column, so that a list may have the same indentation as its key.
            _attach_node(levels, Node(source, is_item=True), column + 0.5)
            column += dash.end()
            node = Node.parse(content[dash.end() :], source)
            if node.key or node.value:
                levels[-1].node.children.append(node)
                if node.key and not node.value:
                    levels.append(_Level(node, column))
        else:
            node = Node.parse(content, source)
            _attach_node(levels, node, column)
        if node.value in _BLOCK_INDICATORS:
            line_number = _read_block(
                node, lines, line_number, column if node.key else _get_indent_width(line)
            )
    return root


def _attach_node(levels: list[_Level], node: Node, column: float) -> None:
    while column <= levels[-1].column:
        levels.pop()
    parent = levels[-1]
    if parent.child_column not in (None, column):
        raise node.build_error("this line is not level with the lines before it; check its indentation")
    if len(levels) > _MAX_NESTING_DEPTH:
        raise node.build_error(f"blocks nest more than {_MAX_NESTING_DEPTH} deep", "ABL_LIMIT")
    parent.child_column = column
    parent.node.children.append(node)
    levels.append(_Level(node, column))


def _read_block(node: Node, lines: list[str], start: int, column: int) -> int:
    """Set `node.value` to the `|` or `>` block at line index `start`, and return the block's end index."""
    end = start
    while end < len(lines) and (not lines[end].strip() or _get_indent_width(lines[end]) > column):
        end += 1
    text = textwrap.dedent("\n".join(line.expandtabs().rstrip() for line in lines[start:end])).strip()
    node.value = re.sub(r"(?<!\n)\n(?!\n)", " ", text) if node.value[0] == ">" else text
    node.is_block = True
    return end


def _get_indent_width(line: str) -> int:
    expanded = line.expandtabs()
    return len(expanded) - len(expanded.lstrip())


def _strip_comment(line: str) -> str:
    starts = (match.start() for match in _COMMENT.finditer(line) if match["comment"])
    return line[: next(starts, None)]

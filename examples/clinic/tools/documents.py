"""Answers questions from the Markdown files in `documents/`.

Each file has a heading that lists its subjects, and then the text to say.
"""

import asyncio
import re
from pathlib import Path

from hookflash import ToolError, function_tool

_DOCUMENT_DIRECTORY = Path(__file__).parent.parent / "documents"


def _get_terms(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower())}


def _find_answer(question: str) -> str | None:
    """Return the text of the document whose heading shares the most words with `question`."""
    question_terms, best_score, best_text = _get_terms(question), 0, None
    for path in sorted(_DOCUMENT_DIRECTORY.glob("*.md")):
        heading, _, text = path.read_text(encoding="utf-8").partition("\n")
        if (score := len(question_terms & _get_terms(heading))) > best_score:
            best_score, best_text = score, " ".join(text.split())
    return best_text


@function_tool(read_only=True)
async def search_documents(input: str) -> str:
    """Find the clinic's answer to a question.

    Args:
        input: The caller's question.
    """
    answer = await asyncio.to_thread(_find_answer, input)
    if answer is None:
        raise ToolError("Sorry, I have no information about that.")
    return answer

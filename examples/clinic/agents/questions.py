"""Answers one question from the documents, and returns the caller to the agent that they had."""

from tools.documents import search_documents

from agents import intents
from hookflash import Agent, Complete, Handoff

questions = Agent(
    "questions",
    # The tool's argument `input` is the built-in variable that holds the caller's last turn.
    complete=[Complete(call=search_documents, respond="{{ result }}", on_error="{{ error }}")],
)

answer_question = Handoff(questions, intent=intents.question, come_back=True)

"""Speaks one activation's greeting, questions and fixed replies, and tracks how much of them was played."""

from dataclasses import dataclass, field

from hookflash.dialog.reply_policy import FixedReply
from hookflash.graph.fields import Gather
from hookflash.session.core.activation import Activation
from hookflash.session.core.playout_snapshot import PlayoutSnapshot
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.turn.read_backs import ReadBackLog
from hookflash.speech.segment import SpeechSegment
from hookflash.speech.text_chunking import split_sentences


@dataclass(eq=False, kw_only=True)
class Prompter:
    activation: Activation
    output: AgentOutput
    renderer: TemplateRenderer
    _greeting: SpeechSegment | None = field(init=False, default=None)
    _new_question: SpeechSegment | None = field(init=False, default=None)
    _read_backs: ReadBackLog = field(init=False, default_factory=ReadBackLog)

    @property
    def was_yes_no_question_interrupted(self) -> bool:
        """If so, "that's right" ends the previous answer, and would match any yes/no question."""
        awaited_field, question = self.activation.dialog_state.awaited_field, self._new_question
        if awaited_field is None or awaited_field.kind != "yes_no" or question is None:
            return False
        return question.interrupted and len(question.played_text.split()) <= 1

    @property
    def result_texts(self) -> tuple[str, ...]:
        return self.output.results.texts

    def repeat_result_if_due(self, *, is_obsolete: bool) -> None:
        """Say a result that the caller asked for, or else one that they interrupted."""
        interrupted_text = self.output.results.take_interrupted_text()
        if requested_text := self.activation.dialog_state.take_result_to_repeat():
            self.output.say_result(self.activation, requested_text)
        elif interrupted_text and not is_obsolete:
            self.output.say_text(self.activation, interrupted_text, must_be_heard=True)

    def was_read_back_played(self, playout: PlayoutSnapshot) -> bool:
        return self._read_backs.was_played(self.activation.dialog_state, playout)

    def forget_new_question(self) -> None:
        self._new_question = None

    def say_greeting_if_due(self, *, is_leaving: bool = False) -> None:
        """With `is_leaving`, omit the greeting's closing question, which the caller could not answer."""
        activation, self._greeting = self.activation, None
        if not activation.agent.greeting or activation.has_greeted:
            return
        activation.set_has_greeted(True)
        sentences = split_sentences(self.renderer.render(activation.agent.greeting, activation))
        while is_leaving and sentences and sentences[-1].rstrip().endswith("?"):
            sentences.pop()
        if not sentences:
            return
        greeting = self._greeting = self.output.say_text(activation, "".join(sentences).rstrip())
        greeting.add_finish_callback(
            lambda: activation.set_has_greeted(greeting.started or greeting.error is not None)
        )

    def repeat_interrupted_greeting(self) -> None:
        if self._greeting is not None and self._greeting.interrupted:
            self.activation.set_has_greeted(False)

    def ask_for_field(self, asked_field: Gather) -> None:
        """Await `asked_field` only from the start of playout, so that earlier words are not its answer."""
        activation, dialog_state = self.activation, self.activation.dialog_state
        question = self.output.say_text(
            activation, self.renderer.render_field_prompt(asked_field, activation)
        )
        if asked_field.name in dialog_state.unconfirmed:
            self._read_backs.add_read_back(asked_field, dialog_state.unconfirmed[asked_field.name], question)
        if dialog_state.awaited_field is not asked_field:
            dialog_state.await_field(None)
            self._new_question = question
        first_segment = self._greeting if self._greeting and asked_field.kind != "string" else question
        if first_segment.started:
            dialog_state.await_field(asked_field)
        else:
            first_segment.add_start_callback(lambda: dialog_state.await_field(asked_field))

    def say_fixed_reply(self, reply: FixedReply) -> None:
        activation, phrases = self.activation, self.renderer.phrases
        match reply:
            case FixedReply.CLARIFY_INTENT:
                options = [name.replace("_", " ") for name in activation.dialog_state.ambiguous_intents]
                self.output.say_text(
                    activation, self.renderer.render(phrases.clarify, activation, options=options)
                )
            case FixedReply.REPEAT if last_text := activation.view.get_last_agent_text():
                self.output.say_text(activation, last_text)
            case FixedReply.OFFER_HELP | FixedReply.REPEAT:
                self.output.say_template(activation, phrases.how_can_i_help)
            case FixedReply.ACKNOWLEDGE_WAIT:
                self.output.say_template(activation, phrases.take_your_time)
            case FixedReply.NO_MATCH:
                self.output.say_template(activation, activation.agent.fallback or phrases.fallback)

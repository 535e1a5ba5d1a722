"""Creates the activation of a handoff's target, with only the history and values that the handoff passes."""

from dataclasses import dataclass

from hookflash.dialog.nlu import fill_unprompted_fields
from hookflash.dialog.reply_policy import RouterOrigin
from hookflash.dialog.slot_filling import store_trusted_values
from hookflash.dialog.state import DialogState
from hookflash.dialog.utterances import is_question
from hookflash.graph.app import App
from hookflash.graph.graph import get_variables
from hookflash.graph.history import History
from hookflash.graph.payloads import get_payload_fields
from hookflash.session.agent_api.speech_requests import SpeechRequests
from hookflash.session.core.activation import Activation, ParentLink, SuspendedForm
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.history import ChatHistory, HistoryView
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.transitions import HandoffRequest
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.livekit_adapters.agent_adapter import instantiate_livekit_agent

_RECENT_ITEM_COUNT = 16


@dataclass(frozen=True, kw_only=True)
class ActivationFactory:
    app: App
    history: ChatHistory
    turns: UserTurnQueue
    contexts: DialogContextFactory
    masker: SensitiveValueMasker
    speech: SpeechRequests

    def create_activation(self, request: HandoffRequest, previous: Activation) -> Activation:
        view = self._create_view(request, previous)
        is_graceful = not request.is_hard and not request.is_hand_back
        is_from_router = (
            is_graceful and not request.come_back and previous.agent.role in ("router", "orchestrator")
        )
        router = RouterOrigin(previous.dialog_state, request.intent) if is_from_router else None
        dialog_state = DialogState.begin(request.target, request.payload)
        form = None if request.is_hard else self._suspend_form(request, previous) or previous.suspended_form
        is_resumed = False
        if form is not None and form.dialog_state.agent.name == request.target.name:
            dialog_state.resume_form(form.dialog_state)
            if request.intent is None and not request.come_back:
                router = form.router
            form, is_resumed = None, True
        activation = Activation(
            dialog_state,
            view,
            link=ParentLink(previous, request.route, request.intent, request.result)
            if request.come_back
            else None,
            router=router,
            summary=request.summary,
            fallback=previous,
            reading=previous.reading if is_graceful else None,
            suspended_form=form,
        )
        instantiate_livekit_agent(activation)
        if request.is_hand_back and previous.router is not None:
            activation.dialog_state.update_fields(previous.router.dialog_state.fields)
        if request.is_hand_back or is_resumed:
            activation.set_has_greeted(True)
        self._store_input(request, activation)
        activation.dialog_state.mark_unverified(
            previous.dialog_state.unverified & request.passed_fields.keys()
        )
        last_turn = self.turns.last_turn
        if not request.is_hard and last_turn is not None and view.has_item(last_turn.message.id):
            activation.dialog_state.set_input_text(previous.dialog_state.input_text)
        if activation.reading is not None:
            activation.reading.record_handoff(request.target.name)
        return activation

    def request_reply_to_tool_output(self, activation: Activation, output: str) -> None:
        """Have the new agent answer a handoff's `returns`, which its history policy may have excluded."""
        output = self.masker.mask_text(output)
        if not any(
            getattr(item, "output", None) == output for item in activation.view.items[-_RECENT_ITEM_COUNT:]
        ):
            self.history.add_note(activation.view, f"The agent that handed this call over says: {output}")
        if self.contexts.create_context(activation.dialog_state).has_llm:
            if activation.agent.opening is None:
                activation.set_has_greeted(True)
            activation.request_reply(self.speech.create_handle(None))

    def _suspend_form(self, request: HandoffRequest, previous: Activation) -> SuspendedForm | None:
        """Return the form of `previous` if it has no LLM and hands back a question asked at a prompt."""
        dialog_state, turn = previous.dialog_state, self.turns.last_turn
        if not request.is_hand_back or previous.router is None or turn is None:
            return None
        if dialog_state.awaited_field is None or not is_question(dialog_state.input_text):
            return None
        if self.contexts.create_context(dialog_state).has_llm:
            return None
        return SuspendedForm(dialog_state.copy(), previous.router, turn.message.id)

    def _create_view(self, request: HandoffRequest, previous: Activation) -> HistoryView:
        policy = request.history or History.of(self.app.history)
        view = self.history.inherit_view(previous.view, policy, bool(request.summary))
        if request.route and request.route.input_filter:
            view = HistoryView(
                list(request.route.input_filter(self.history.get_llm_items(view, len(view.items) + 1)))
            )
        view.add_missing(self.turns.get_unanswered_messages())
        return view

    def _store_input(self, request: HandoffRequest, activation: Activation) -> None:
        dialog_state, turn = activation.dialog_state, request.turn
        context = self.contexts.create_context(dialog_state)
        # An LLM may have written the payload, so it must not shadow the state in a condition.
        declared_names = {variable.name for variable in get_variables(request.target)}
        payload_fields = {
            name: value
            for name, value in get_payload_fields(request.payload).items()
            if name in declared_names or name not in context.state
        }
        store_trusted_values(request.passed_fields | payload_fields, dialog_state, context)
        if turn and not turn.is_dtmf and activation.view.has_item(turn.message.id):
            fill_unprompted_fields(turn.text, dialog_state, context)

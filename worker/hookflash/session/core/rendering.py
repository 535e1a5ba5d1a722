"""Renders templates with an activation's variables."""

from dataclasses import dataclass
from typing import Any

from hookflash.dialog.field_prompts import build_field_prompt
from hookflash.graph.fields import Gather
from hookflash.graph.phrases import Phrases
from hookflash.session.core.activation import Activation
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.masking import SensitiveValueMasker


@dataclass(frozen=True, kw_only=True)
class TemplateRenderer:
    phrases: Phrases
    contexts: DialogContextFactory
    masker: SensitiveValueMasker

    def render(self, template: str, activation: Activation, /, **variables: Any) -> str:
        dialog_state = activation.dialog_state
        scope = self.contexts.create_context(dialog_state).build_scope(dialog_state, **variables)
        return self.masker.render_and_register(template, scope)

    def render_optional(self, template: str | None, activation: Activation) -> str | None:
        return self.render(template, activation) if template else None

    def render_field_prompt(self, field: Gather, activation: Activation) -> str:
        locale = self.contexts.create_context(activation.dialog_state).locale
        template, variables = build_field_prompt(field, activation.dialog_state, self.phrases, locale)
        return self.render(template, activation, **{"options": field.options, **variables})

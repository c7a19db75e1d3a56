"""A method that is made of others."""

from dataclasses import dataclass

from torch import Tensor

from evenhop.methods.base import Method
from evenhop.methods.inputs import Inputs
from evenhop.methods.settings import Settings


@dataclass(frozen=True, kw_only=True)
class EnsembleSettings(Settings):
    validation_as_input: bool = True
    """Whether its lift learns from validation labels and reads them as evidence. If not, they only tune and weigh."""


class Ensemble(Method):
    """Its members train one after another, and each keeps its own best epoch. Then its own `finish` runs."""

    settings: EnsembleSettings

    @classmethod
    def variant(cls, settings: Settings) -> type[Method]:
        """The class that these settings ask for."""
        return cls

    def members(self) -> list[Method]:
        raise NotImplementedError

    def second_opinion(self, data: Inputs) -> Tensor:
        """Logits that a lift weighs apart from those of `forward`."""
        raise NotImplementedError

    @property
    def ends_in_a_lift(self) -> bool:
        """Whether a lift is fitted even where the setting `repair` does not ask for one."""
        return False

    @property
    def remarks(self) -> tuple[str, ...]:
        """For the notes of the trained model."""
        return ()

"""A control: the lift over a model that knows nothing. What a method gains beyond this is its networks' own."""

from torch import Tensor

from evenhop.methods.base import Method, Task
from evenhop.methods.ensemble import Ensemble, EnsembleSettings
from evenhop.methods.inputs import Inputs
from evenhop.methods.zoo.plain import Constant, ConstantSettings


class LiftAlone(Ensemble):
    activations = 0

    def __init__(self, settings: EnsembleSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.constant = Constant(ConstantSettings(), task)

    def members(self) -> list[Method]:
        return [self.constant]

    def forward(self, data: Inputs) -> Tensor:
        return self.constant.forward(data)

    def second_opinion(self, data: Inputs) -> Tensor:
        return self.forward(data)

    @property
    def ends_in_a_lift(self) -> bool:
        return True
